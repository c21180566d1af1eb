"""The cascade's third stage: a larger network's opinion of a photo's doubtful faces."""

import cv2
import numpy as np

from passerby.agent.arrays import Floats
from passerby.agent.detect.close_up import CloseUp, look_closely, refined_boxes
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.inference.runtime import Network
from passerby.agent.threads import Mapper

FACE_PX = 24
"""The crop is four faces wide, as a body tells a hidden or blurred face from a blob."""
BOX_UNIT_PX = 36
FACE_CHANNEL, BOX_CHANNELS = 0, slice(1, 5)
CROP = CloseUp(96, 96 / FACE_PX, BOX_CHANNELS.stop, cv2.BORDER_CONSTANT)
_MIN_BOX_LOGIT = -3


def consult(
    network: Network, pyramid: Pyramid, boxes_xyxy: Floats, turn: int, mapper: Mapper
) -> tuple[Floats, Floats]:
    """The logit that a face is centred in each box, and the box, bettered where one may be."""
    answers = look_closely(network, pyramid, boxes_xyxy, CROP, turn, mapper)
    logits, unit = answers[:, FACE_CHANNEL], BOX_UNIT_PX / FACE_PX
    offsets, log_extents = np.hsplit(answers[:, BOX_CHANNELS], 2)
    seen = refined_boxes(boxes_xyxy, np.hstack([offsets * unit, log_extents + np.log(unit)]), turn)
    return logits, np.where(logits[:, None] > _MIN_BOX_LOGIT, (boxes_xyxy + seen) / 2, boxes_xyxy)
