"""Runs a network on a crop around each box, and reads the better box that it answers."""

from dataclasses import dataclass

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.inference.runtime import Network
from passerby.agent.threads import Mapper

_BATCH = 16


@dataclass(frozen=True)
class CloseUp:
    """A network's crop, in pixels and in sizes of the box, and the width of its answer."""

    side_px: int
    box_sizes: float
    channels: int


def look_closely(
    network: Network,
    pyramid: Pyramid,
    boxes_xyxy: Floats,
    crop: CloseUp,
    turn: int = 0,
    mapper: Mapper = map,
) -> Floats:
    centres, sides = boxes.centres(boxes_xyxy), boxes.sizes(boxes_xyxy) * crop.box_sizes
    pyramid[pyramid.top]  # Makes every level now, rather than on several threads at once.

    def answer(start: int) -> Floats:
        part = slice(start, start + _BATCH)
        return network(pyramid.crops(centres[part], sides[part], turn * np.pi / 2, crop.side_px))[0]

    none = np.empty((0, crop.channels), np.float32)
    return np.concatenate([none, *mapper(answer, range(0, len(sides), _BATCH))])


def refined_boxes(boxes_xyxy: Floats, answers: Floats, turn: int = 0) -> Floats:
    """`answers` are offsets and log extents, in sizes of the box and in the turned crop."""
    sizes = boxes.sizes(boxes_xyxy)[:, None]
    offsets, log_extents = np.hsplit(answers.clip(-1, 1), 2)
    centres = boxes.centres(boxes_xyxy) + boxes.rotated(offsets, turn * np.pi / 2) * sizes
    return boxes.around(centres, np.exp(log_extents[:, ::-1] if turn % 2 else log_extents) * sizes)
