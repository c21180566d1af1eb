"""Does to a face what people and their tools do, with the labels that describe it."""

from collections.abc import Callable, Set
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.cover.paint import paint
from passerby.agent.faces import Faces
from passerby.agent.roles.features import face_patch, sharpness
from passerby.agent.source.plane import Plane
from passerby.host.audit.inspector import METHODS, Method, Part

_FACE: Set[Part] = {"eyes", "nose", "mouth", "face"}
_HEAD: Set[Part] = {*_FACE, "ears"}
_BODY: Set[Part] = {*_HEAD, "body"}
# In face widths and heights: how far below the face's centre a region lies, and its extents.
# Each is a range to draw from, and is followed by the parts that it covers and its share.
_REGIONS: tuple[tuple[tuple[tuple[float, float], ...], Set[Part], float], ...] = (
    (((-0.17, -0.07), (0.8, 1.5), (0.13, 0.38)), {"eyes"}, 0.22),
    (((-0.08, -0.02), (0.8, 1.3), (0.42, 0.52)), {"eyes", "nose"}, 0.03),
    (((0.24, 0.32), (0.55, 1.1), (0.18, 0.28)), {"mouth"}, 0.03),
    (((0.2, 0.27), (0.7, 1.1), (0.42, 0.52)), {"nose", "mouth"}, 0.03),
    (((-0.03, 0.05), (0.88, 1.12), (0.9, 1.15)), _FACE, 0.2),
    (((-0.18, 0.03), (1.25, 2.1), (1.2, 1.9)), _HEAD, 0.43),
    (((3.2, 3.6), (2.6, 4.5), (8.6, 9.2)), _BODY, 0.06),
)
_SHARP_ENOUGH, _LARGE_ENOUGH_PX = 150, 30


@dataclass(frozen=True)
class Manipulation:
    """`is_full` is false where a key part still shows, or shows through."""

    method: Method
    parts: Set[Part]
    is_full: bool


def manipulate(
    image_bgr: Pixels, box_xyxy: Floats, rng: Generator, other_face: Callable[[], Pixels]
) -> Manipulation:
    """Changes the face in the box, in place."""
    if rng.random() < 0.08:
        return _as_passerby_does(image_bgr, box_xyxy, rng)
    region = rng.choice(len(_REGIONS), p=[share for *_, share in _REGIONS])
    ranges, parts, _ = _REGIONS[region]
    below, *extent = rng.uniform(*np.transpose(ranges))
    face_wh, size = boxes.extents(box_xyxy[None])[0], float(boxes.sizes(box_xyxy[None])[0])
    centre = boxes.centres(box_xyxy[None])[0] + (rng.normal(0, 0.03), below) * face_wh
    is_whole = "face" in parts
    # A weak effect on a face that is already soft would be a label without evidence.
    may_be_weak = size > _LARGE_ENOUGH_PX and is_whole and _is_sharp(image_bgr, box_xyxy)
    is_weak = may_be_weak and rng.random() < 0.22
    shares = (0.44, 0.2, 0.26, 0.06, 0.04) if is_whole else (0.14, 0.12, 0.74, 0, 0)
    method = METHODS[rng.choice(5, p=shares)]
    if method in ("distortion", "face mask") and (size < 24 or "body" in parts):
        method = "blur"
    opacity, window = _region(image_bgr.shape, centre, face_wh * extent, is_whole, rng)
    patch = image_bgr[window]
    if min(patch.shape[:2]) > 1:
        if method == "blur":
            changed = _blurred(image_bgr, window, size, is_weak, rng)
        elif method == "pixelation":
            changed = _pixelated(patch, size, is_weak, rng)
        elif method == "distortion":
            changed = _swirled(patch, is_weak, rng)
        else:
            is_weak = False
            source = other_face() if method == "face mask" else _sticker(is_whole, rng)
            changed = cv2.resize(source, patch.shape[1::-1], interpolation=cv2.INTER_AREA)
        patch[:] = cv2.blendLinear(changed, patch, opacity, 1 - opacity)
    return Manipulation(method, parts, is_whole and not is_weak)


def put_on_sunglasses(image_bgr: Pixels, box_xyxy: Floats, rng: Generator) -> None:
    """Two dark lenses with a reflection, which are no manipulation."""
    face_wh = boxes.extents(box_xyxy[None])[0]
    lenses = np.zeros(image_bgr.shape[:2], np.uint8)
    axes = (rng.uniform((0.34, 0.17), (0.44, 0.26)) * face_wh).tolist()
    eyes = Faces.frontal(box_xyxy).landmarks_xy[0, :2]
    for eye in eyes.tolist():
        cv2.ellipse(lenses, (eye, axes, 0), 255, cv2.FILLED, cv2.LINE_AA)
    cv2.polylines(lenses, [eyes.round().astype(np.int32)], False, 200, 1, cv2.LINE_AA)
    opacity = cv2.blur(lenses, (2, 2)).astype(np.float32) * rng.uniform(0.7, 0.93) / 255
    sheen = cv2.resize(rng.integers(0, 60, (12, 12, 1), np.uint8).repeat(3, 2), lenses.shape[::-1])
    image_bgr[:] = cv2.blendLinear(sheen, image_bgr, opacity, 1 - opacity)


def _as_passerby_does(image_bgr: Pixels, box_xyxy: Floats, rng: Generator) -> Manipulation:
    face, has_body = Faces.frontal(box_xyxy), rng.random() < 0.15
    plane = Plane(image_bgr, (0,) * 3, (255,) * 3, 255)
    paint([plane], face, face[:0], "soft", face if has_body else None)
    return Manipulation("blur", _BODY if has_body else _HEAD, True)


def _is_sharp(image_bgr: Pixels, box_xyxy: Floats) -> bool:
    return sharpness(np.ascontiguousarray(face_patch(image_bgr, box_xyxy)[..., 1])) > _SHARP_ENOUGH


def _region(
    shape: tuple[int, ...], centre: Floats, extent: Floats, is_whole: bool, rng: Generator
) -> tuple[Floats, tuple[slice, slice]]:
    """The opacity of a rectangle or an ellipse, within its window of the picture."""
    is_round = rng.random() < (0.5 if is_whole else 0.1)
    angle = rng.normal(0, 0.15) if rng.random() < 0.25 else 0
    feather = rng.uniform(0.05, 0.3) if is_whole and rng.random() < 0.15 else 0.01
    half = np.maximum(extent / 2, 1) * (1 + 0.1 * is_round)
    reach = half * (1 + feather) + abs(angle) * half[::-1]
    corners = np.clip([centre - reach, centre + reach + 1], 0, shape[1::-1]).astype(int)
    (left, top), (right, bottom) = corners.tolist()
    x = np.arange(left, right, dtype=np.float32) + 0.5 - centre[0]
    y = np.arange(top, bottom, dtype=np.float32)[:, None] + 0.5 - centre[1]
    u, v = np.abs(x + angle * y) / half[0], np.abs(y - angle * x) / half[1]
    radius = np.hypot(u, v) if is_round else np.maximum(u, v)
    opacity = ((1 + feather - radius) / feather).clip(0, 1).astype(np.float32)
    return opacity, (slice(top, bottom), slice(left, right))


def _blurred(
    image_bgr: Pixels, window: tuple[slice, slice], size: float, is_weak: bool, rng: Generator
) -> Pixels:
    sigma = size * (rng.uniform(0.025, 0.045) if is_weak else np.exp(rng.uniform(-2.5, -0.6)))
    # Some tools blur a cut-out patch, and others the whole picture.
    rows, columns = window
    margin = round(2 * sigma) * int(rng.integers(2))
    top, left = max(0, rows.start - margin), max(0, columns.start - margin)
    wider = image_bgr[top : rows.stop + margin, left : columns.stop + margin]
    passes = 1 if rng.random() < 0.3 else 3
    width = max(2, round(sigma * (12 / passes) ** 0.5))
    for _ in range(passes):
        wider = cv2.blur(wider, (width, width))
    return wider[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]


def _pixelated(patch: Pixels, size: float, is_weak: bool, rng: Generator) -> Pixels:
    cell = max(2.5, size / (rng.uniform(11, 16) if is_weak else rng.uniform(1.2, 8)))
    cells = [max(1, round(side / cell)) for side in patch.shape[1::-1]]
    sampling = cv2.INTER_AREA if rng.random() < 0.65 else cv2.INTER_NEAREST
    coarse = cv2.resize(patch, cells, interpolation=sampling)
    return cv2.resize(coarse, patch.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _swirled(patch: Pixels, is_weak: bool, rng: Generator) -> Pixels:
    half = np.array(patch.shape[1::-1]) / 2
    points = np.indices(patch.shape[:2]).transpose(1, 2, 0)[..., ::-1] / half - 1
    nearness = (1 - np.linalg.norm(points, axis=2)).clip(0)
    turn = rng.choice((-1, 1)) * (rng.uniform(1, 2) if is_weak else rng.uniform(5, 14))
    pinch = 1 + rng.uniform(-0.6, 0.6) * nearness[..., None]
    moved = (boxes.rotated(points * pinch, turn * nearness) + 1) * half
    x, y = moved.astype(np.float32).transpose(2, 0, 1)
    return cv2.remap(patch, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _sticker(is_whole: bool, rng: Generator) -> Pixels:
    """A plain colour, an emoji, or a drawing of random shapes."""
    plain = [(0, 0, 0), (255, 255, 255), (rng.integers(256),) * 3, rng.integers(256, size=3)]
    sticker = np.full((64, 64, 3), plain[rng.choice(4, p=(0.5, 0.15, 0.1, 0.25))], np.uint8)
    kind = rng.random()
    if is_whole and kind < 0.3:
        sticker[:] = np.linspace((90, 225, 255), rng.uniform((0, 130, 220), (70, 220, 255)), 64)[
            :, None
        ]
        ink, thickness = rng.integers(90, size=3).tolist(), int(rng.integers(2, 6))
        for x in (22, 42):
            cv2.ellipse(sticker, ((x, 25), rng.uniform(5, 14, 2).tolist(), 0), ink, cv2.FILLED)
        filled = cv2.FILLED if rng.random() < 0.5 else thickness
        cv2.ellipse(sticker, (32, 39), (16, int(rng.integers(2, 14))), 0, 0, 180, ink, filled)
    elif kind > (0.7 if is_whole else 0.92):
        for _ in range(rng.integers(1, 7)):
            corners = rng.integers(64, size=(rng.integers(3, 7), 2), dtype=np.int32)
            cv2.fillPoly(sticker, [corners], rng.integers(256, size=3).tolist(), cv2.LINE_AA)
    return sticker
