"""The parts of a picture that identify a person, placed relative to the head box."""

from dataclasses import dataclass

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels

# A head box holds hair and ears too, and its centre lies above the face's.
_HEAD_PER_FACE, _FACE_BELOW_HEAD = 1.3, 0.08
_BEYOND_THE_PICTURE = (116, 116, 116)


@dataclass(frozen=True)
class Region:
    """`extent` and `top` are in head widths and heights; the top is measured from the head's."""

    extent: tuple[float, float]
    top: float
    size_wh: tuple[int, int]

    def around(self, heads_xyxy: Floats) -> Floats:
        head_wh = boxes.extents(heads_xyxy)
        below = (0, self.top + self.extent[1] / 2 - 0.5) * head_wh
        return boxes.around(boxes.centres(heads_xyxy) + below, head_wh * self.extent)

    def crop(self, image_bgr: Pixels, head_xyxy: Floats) -> Pixels:
        return resampled(image_bgr, self.around(head_xyxy[None])[0], self.size_wh)


HEAD = Region((1.1, 1.1), -0.05, (80, 80))
UPPER_BODY = Region((3, 3), 0, (64, 64))
BODY = Region((3, 6), 0, (64, 128))
CLOTHES = Region((2.5, 4.8), 1, (64, 128))
"""The body from the chin down, which looks the same whether the head is covered or not."""


def heads_of(faces_xyxy: Floats) -> Floats:
    """Upright head boxes of an average shape, as a face's own box narrows in profile."""
    head_wh = boxes.extents(faces_xyxy).max(axis=1, keepdims=True) * _HEAD_PER_FACE * (0.8, 1)
    return boxes.around(boxes.centres(faces_xyxy) - head_wh * (0, _FACE_BELOW_HEAD), head_wh)


def faces_of(heads_xyxy: Floats) -> Floats:
    head_wh = boxes.extents(heads_xyxy)
    centres = boxes.centres(heads_xyxy) + head_wh * (0, _FACE_BELOW_HEAD)
    return boxes.around(centres, head_wh / _HEAD_PER_FACE)


def resampled(image_bgr: Pixels, box_xyxy: Floats, size_wh: tuple[int, int]) -> Pixels:
    """The box at the given size, grey where it reaches beyond the picture."""
    crop = np.full((*size_wh[::-1], 3), _BEYOND_THE_PICTURE, np.uint8)
    corners = box_xyxy.reshape(2, 2)
    inside = corners.round().clip(0, image_bgr.shape[1::-1])
    placed = ((inside - corners[0]) / (corners[1] - corners[0]) * size_wh).round().clip(0, size_wh)
    (left, top), (right, bottom) = inside.astype(int)
    part = image_bgr[top:bottom, left:right]
    (left, top), (right, bottom) = placed.astype(int)
    target = crop[top:bottom, left:right]
    if part.size and target.size:
        # Averaging every pixel of a large part would take longer than the network does.
        step = max(1, len(part) // len(target) // 3)
        method = cv2.INTER_AREA if len(part) > len(target) else cv2.INTER_CUBIC
        target[:] = cv2.resize(part[::step, ::step], target.shape[1::-1], interpolation=method)
    return crop
