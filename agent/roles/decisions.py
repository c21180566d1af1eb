"""Who is covered in one picture, and why."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from passerby.agent.arrays import Flags, Floats
from passerby.agent.faces import Faces

ON_KEEP_LIST, ON_HIDE_LIST = "on the keep list", "on the hide list"
EVERY_FACE, IN_ZONE = "every face is covered", "in a zone without subjects"
RULES = (ON_HIDE_LIST, EVERY_FACE, IN_ZONE)
"""The reasons for a cover that are the user's own orders, and no model's guess."""


@dataclass(frozen=True)
class Decisions:
    """`people` numbers the faces; in video a number follows its person from frame to frame.

    `whole_bodies` holds the numbers of those whose cover, if they have one, reaches their feet.
    `subject_probabilities` are the classifier's, for the faces of a photo.
    """

    faces: Faces
    is_subject: Flags
    reasons: list[str]
    people: list[int]
    whole_bodies: frozenset[int] = frozenset()
    subject_probabilities: Floats | None = None

    @classmethod
    def cover_all(cls, faces: Faces) -> Self:
        reasons = [EVERY_FACE] * len(faces)
        return cls(faces, np.zeros(len(faces), bool), reasons, list(range(len(faces))))

    @property
    def hides_body(self) -> Flags:
        return np.where(
            self.is_subject, False, [p in self.whole_bodies for p in self.people]
        ).astype(bool)

    def covering(self, chosen: Flags, reason: str) -> Self:
        return replace(self._explaining(chosen, reason), is_subject=self.is_subject & ~chosen)

    def keeping(self, chosen: Flags, reason: str) -> Self:
        return replace(self._explaining(chosen, reason), is_subject=self.is_subject | chosen)

    def _explaining(self, chosen: Flags, reason: str) -> Self:
        reasons = [reason if new else old for new, old in zip(chosen, self.reasons, strict=True)]
        return replace(self, reasons=reasons)
