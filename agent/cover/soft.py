"""The default cover: it looks like a blur, but is painted from what surrounds the head.

Of the hidden pixels it reads only their average, in `coarse_colours`.
"""

import cv2
import numpy as np

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.cover.head import Ovals, lattices
from passerby.agent.source.plane import Plane

_GRID = 12
_LIGHT_STEPS, _HUE_STEPS = 8, 20
_TINT_STRENGTH = 0.8

_CELLS = np.indices((_GRID, _GRID)).reshape(2, -1).T
# Shepard's interpolation: each known cell counts by an inverse power of its distance.
_INFLUENCE = ((((_CELLS[:, None] - _CELLS) ** 2).sum(axis=2) + 1.7) ** -2.5).astype(np.float32)


def coarse_colours(plane: Plane, faces: list[Pixels]) -> Floats:
    """Each face's average, rounded to one of 9 lightnesses and to hues a twentieth apart."""
    means = np.array([cv2.mean(face) for face in faces])[:, : len(plane.black)] / plane.full_scale
    light = 0.5 if plane.is_chroma else means[:, :3].mean(axis=1, keepdims=True)
    hue = np.round((means - light) * _HUE_STEPS) / _HUE_STEPS
    return np.asarray(
        (np.round(light * _LIGHT_STEPS) / _LIGHT_STEPS + hue).clip(0, 1) * plane.full_scale
    )


def surroundings(pixels: Pixels, hidden: Pixels, windows_xyxy: Floats, colours: Floats) -> Floats:
    """A small grid for each window, over which its visible pixels are spread."""
    xs, ys = lattices(windows_xyxy, 2 * _GRID)
    samples = ys.astype(int)[:, :, None], xs.astype(int)[:, None, :]
    visible = (hidden[samples] == 0)[..., None]
    known = np.concatenate([pixels[samples] * visible, visible], axis=3, dtype=np.float32)
    known = known[:, ::2] + known[:, 1::2]
    cells = (known[:, :, ::2] + known[:, :, 1::2]).transpose(0, 3, 1, 2)
    spread = (cells.reshape(-1, _GRID**2) @ _INFLUENCE).reshape(cells.shape).transpose(0, 2, 3, 1)
    colours = colours[:, None, None].astype(np.float32)
    # The tiny term gives the colour to a window that has nothing visible.
    return np.asarray((spread[..., :-1] + 1e-9 * colours) / (spread[..., -1:] + 1e-9))


def tinted(grids: Floats, windows_xyxy: Floats, faces: Ovals, colours: Floats) -> Floats:
    """Fades each grid to its colour at the face."""
    tint = _TINT_STRENGTH * np.exp(-0.8 * faces.radii(*lattices(windows_xyxy, _GRID)) ** 2.5)
    return np.asarray(grids + tint[..., None] * (colours[:, None, None] - grids), np.float32)
