"""What a person changed in review, and how that applies to the decisions of any run."""

import hashlib
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from passerby.agent import boxes
from passerby.agent.errors import InputError
from passerby.agent.faces import Faces
from passerby.agent.records.pictures import Box, Stored, StoredPicture
from passerby.agent.roles.decisions import RULES, Decisions

COVERED, KEPT, ADDED = "covered in review", "kept in review", "added in review"
_SAME_FACE_OVERLAP, _MAX_CHANGED_LAYOUT_BITS = 0.5, 8


class Correction(Stored):
    """`overruled` is the reason that the face had been given."""

    box_xyxy: Box
    change: Literal["cover", "keep", "add"]
    overruled: str = ""


class PictureCorrections(Stored):
    """With no faces, it says that the picture was looked at and found right.

    `subjects` are the faces that were clear when it was last looked at.
    """

    size_wh: tuple[int, int]
    digest: str
    layout: int
    faces: list[Correction]
    subjects: list[Box] = Field(default_factory=list)

    def fits(self, picture: StoredPicture) -> bool:
        """Whether things are still where they were."""
        changed_bits = (self.layout ^ picture.layout).bit_count()
        return self.size_wh == picture.size_wh and changed_bits <= _MAX_CHANGED_LAYOUT_BITS

    def that_hold_for(self, picture: StoredPicture) -> list[Correction]:
        """If the original was edited since, only those that cover do."""
        return [f for f in self.faces if self.digest == picture.digest or f.change != "keep"]


class Corrections(Stored):
    version: Literal[1] = 1
    pages: dict[int, PictureCorrections]

    def digest(self) -> str:
        """Changes when the output would; marking a page as seen leaves it as it is."""
        changed = [
            (n, [face.model_dump() for face in page.faces])
            for n, page in sorted(self.pages.items())
            if page.faces
        ]
        return hashlib.sha256(repr(changed).encode()).hexdigest()[:32]


class StaleCorrectionsError(InputError):
    """Covers that were placed by a person no longer have a place."""


def corrected(picture: StoredPicture, corrections: PictureCorrections | None) -> Decisions:
    """Added faces come last."""
    decisions = picture.decisions()
    if corrections is None:
        return decisions
    changes = corrections.that_hold_for(picture)
    if changes and not corrections.fits(picture):
        raise StaleCorrectionsError("it was cropped or turned after faces were covered in review")
    flips = [face for face in changes if face.change != "add"]
    pairs = matched(flips, decisions.faces)
    keep, cover = np.zeros((2, len(decisions.faces)), bool)
    for flip, face in pairs.items():
        # A rule that came later, such as a hide list, is not overruled by an older decision.
        reason = decisions.reasons[face]
        cover[face] = flips[flip].change == "cover"
        keep[face] = not cover[face] and (reason not in RULES or reason == flips[flip].overruled)
    decisions = decisions.keeping(keep, KEPT).covering(cover, COVERED)
    unmatched = [face for number, face in enumerate(flips) if number not in pairs]
    lost = [face.box_xyxy for face in unmatched if face.change == "cover"]
    added = Faces.frontal(np.array(lost + [f.box_xyxy for f in changes if f.change == "add"]))
    numbers = range(len(decisions.faces), len(decisions.faces) + len(added))
    return replace(
        decisions,
        faces=Faces.join([decisions.faces, added]),
        is_subject=np.concatenate([decisions.is_subject, np.zeros(len(added), bool)]),
        reasons=decisions.reasons + [ADDED] * len(added),
        people=[*decisions.people, *numbers],
        whole_bodies=decisions.whole_bodies | frozenset(numbers if picture.whole_bodies else ()),
        subject_probabilities=None,
    )


def is_approved(picture: StoredPicture, corrections: PictureCorrections | None) -> bool:
    """Whether someone saw this very picture with the same people clear."""
    if corrections is None or corrections.digest != picture.digest:
        return False
    final, seen = corrected(picture, corrections), np.reshape(corrections.subjects, (-1, 4))
    clear = final.faces.boxes_xyxy[final.is_subject]
    return len(clear) == len(seen) == len(boxes.match(clear, seen, _SAME_FACE_OVERLAP))


def matched(flips: list[Correction], faces: Faces) -> dict[int, int]:
    flipped = np.array([face.box_xyxy for face in flips]).reshape(-1, 4)
    return boxes.match(flipped, faces.boxes_xyxy, _SAME_FACE_OVERLAP)
