"""Paints covers over heads and bodies, in place, on planes of any depth and subsampling.

Every style first erases the heads, so nothing of them can show through what is drawn on top.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Pixels
from passerby.agent.cover.head import Ovals, lattices
from passerby.agent.cover.soft import coarse_colours, surroundings, tinted
from passerby.agent.faces import CERTAIN_FACE, Faces
from passerby.agent.settings import Style
from passerby.agent.source.plane import Plane

# A feathered edge is opaque up to the first of these head radii, and ends at the second.
_FEATHER = (1.02, 1.26)
_FEATHER_GRID, _BLUR_GRID, _MOSAIC_CELLS = 32, 24, 8
_HEADS_AT_ONCE = 64
_SUBPIXEL_BITS = 3

Window = tuple[slice, slice]


def paint(
    planes: list[Plane], covered: Faces, kept: Faces, style: Style, bodies: Faces | None = None
) -> None:
    """Covers the heads of `covered` and the bodies of `bodies`, as placed on the first plane."""
    # The largest head is the nearest, and is painted last.
    covered = covered[np.argsort(boxes.areas(covered.boxes_xyxy))]
    heads = Ovals.of_heads(covered)
    figures = [Ovals.of_bodies(bodies)] if bodies else []
    for plane in planes:
        scale = _scale(plane, planes)
        faces_xyxy, kept_xyxy = (faces.boxes_xyxy * np.tile(scale, 2) for faces in (covered, kept))
        layers = [ovals.scaled(scale) for ovals in (*figures, heads)]
        with _sparing(plane.pixels, kept_xyxy, faces_xyxy[covered.scores >= CERTAIN_FACE]):
            if style in ("black", "white"):
                _fill(plane.pixels, layers, plane.black if style == "black" else plane.white)
            elif len(covered):
                _paint_softly(plane, layers, faces_xyxy, style)


def paint_zones(planes: list[Plane], zones_xy: Sequence[Floats], style: Style) -> None:
    """Fills polygons with flat black or white for those styles, and grey for the others."""
    lightness = {"black": 0, "white": 1}.get(style, 0.5)
    for plane, zone in itertools.product(planes, zones_xy):
        colour = np.array(plane.black) * (1 - lightness) + np.array(plane.white) * lightness
        corners = [_fixed_point(zone * _scale(plane, planes))]
        cv2.fillPoly(plane.pixels, corners, colour.round().tolist(), cv2.LINE_8, _SUBPIXEL_BITS)


def hidden_pixels(shape: tuple[int, ...], covered: Faces, kept: Faces) -> Flags:
    """The pixels that every style replaces wholly."""
    mask = np.zeros((*shape[:2], 1), np.uint8)
    paint([Plane(mask, (0,), (1,), 1)], covered, kept, "white")
    return mask[..., 0].view(bool)


@contextmanager
def _sparing(pixels: Pixels, kept_xyxy: Floats, covered_xyxy: Floats) -> Iterator[None]:
    """Puts subjects' faces back afterwards, except where another certain face's box lies."""
    saved = []
    for box, window in zip(kept_xyxy, _windows(kept_xyxy, pixels), strict=True):
        origin = np.array([window[1].start, window[0].start] * 2)
        spared = np.zeros(pixels[window].shape[:2], np.uint8)
        _fill(spared, [Ovals.inside(box[None] - origin)], (1,))
        overlapping = covered_xyxy[boxes.intersections(covered_xyxy, box[None])[:, 0] > 0]
        for other in _windows(overlapping - origin, spared):
            spared[other] = 0
        saved.append((pixels[window], pixels[window].copy(), spared))
    yield
    for patch, original, spared in saved:
        cv2.copyTo(original, spared, patch)


def _paint_softly(plane: Plane, layers: list[Ovals], faces_xyxy: Floats, style: Style) -> None:
    """The last layer holds the heads of `faces_xyxy`. Those before it get no colour."""
    pixels = plane.pixels
    bounds = [_clipped(ovals.bounds(_FEATHER[1]), pixels) for ovals in layers]
    patches = [[pixels[window] for window in _windows(layer, pixels)] for layer in bounds]
    if style == "soft":
        cores = boxes.around(boxes.centres(faces_xyxy), 0.7 * boxes.extents(faces_xyxy))
        colours = coarse_colours(plane, [pixels[window] for window in _windows(cores, pixels)])
        hidden = np.zeros(pixels.shape[:2], np.uint8)
        _fill(hidden, layers, (1,))
    else:
        grids = [np.stack([_reduced(patch, style) for patch in layer]) for layer in patches]
    _fill(pixels, layers, plane.black)
    for layer, ovals in enumerate(layers):
        for start in range(0, len(bounds[layer]), _HEADS_AT_ONCE):
            part = slice(start, start + _HEADS_AT_ONCE)
            windows = bounds[layer][part]
            if style != "soft":
                fills = grids[layer][part]
            elif ovals is layers[-1]:
                fills = surroundings(pixels, hidden, windows, colours[part])
                fills = tinted(fills, windows, Ovals.inside(faces_xyxy[part]), colours[part])
            else:
                fills = surroundings(
                    pixels, hidden, windows, np.mean([[plane.black], [plane.white]], 0)
                )
            if plane.has_alpha:
                fills[..., -1] = plane.full_scale
            opacities = _feathers(ovals[part], windows)
            for patch, fill, opacity in zip(
                patches[layer][part], fills.round(), opacities, strict=True
            ):
                _blend(patch, fill, opacity, smooth=style != "pixelate")


def _reduced(patch: Pixels, style: Style) -> Floats:
    cells = _BLUR_GRID if style == "blur" else _MOSAIC_CELLS
    grid = cv2.resize(patch, (cells, cells), interpolation=cv2.INTER_AREA).astype(np.float32)
    return (cv2.GaussianBlur(grid, (0, 0), 2) if style == "blur" else grid).reshape(
        cells, cells, -1
    )


def _feathers(heads: Ovals, bounds: Floats) -> Floats:
    inner, clear = _FEATHER
    # A small head's erased pixels reach half a pixel beyond its oval.
    opaque = (
        inner + (0.7 / boxes.sizes(heads.bounds(0.5)).clip(4)).astype(np.float32)[:, None, None]
    )
    ramp = ((clear - heads.radii(*lattices(bounds, _FEATHER_GRID))) / (clear - opaque)).clip(0, 1)
    return np.asarray(ramp * ramp * (3 - 2 * ramp))


def _blend(patch: Pixels, fill: Floats, opacity: Floats, *, smooth: bool) -> None:
    size = patch.shape[1], patch.shape[0]
    # OpenCV blends bytes and floats only.
    below = patch if patch.dtype == np.uint8 else patch.astype(np.float32)
    interpolation = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST_EXACT
    fill = cv2.resize(fill.astype(below.dtype), size, interpolation=interpolation)
    opacity = cv2.resize(opacity, size)
    blended = cv2.blendLinear(fill, below, opacity, 1 - opacity).reshape(patch.shape)
    patch[:] = blended if below is patch else blended.round()


def _fill(canvas: Pixels, layers: list[Ovals], colour: tuple[int, ...]) -> None:
    for outline in _fixed_point(np.concatenate([ovals.outlines() for ovals in layers])):
        cv2.fillConvexPoly(canvas, outline, colour, cv2.LINE_8, _SUBPIXEL_BITS)


def _fixed_point(points_xy: Floats) -> Pixels:
    return np.asarray(np.rint((points_xy - 0.5) * 2**_SUBPIXEL_BITS), np.int32)


def _scale(plane: Plane, planes: list[Plane]) -> Floats:
    return np.asarray(np.divide(plane.pixels.shape[1::-1], planes[0].pixels.shape[1::-1]))


def _clipped(boxes_xyxy: Floats, canvas: Pixels) -> Floats:
    """Whole pixels: all that each box touches on the canvas, and at least one."""
    size = np.array(canvas.shape[1::-1])
    first = np.floor(boxes_xyxy[:, :2]).clip(0, size - 1)
    return np.concatenate([first, np.ceil(boxes_xyxy[:, 2:]).clip(first + 1, size)], axis=1)


def _windows(boxes_xyxy: Floats, canvas: Pixels) -> list[Window]:
    corners = _clipped(boxes_xyxy, canvas).astype(int).tolist()
    return [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in corners]
