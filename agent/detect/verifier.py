"""The cascade's second stage: a close look at each proposal, with its surroundings."""

from dataclasses import dataclass

from passerby.agent.arrays import Floats, Indices
from passerby.agent.detect.close_up import CloseUp, look_closely, refined_boxes
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.inference.runtime import Network
from passerby.agent.threads import Mapper

CROP_PX = 64
CROP_FACE_SIZES = 2.4
"""Hair, neck and shoulders tell a tiny face from a blob better than the face does."""
FACE_CHANNEL, BOX_CHANNELS, TURN_CHANNELS = 0, slice(1, 5), slice(5, 9)
CROP = CloseUp(CROP_PX, CROP_FACE_SIZES, TURN_CHANNELS.stop)


@dataclass(frozen=True)
class Verdicts:
    """`turns` are the anticlockwise quarter turns of the picture that set each face upright."""

    logits: Floats
    boxes_xyxy: Floats
    turns: Indices


def verify(
    network: Network, pyramid: Pyramid, boxes_xyxy: Floats, turn: int = 0, mapper: Mapper = map
) -> Verdicts:
    """Looks at the boxes after `turn` quarter turns of the picture."""
    answers = look_closely(network, pyramid, boxes_xyxy, CROP, turn, mapper)
    turns = (turn + answers[:, TURN_CHANNELS].argmax(axis=1)) % 4
    refined = refined_boxes(boxes_xyxy, answers[:, BOX_CHANNELS], turn)
    return Verdicts(answers[:, FACE_CHANNEL], refined, turns)
