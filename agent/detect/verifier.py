"""The cascade's second stage: a close look at each proposal, with its surroundings."""

from dataclasses import dataclass

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Indices
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.inference.runtime import Network

CROP_PX = 64
CROP_FACE_SIZES = 2.4
"""Hair, neck and shoulders tell a tiny face from a blob better than the face does."""
FACE_CHANNEL, BOX_CHANNELS, TURN_CHANNELS = 0, slice(1, 5), slice(5, 9)

_BATCH = 16


@dataclass(frozen=True)
class Verdicts:
    """`turns` are the anticlockwise quarter turns of the picture that set each face upright."""

    logits: Floats
    boxes_xyxy: Floats
    turns: Indices


def verify(network: Network, pyramid: Pyramid, boxes_xyxy: Floats, turn: int = 0) -> Verdicts:
    """Looks at the boxes after `turn` quarter turns of the picture."""
    centres, sizes = boxes.centres(boxes_xyxy), boxes.sizes(boxes_xyxy)
    answers = np.empty((len(sizes), TURN_CHANNELS.stop), np.float32)
    for start in range(0, len(sizes), _BATCH):
        part = slice(start, start + _BATCH)
        crops = pyramid.crops(
            centres[part], sizes[part] * CROP_FACE_SIZES, turn * np.pi / 2, CROP_PX
        )
        answers[part] = network(crops)[0]
    offsets, log_extents = np.hsplit(answers[:, BOX_CHANNELS].clip(-1, 1), 2)
    offsets = boxes.rotated(offsets, turn * np.pi / 2) * sizes[:, None]
    extents = np.exp(log_extents[:, ::-1] if turn % 2 else log_extents) * sizes[:, None]
    turns = (turn + answers[:, TURN_CHANNELS].argmax(axis=1)) % 4
    return Verdicts(answers[:, FACE_CHANNEL], boxes.around(centres + offsets, extents), turns)
