"""Photos with a box on every face, and their fixed division into train, tune and test."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.errors import InputError
from passerby.agent.source.stills import read_photo
from passerby.host.evaluate.tables import PhotoRow, read_by_photo

Split = Literal["train", "tune", "test", "all"]
_SPLIT_OF_SIXTH: tuple[Split, ...] = ("test", "test", "tune", "train", "train", "train")


def split_of(photo_name: str) -> Split:
    """Depends on the name alone, so adding photos never moves one between splits."""
    digest = hashlib.sha256(photo_name.encode()).digest()
    return _SPLIT_OF_SIXTH[int.from_bytes(digest[:4]) % 6]


class BoxRow(PhotoRow):
    x: float
    y: float
    w: NonNegativeFloat
    h: NonNegativeFloat

    @property
    def core_xyxy(self) -> Floats:
        """The box less a fifth at the top and a sixth at the other sides."""
        x, y, w, h = self.x, self.y, self.w, self.h
        return np.array([x + w / 6, y + h / 5, x + w * 5 / 6, y + h * 5 / 6])


class FaceLabel(BoxRow):
    """The attributes are those of WIDER FACE, where 0 is the easy case."""

    blur: int = Field(0, ge=0, le=2)
    occlusion: int = Field(0, ge=0, le=2)
    pose: int = Field(0, ge=0, le=1)
    illumination: int = Field(0, ge=0, le=1)
    invalid: bool = False

    @property
    def is_clear(self) -> bool:
        return not self.invalid and self.occlusion < 2


def boxes_of(rows: Sequence[BoxRow]) -> Floats:
    corners = [[row.x, row.y, row.x + row.w, row.y + row.h] for row in rows]
    return np.array(corners, np.float32).reshape(-1, 4)


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    labels: list[FaceLabel]

    @property
    def name(self) -> str:
        """Its path under `images/`."""
        return self.labels[0].photo

    def read_bgr(self) -> Pixels:
        return read_photo(self.path).bgr()


def read_labelled_photos(folder: Path, split: Split = "all") -> list[LabelledPhoto]:
    """Reads `faces.csv` in a folder whose photos are under `images/`."""
    photos = [
        LabelledPhoto(folder / "images" / name, labels)
        for name, labels in sorted(read_by_photo(folder / "faces.csv", FaceLabel).items())
        if split in ("all", split_of(name))
    ]
    if not photos:
        raise InputError(f"{folder}: no photo falls into the '{split}' split")
    if absent := [photo.path for photo in photos if not photo.path.is_file()]:
        raise InputError(f"{absent[0]}: named in faces.csv, but there is no such file")
    return photos
