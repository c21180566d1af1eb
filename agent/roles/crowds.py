"""Tells a posed group from a crowd.

The classifier learned that many faces of one size are a group portrait, as its training photos
hold few crowds without a subject. So a large group must also show that it poses.
"""

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats
from passerby.agent.faces import CERTAIN_FACE, Faces
from passerby.agent.roles.pose import head_pose

_LARGE_GROUP = 7
_EDGE_SIZES, _LIKE_SIZE = 0.3, 1.6
# More than even odds, since a crowd left clear is worse than a group that is covered.
_POSING_LOGIT = 1


def lost_in_crowd(faces: Faces, subject_probabilities: Floats, size_wh: tuple[int, ...]) -> Flags:
    """The likely subjects who only seem so for being many."""
    is_likely = subject_probabilities >= 0.5
    if is_likely.sum() < _LARGE_GROUP:
        return np.zeros(len(faces), bool)
    sizes = boxes.sizes(faces.boxes_xyxy)
    usual_size = np.median(sizes[is_likely])
    is_alike = (faces.scores >= CERTAIN_FACE) & (sizes > usual_size / _LIKE_SIZE)
    margins = np.minimum(faces.boxes_xyxy[:, :2], size_wh - faces.boxes_xyxy[:, 2:]).min(axis=1)
    # A photographer frames the whole of a posed group; a crowd runs out of the picture.
    share_at_edge = (margins < _EDGE_SIZES * sizes)[is_alike].mean()
    mean_yaw_deg = np.abs(head_pose(faces.landmarks_xy[is_likely])[:, 0]).mean()
    doubt = 1 - subject_probabilities[is_alike].mean()
    # A regression on 50 model-labelled groups and crowds among the train and tune photos.
    logit = -2.8 * np.log(doubt + 0.02) - 34 * share_at_edge - 0.15 * mean_yaw_deg - 2
    return np.asarray(is_likely & (sizes < usual_size * _LIKE_SIZE) & (logit < _POSING_LOGIT))
