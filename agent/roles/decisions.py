"""Who is covered in one picture, and why."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from passerby.agent.arrays import Flags
from passerby.agent.faces import Faces


@dataclass(frozen=True)
class Decisions:
    """`people` numbers the faces; in video a number follows its person from frame to frame."""

    faces: Faces
    is_subject: Flags
    reasons: list[str]
    people: list[int]

    @classmethod
    def cover_all(cls, faces: Faces) -> Self:
        reasons = ["every face is covered"] * len(faces)
        return cls(faces, np.zeros(len(faces), bool), reasons, list(range(len(faces))))

    def also_covering(self, chosen: Flags, reason: str) -> Self:
        changed = chosen & self.is_subject
        reasons = [reason if new else old for new, old in zip(changed, self.reasons, strict=True)]
        return replace(self, is_subject=self.is_subject & ~chosen, reasons=reasons)
