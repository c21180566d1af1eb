"""Puts into words the measurements that agree with the classifier's verdict."""

import numpy as np

from passerby.agent.arrays import Floats
from passerby.agent.roles.features import Measurements


def describe(faces: Measurements, subject_probabilities: Floats) -> list[str]:
    main = np.argmax(faces.size)
    is_main = np.arange(len(faces)) == main
    relative_size = faces.size / faces.size[main]
    is_likely = subject_probabilities >= 0.5
    for_subject = {
        "the largest face": is_main,
        "about as large as the largest face": ~is_main & (relative_size > 0.5),
        f"one of a group of {is_likely.sum()}": np.full(len(faces), is_likely.sum() > 2),
        "facing the camera": np.abs(faces.yaw) < 20,
        "in focus": faces.focus > 0.6 * faces.focus.max(),
    }
    for_bystander = {
        "much smaller than the largest face": relative_size < 0.3,
        "small in the picture": faces.size < 0.002,
        "looking away": np.abs(faces.yaw) > 30,
        "less sharp than the largest face": faces.focus < 0.4 * faces.focus[main],
        "one of a crowd": np.full(len(faces), (~is_likely).sum() > 10),
        "off to the side": faces.region % 3 != 2,
    }
    return [
        ", ".join([text for text, holds in signs.items() if holds[face]][:2]) or otherwise
        for face, likely in enumerate(is_likely)
        for signs, otherwise in [
            (for_subject, "placed like the other subjects")
            if likely
            else (for_bystander, "not placed like a subject")
        ]
    ]
