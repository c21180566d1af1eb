"""Tells subjects from bystanders within one picture."""

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Pixels
from passerby.agent.faces import Faces
from passerby.agent.inference.runtime import Network
from passerby.agent.roles.crowds import lost_in_crowd
from passerby.agent.roles.decisions import Decisions
from passerby.agent.roles.features import Measurements, encode, measure, with_stand_ins
from passerby.agent.roles.reasons import describe

# The classifier learned from faces that a strict detector found, so it is shown only such faces.
_MIN_SCORE, _MIN_SIZE_PX = 0.8, 12
# The classifier takes any lone face for a subject, but 99% of lone subjects in its table
# have more than this share of the picture. Those of a group have that much between them.
_MIN_SHARE = 0.0016
# Attention costs the square of the count. Smaller faces beyond this many are bystanders.
MAX_JUDGED_FACES = 300


class RoleClassifier:
    def __init__(self, network: Network) -> None:
        self._network = network

    def subject_probabilities(self, faces: Measurements) -> Floats:
        probabilities = np.zeros(len(faces), np.float32)
        judged = np.argsort(-faces.size, kind="stable")[:MAX_JUDGED_FACES]
        if len(judged):
            probabilities[judged] = 1 - self._network(encode(faces[judged])[None])[0][0]
        return probabilities

    def judge(
        self, image_bgr: Pixels, faces: Faces, is_hidden: Flags | None = None
    ) -> tuple[Floats, list[str]]:
        """Each face's probability of being a subject, and what stands out about it.

        A face that is already hidden takes part with its size and place alone.
        """
        probabilities = np.zeros(len(faces), np.float32)
        is_sure = faces.scores >= _MIN_SCORE
        remarks = ["too small to judge" if sure else "may not be a face" for sure in is_sure]
        judged = np.flatnonzero(is_sure & (boxes.sizes(faces.boxes_xyxy) >= _MIN_SIZE_PX))
        if len(judged):
            measured = measure(image_bgr, faces[judged])
            if is_hidden is not None:
                measured = with_stand_ins(measured, is_hidden[judged])
            probabilities[judged] = self.subject_probabilities(measured)
            for face, remark in zip(judged, describe(measured, probabilities[judged]), strict=True):
                remarks[face] = remark
        shares = boxes.areas(faces.boxes_xyxy) / image_bgr[..., 0].size
        is_distant = shares * (probabilities >= 0.5).sum() < _MIN_SHARE
        for face in np.flatnonzero(is_distant & (probabilities >= 0.5)):
            probabilities[face], remarks[face] = 0, "too far away to take part"
        for face in np.flatnonzero(lost_in_crowd(faces, probabilities, image_bgr.shape[1::-1])):
            probabilities[face], remarks[face] = 0, "one of a crowd that does not pose"
        return probabilities, remarks

    def decide(self, image_bgr: Pixels, faces: Faces, threshold: float) -> Decisions:
        probabilities, remarks = self.judge(image_bgr, faces)
        reasons = [
            f"probably takes part, but not surely ({chance:.0%})"
            if 0.5 <= chance < threshold
            else remark
            for chance, remark in zip(probabilities, remarks, strict=True)
        ]
        people = list(range(len(faces)))
        return Decisions(
            faces, probabilities >= threshold, reasons, people, subject_probabilities=probabilities
        )
