"""Head pose from five landmarks."""

import numpy as np

from passerby.agent.arrays import Floats

# An average adult's eyes, nose tip and mouth corners in millimetres: x right, y down, z away.
_HEAD = np.array([[-31, -34, 0], [31, -34, 0], [0, 2, -30], [-25, 32, -2], [25, 32, -2]], float)
_HEAD_INVERSE = np.linalg.pinv(_HEAD - _HEAD.mean(axis=0))


def head_pose(landmarks_xy: Floats) -> Floats:
    """Yaw, pitch and roll in degrees, by a weak-perspective fit, with Hopenet's signs.

    Yaw is positive towards the picture's left, pitch upwards, and roll clockwise.
    """
    projection = (_HEAD_INVERSE @ landmarks_xy).swapaxes(1, 2)
    left, _, right = np.linalg.svd(projection, full_matrices=False)
    to_x, to_y = (left @ right).swapaxes(0, 1)
    to_z = np.cross(to_x, to_y)
    yaw = np.arcsin(to_x[:, 2].clip(-1, 1))
    pitch = np.arctan2(to_y[:, 2], to_z[:, 2])
    roll = np.arctan2(-to_x[:, 1], to_x[:, 0])
    return np.stack([np.degrees(angle) for angle in (yaw, pitch, roll)], axis=1)
