"""What a batch reports about each file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from passerby.agent import boxes
from passerby.agent.roles.decisions import Decisions


@dataclass(frozen=True)
class FaceResult:
    """`box` is x, y, width and height in the upright photo; `page` counts from 0."""

    box: tuple[int, int, int, int]
    score: float
    role: Literal["subject", "bystander"]
    reason: str
    whole_body: bool = False
    page: int = 0


@dataclass(frozen=True)
class FileResult:
    """Either `output` or `error` is set. `faces` is listed for pictures that stand still.

    `skipped` means that an earlier run had already made this output with the same settings.
    """

    path: Path
    output: Path | None = None
    error: str | None = None
    subjects: int = 0
    bystanders: int = 0
    doubtful: int = 0
    faces: list[FaceResult] = field(default_factory=list)
    skipped: bool = False

    @property
    def has_no_face(self) -> bool:
        return self.error is None and self.subjects + self.bystanders == 0


@dataclass(frozen=True)
class BatchResult:
    """`outdated` are earlier outputs in the same folder, made with other settings and left so."""

    files: list[FileResult]
    ignored: list[Path]
    outdated: list[Path] = field(default_factory=list)

    @property
    def failed(self) -> list[FileResult]:
        return [file for file in self.files if file.error is not None]


def face_results(decisions: Decisions, page: int = 0) -> list[FaceResult]:
    faces, hides_body = decisions.faces, decisions.hides_body
    return [
        FaceResult(
            box,
            round(float(faces.scores[face]), 3),
            "subject" if decisions.is_subject[face] else "bystander",
            decisions.reasons[face],
            bool(hides_body[face]),
            page,
        )
        for face, box in enumerate(boxes.as_xywh(faces.boxes_xyxy))
    ]
