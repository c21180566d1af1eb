"""Redacts photos, videos and folders into an output folder."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from passerby.agent.errors import InputError, PasserbyError
from passerby.agent.inference.runtime import usable_cores
from passerby.agent.jobs.one_file import redact_file
from passerby.agent.jobs.plan import Task, plan
from passerby.agent.pipeline import Pipeline
from passerby.agent.report.headcount import Headcount
from passerby.agent.roles.decisions import Decisions
from passerby.agent.settings import Settings
from passerby.agent.threads import ordered_map

AnyPath = str | os.PathLike[str]
Progress = Callable[[float, int], None]
"""Called with the number of files done, fractional within a video, and the number in all."""


@dataclass(frozen=True)
class FaceResult:
    """`box` is x, y, width and height in the upright photo."""

    box: tuple[int, int, int, int]
    score: float
    role: Literal["subject", "bystander"]
    reason: str


@dataclass(frozen=True)
class FileResult:
    """Either `output` or `error` is set. `faces` is listed for photos only."""

    path: Path
    output: Path | None = None
    error: str | None = None
    subjects: int = 0
    bystanders: int = 0
    doubtful: int = 0
    faces: list[FaceResult] = field(default_factory=list)

    @property
    def has_no_face(self) -> bool:
        return self.error is None and self.subjects + self.bystanders == 0


@dataclass(frozen=True)
class BatchResult:
    files: list[FileResult]
    ignored: list[Path]

    @property
    def failed(self) -> list[FileResult]:
        return [file for file in self.files if file.error is not None]


def redact_files(
    inputs: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    settings: Settings | None = None,
    progress: Progress = lambda done, total: None,
) -> BatchResult:
    """A file that fails is reported in the result, and the rest are still done."""
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    planned = plan(map(Path, inputs), Path(output))
    videos = [task for task in planned.tasks if task.is_video]
    photos = [task for task in planned.tasks if not task.is_video]
    is_one_photo = len(photos) == 1 and not videos
    pipeline = Pipeline(settings or Settings(), usable_cores() if is_one_photo else 1)
    results: list[FileResult] = []

    def advance(share_of_next: float = 0) -> None:
        progress(len(results) + share_of_next, len(planned.tasks))

    advance()
    # Photos run side by side; a video spreads its own frames over the cores.
    workers = pipeline.workers
    for result in ordered_map(lambda task: _attempt(pipeline, task), photos, workers, 8 * workers):
        results.append(result)
        advance()
    for task in videos:
        results.append(_attempt(pipeline, task, advance))
        advance()
    return BatchResult(results, planned.ignored)


def _attempt(
    pipeline: Pipeline, task: Task, advance: Callable[[float], None] | None = None
) -> FileResult:
    count, faces = Headcount(), []

    def note(decisions: Decisions, share_done: float) -> None:
        count.add(decisions)
        if advance is not None:
            advance(share_done)
        if not task.is_video:
            faces.extend(face_results(decisions))

    try:
        redact_file(pipeline, task, note)
    except PasserbyError as error:
        message = str(error) if isinstance(error, InputError) else f"{task.source}: {error}"
        return FileResult(task.source, error=message)
    return FileResult(
        task.source, task.target, None, count.subjects, count.bystanders, count.doubtful, faces
    )


def face_results(decisions: Decisions) -> list[FaceResult]:
    corners = decisions.faces.boxes_xyxy.round().astype(int).tolist()
    return [
        FaceResult(
            (x0, y0, x1 - x0, y1 - y0),
            round(float(score), 3),
            "subject" if kept else "bystander",
            reason,
        )
        for (x0, y0, x1, y1), score, kept, reason in zip(
            corners, decisions.faces.scores, decisions.is_subject, decisions.reasons, strict=True
        )
    ]
