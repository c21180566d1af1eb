"""What was decided about one picture, in a form that can be stored. It holds no pixels."""

import hashlib
from typing import Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from passerby.agent.faces import Faces
from passerby.agent.roles.decisions import Decisions
from passerby.agent.settings import Settings
from passerby.agent.source.photo import Photo

Box = tuple[float, float, float, float]
"""Left, top, right and bottom in the upright picture."""


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class StoredFace(Stored):
    box_xyxy: Box
    landmarks_xy: list[tuple[float, float]]
    score: float
    is_subject: bool
    subject_probability: float
    reason: str
    whole_body: bool


class StoredPicture(Stored):
    """`digest` tells whether the original still shows the same, whatever its metadata.

    `layout` holds 64 bits on where it is lighter, which outlast retouching but not turning.
    With `whole_bodies`, a face that is added later gets its body covered too.
    """

    size_wh: tuple[int, int]
    digest: str
    layout: int
    whole_bodies: bool
    faces: list[StoredFace]

    @classmethod
    def of(cls, photo: Photo, decisions: Decisions, settings: Settings) -> Self:
        faces, chances = decisions.faces, decisions.subject_probabilities
        stored = [
            StoredFace(
                box_xyxy=faces.boxes_xyxy[face].astype(float).round(2).tolist(),
                landmarks_xy=faces.landmarks_xy[face].astype(float).round(2).tolist(),
                score=round(float(faces.scores[face]), 4),
                is_subject=bool(decisions.is_subject[face]),
                subject_probability=0 if chances is None else round(float(chances[face]), 4),
                reason=decisions.reasons[face],
                whole_body=person in decisions.whole_bodies,
            )
            for face, person in enumerate(decisions.people)
        ]
        return cls(
            size_wh=photo.size_wh,
            digest=digest_of(photo),
            layout=_layout_of(photo),
            whole_bodies=settings.body_cover == "always",
            faces=stored,
        )

    def decisions(self) -> Decisions:
        stored = self.faces
        faces = Faces(
            np.array([face.box_xyxy for face in stored]).reshape(-1, 4),
            np.array([face.score for face in stored]),
            np.array([face.landmarks_xy for face in stored]).reshape(-1, 5, 2),
        )
        return Decisions(
            faces,
            np.array([face.is_subject for face in stored], bool),
            [face.reason for face in stored],
            list(range(len(stored))),
            frozenset(number for number, face in enumerate(stored) if face.whole_body),
            np.array([face.subject_probability for face in stored]),
        )

    def with_whole_bodies(self, chosen: set[int]) -> Self:
        faces = [
            face.model_copy(update={"whole_body": True}) if number in chosen else face
            for number, face in enumerate(self.faces)
        ]
        return self.model_copy(update={"faces": faces})


def digest_of(photo: Photo) -> str:
    return hashlib.sha256(photo.pixels[::13, ::13].tobytes()).hexdigest()[:32]


def _layout_of(photo: Photo) -> int:
    step = 1 + min(photo.size_wh) // 128
    light = photo.pixels[::step, ::step, :3].sum(axis=2, dtype=np.float32)
    cells = cv2.resize(light, (8, 8), interpolation=cv2.INTER_AREA)
    return int.from_bytes(np.packbits(cells > np.median(cells)).tobytes())
