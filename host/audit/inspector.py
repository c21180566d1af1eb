"""A close look at a face or a region: has it been manipulated, how, and which parts?"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from passerby.agent.arrays import Flags, Floats
from passerby.agent.detect.close_up import CloseUp, look_closely, refined_boxes
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.inference.runtime import Network
from passerby.agent.threads import map_on_all_cores

Level = Literal["none", "partial", "full"]
Method = Literal["blur", "pixelation", "mask", "distortion", "face mask"]
"""A face mask is another person's face, pasted on."""
Part = Literal["eyes", "nose", "mouth", "ears", "face", "body"]
LEVELS: tuple[Level, ...] = get_args(Level)
METHODS: tuple[Method, ...] = get_args(Method)
PARTS: tuple[Part, ...] = get_args(Part)

CROP_PX, CROP_FACE_SIZES = 96, 3.0
MANIPULATED_CHANNEL, HEAD_CHANNEL, FULL_CHANNEL = 0, 1, 2
METHOD_CHANNELS, PART_CHANNELS, BOX_CHANNELS = slice(3, 8), slice(8, 14), slice(14, 18)
_CROP = CloseUp(CROP_PX, CROP_FACE_SIZES, BOX_CHANNELS.stop)


@dataclass(frozen=True)
class Cover:
    method: Method
    parts: list[Part]
    level: Level


@dataclass(frozen=True)
class Inspections:
    """A row of logits for each box, in the channels above, and the box made more exact."""

    logits: Floats
    boxes_xyxy: Floats

    def covers(self, part: Part) -> Flags:
        return np.asarray(self.logits[:, PART_CHANNELS][:, PARTS.index(part)] > 0)

    def cover(self, number: int) -> Cover:
        logits = self.logits[number]
        parts = [PARTS[part] for part in np.flatnonzero(logits[PART_CHANNELS] > 0)]
        level: Level = "full" if logits[FULL_CHANNEL] > 0 else "partial"
        return Cover(METHODS[logits[METHOD_CHANNELS].argmax()], parts, level)


def inspect(network: Network, pyramid: Pyramid, boxes_xyxy: Floats) -> Inspections:
    logits = look_closely(network, pyramid, boxes_xyxy, _CROP, mapper=map_on_all_cores)
    return Inspections(logits, refined_boxes(boxes_xyxy, logits[:, BOX_CHANNELS]))
