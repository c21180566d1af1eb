"""Makes one output of a batch, unless its record shows that it is already there."""

import filecmp
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np

from passerby.agent.errors import InputError, PasserbyError
from passerby.agent.faces import CERTAIN_FACE
from passerby.agent.jobs.one_file import check, own_errors, redact_file
from passerby.agent.jobs.plan import Task
from passerby.agent.jobs.results import FileResult, face_results
from passerby.agent.pipeline import Pipeline
from passerby.agent.records.corrections import Corrections, StaleCorrectionsError, corrected
from passerby.agent.records.pictures import StoredPicture, digest_of
from passerby.agent.records.store import Look, Record, Records, stamp_of
from passerby.agent.report.headcount import Headcount
from passerby.agent.roles.decisions import Decisions
from passerby.agent.source.photo import Photo
from passerby.agent.source.stills import read_photo
from passerby.agent.source.video import open_video_file

_SHAPING_SETTINGS = {
    "cover", "style", "body_cover", "face_threshold", "subject_threshold", "sweep_interval_s",
    "video_crf", "dwell_s", "covered_zones", "no_subject_zones", "raw_format", "keep_similarity",
    "hide_similarity", "runtime",
}  # fmt: skip


@dataclass(frozen=True)
class Job:
    """`decided` holds the decisions for each page, where they have been made beforehand."""

    task: Task
    decided: list[StoredPicture] | None = None


class RecordedRedactor:
    def __init__(self, pipeline: Pipeline, records: Records, recipe: str | None = None) -> None:
        self._pipeline, self._records = pipeline, records
        self.recipe = recipe or _recipe_of(pipeline)

    def attempt(
        self, job: Job, advance: Callable[[float], None] = lambda _: None, *, dry_run: bool = False
    ) -> FileResult:
        """A failure is reported in the result."""
        try:
            with own_errors(job.task):
                return self._do(job, advance, dry_run)
        except PasserbyError as error:
            message = str(error) if isinstance(error, InputError) else f"{job.task.source}: {error}"
            return FileResult(job.task.source, error=message)

    def _do(self, job: Job, advance: Callable[[float], None], dry_run: bool) -> FileResult:
        task, name = job.task, self._records.name_of(job.task.target)
        check(task)
        record, corrections = self._records.result(name), self._records.corrections(name)
        if record is not None and task.target.exists():
            _check_is_same_original(task, record)
            _check_is_not_retouched(task, record)
            if self._is_current(record, job, corrections):
                return _result(task, record, corrections, skipped=True)
        if dry_run:
            return FileResult(task.source, task.target)
        record, used = self._make(job, name, corrections, advance)
        if used != corrections:
            self._records.save(name, used)
        self._records.save(name, record)
        return _result(task, record, used, skipped=False)

    def _is_current(self, record: Record, job: Job, corrections: Corrections) -> bool:
        task = job.task
        return (
            (record.recipe, record.corrections) == (self.recipe, corrections.digest())
            and (record.source, record.source_stamp)
            == (os.path.realpath(task.source), stamp_of(task.source))
            and record.output_stamp == stamp_of(task.target)
            and job.decided in (None, record.pictures)
        )

    def _make(
        self, job: Job, name: str, corrections: Corrections, advance: Callable[[float], None]
    ) -> tuple[Record, Corrections]:
        task, count, settings = job.task, Headcount(), self._pipeline.settings
        pages, is_new = dict(corrections.pages), not self._records.corrections_path(name).exists()
        pictures: list[StoredPicture] = []

        def decide(page: int, photo: Photo) -> Decisions:
            if job.decided is None:
                pictures.append(
                    StoredPicture.of(photo, self._pipeline.decide(photo.bgr()), settings)
                )
            elif page < len(job.decided) and job.decided[page].digest == digest_of(photo):
                pictures.append(job.decided[page])
            else:
                raise InputError(f"{task.source}: changed since it was examined; run redact again")
            if is_new and (known := self._records.corrections_by_digest.get(pictures[page].digest)):
                pages[page] = known
            try:
                return corrected(pictures[page], pages.get(page))
            except StaleCorrectionsError as error:
                raise InputError(
                    f"{task.source}: {error}; delete "
                    f"{self._records.corrections_path(name)}, run redact and review it again"
                ) from None

        def note(decisions: Decisions, share_done: float) -> None:
            count.add(decisions)
            advance(share_done)

        source_stamp = stamp_of(task.source)
        redact_file(self._pipeline, task, note, decide)
        used = Corrections(pages=pages)
        record = Record(
            name=name, source=os.path.realpath(task.source), source_stamp=source_stamp,
            output_stamp=stamp_of(task.target), recipe=self.recipe, corrections=used.digest(),
            look=Look(**settings.model_dump(include=set(Look.model_fields))),
            counts=(count.subjects, count.bystanders, count.doubtful), pictures=pictures,
        )  # fmt: skip
        return record, used


def _check_is_same_original(task: Task, record: Record) -> None:
    earlier = Path(record.source)
    # The earlier one may have moved, or be on a card that was taken out.
    has_moved = stamp_of(task.source)[0] == record.source_stamp[0]
    if not (filecmp.cmp(earlier, task.source) if earlier.is_file() else has_moved):
        raise InputError(
            f"{task.source}: skipped, as {task.target} was made from {earlier}; "
            "delete it or choose another folder"
        )


def _check_is_not_retouched(task: Task, record: Record) -> None:
    """Our own outputs bear their original's time. One that no longer opens is made again."""
    size, modified_ns, _ = stamp_of(task.target)
    if size == record.output_stamp[0] or abs(modified_ns - stamp_of(task.source)[1]) < 2e9:
        return
    try:
        if task.is_video:
            with open_video_file(task.target) as video:
                next(video.frames())
        else:
            read_photo(task.target)
    except InputError:
        return
    raise InputError(
        f"{task.source}: skipped, as {task.target} was edited after it was saved; move or delete it"
    )


def _result(task: Task, record: Record, corrections: Corrections, *, skipped: bool) -> FileResult:
    pages = [corrected(p, corrections.pages.get(page)) for page, p in enumerate(record.pictures)]
    faces = [face for page, found in enumerate(pages) for face in face_results(found, page)]
    counts = record.counts
    if pages:
        is_subject = np.concatenate([found.is_subject for found in pages])
        is_certain = np.concatenate([found.faces.scores >= CERTAIN_FACE for found in pages])
        kinds = is_subject, is_certain & ~is_subject, ~is_certain & ~is_subject
        counts = int(kinds[0].sum()), int(kinds[1].sum()), int(kinds[2].sum())
    return FileResult(task.source, task.target, None, *counts, faces, skipped)


def _recipe_of(pipeline: Pipeline) -> str:
    settings = pipeline.settings
    parts = (
        metadata.version("passerby"),
        settings.model_dump_json(include=_SHAPING_SETTINGS),
        settings.model_store.versions(),
        pipeline.lists and pipeline.lists.fingerprint,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
