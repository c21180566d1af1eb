"""Runs a network on a crop around each box, and reads the better box that it answers."""

from dataclasses import dataclass

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.inference.runtime import Network
from passerby.agent.threads import Mapper

_BATCH_PIXELS = 16 * 64 * 64


@dataclass(frozen=True)
class CloseUp:
    """A network's crop, in pixels and in sizes of the box, and the width of its answer."""

    side_px: int
    box_sizes: float
    channels: int
    border: int = cv2.BORDER_REPLICATE

    def cut(self, pyramid: Pyramid, boxes_xyxy: Floats, turn: int = 0) -> Pixels:
        centres, sides = boxes.centres(boxes_xyxy), boxes.sizes(boxes_xyxy) * self.box_sizes
        return pyramid.crops(centres, sides, turn * np.pi / 2, self.side_px, self.border)


def look_closely(
    network: Network,
    pyramid: Pyramid,
    boxes_xyxy: Floats,
    crop: CloseUp,
    turn: int = 0,
    mapper: Mapper = map,
) -> Floats:
    batch = _BATCH_PIXELS // crop.side_px**2
    pyramid[pyramid.top]  # Makes every level now, rather than on several threads at once.

    def answer(start: int) -> Floats:
        return network(crop.cut(pyramid, boxes_xyxy[start : start + batch], turn))[0]

    none = np.empty((0, crop.channels), np.float32)
    return np.concatenate([none, *mapper(answer, range(0, len(boxes_xyxy), batch))])


def refined_boxes(boxes_xyxy: Floats, answers: Floats, turn: int = 0) -> Floats:
    """`answers` are offsets and log extents, in sizes of the box and in the turned crop."""
    sizes = boxes.sizes(boxes_xyxy)[:, None]
    offsets, log_extents = np.hsplit(answers.clip(-1, 1), 2)
    centres = boxes.centres(boxes_xyxy) + boxes.rotated(offsets, turn * np.pi / 2) * sizes
    return boxes.around(centres, np.exp(log_extents[:, ::-1] if turn % 2 else log_extents) * sizes)
