"""What an audit says about each photo, as `audit.json` holds it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from passerby.agent.errors import UsageError
from passerby.agent.records.store import read_stored
from passerby.host.audit.inspector import Level, Method, Part

AUDIT_FILE = "audit.json"
Role = Literal["uploader", "friend", "bystander"]
Xywh = tuple[int, int, int, int]


class AuditedFace(BaseModel):
    """Region type 1 is a clear face, 2 a manipulated one, and 3 a manipulation where the face
    detector finds none. They give the classes A, B and C. Type 4, a missed face, comes from coders.

    `person` numbers the people of one uploader, where an embedder could tell them apart.
    """

    box: Xywh
    role: Role
    is_subject: bool
    anonymisation: Level
    face_class: Literal["A", "B", "C"]
    region_type: Literal[1, 2, 3]
    method: Method | None = None
    parts: list[Part] = []
    person: int | None = None
    linkability: float | None = None
    linked_to: list[str] = []


class AuditedPhoto(BaseModel):
    """A page of a file, or a frame at `time_s`. `other_regions` are manipulated non-faces."""

    path: str
    page: int = 0
    time_s: float | None = None
    uploader: str
    size_wh: tuple[int, int]
    faces: list[AuditedFace]
    other_regions: list[Xywh] = []
    venue: str | None = None
    findings: list[str] = []

    @property
    def label(self) -> str:
        if self.time_s is not None:
            return f"{self.path} at {self.time_s:.1f} s"
        return f"{self.path}, page {self.page + 1}" if self.page else self.path


class SavedAudit(BaseModel):
    """Relative paths start from `base`."""

    version: Literal[1]
    base: str
    photos: list[AuditedPhoto]


def is_audit(folder: Path) -> bool:
    return (folder / AUDIT_FILE).is_file()


def read_audit(folder: Path) -> SavedAudit:
    if (audit := read_stored(folder / AUDIT_FILE, SavedAudit)) is None:
        raise UsageError(f"{folder}: holds no {AUDIT_FILE}; 'passerby audit -o' writes it")
    return audit
