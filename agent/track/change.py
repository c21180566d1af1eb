"""Finds the parts of a frame that are worth searching, on its small grey copy."""

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels

_NEIGHBOURS = np.ones((3, 3), np.uint8)
# In grey levels, and less in a picture of little contrast.
_SUDDEN_LEVELS, _CHANGED_LEVELS, _USUAL_CONTRAST = 17, 5, 40
# Beyond this share of the picture or this many pieces, searching all of it is as quick.
_MAX_SHARE, _MAX_PIECES = 0.55, 12


def sudden(before: Pixels, now: Pixels) -> Pixels:
    """Marks what appeared, or moved more than a pixel; all else was in view a frame ago."""
    brighter = cv2.subtract(now, cv2.dilate(before, _NEIGHBOURS))
    darker = cv2.subtract(cv2.erode(before, _NEIGHBOURS), now)
    return _above(cv2.blur(cv2.max(brighter, darker), (3, 3)), _SUDDEN_LEVELS, now)


def changed(before: Pixels, now: Pixels) -> Pixels:
    """Marks what differs by more than a sensor's noise."""
    return _above(cv2.blur(cv2.absdiff(before, now), (2, 2)), _CHANGED_LEVELS, now)


def regions_around(marks: Pixels, full_width: int, margin_px: int) -> Floats | None:
    """Boxes in the full picture that hold every mark with that margin, or None for all of it."""
    if not cv2.countNonZero(marks):
        return np.empty((0, 4))
    # On a grid of half margins, two cells' growth gives the margin.
    cells = np.ceil(np.array(marks.shape[::-1]) * full_width / marks.shape[1] / margin_px * 2)
    grid = cv2.resize(
        marks.astype(np.float32), cells.astype(int).tolist(), interpolation=cv2.INTER_AREA
    )
    grown = cv2.dilate((grid > 0).view(np.uint8), _NEIGHBOURS, iterations=2)
    corners, extents = np.hsplit(cv2.connectedComponentsWithStats(grown)[2][1:, :4], 2)
    found = np.hstack([corners, corners + extents]) / np.tile(cells, 2)
    if len(found) > _MAX_PIECES or boxes.areas(found).sum() > _MAX_SHARE:
        return None
    return np.asarray(found * np.tile(marks.shape[::-1], 2) * full_width / marks.shape[1])


def _above(difference: Pixels, levels: float, picture: Pixels) -> Pixels:
    contrast = float(cv2.meanStdDev(picture)[1][0, 0]) / _USUAL_CONTRAST
    return cv2.threshold(difference, max(1, levels * min(1, contrast)), 1, cv2.THRESH_BINARY)[1]
