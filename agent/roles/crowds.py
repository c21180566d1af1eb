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
_MIN_MEDIAN_PROBABILITY, _MIN_SHARE_TAKING_PART = 0.9, 0.8
_MAX_MEAN_YAW_DEG, _MAX_SHARE_AT_EDGE, _EDGE_SIZES = 24, 0.05, 0.3
_LIKE_SIZE = 1.6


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
    at_edge = (is_alike & (margins < _EDGE_SIZES * sizes)).sum()
    poses = (
        np.median(subject_probabilities[is_likely]) >= _MIN_MEDIAN_PROBABILITY
        and is_likely[is_alike].mean() >= _MIN_SHARE_TAKING_PART
        and at_edge <= max(1, _MAX_SHARE_AT_EDGE * is_alike.sum())
        and np.abs(head_pose(faces.landmarks_xy[is_likely])[:, 0]).mean() <= _MAX_MEAN_YAW_DEG
    )
    return np.asarray(is_likely & (sizes < usual_size * _LIKE_SIZE) & (not poses))
