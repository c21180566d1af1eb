"""Redacts photos, videos and folders into an output folder."""

import functools
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from passerby.agent.errors import PasserbyError
from passerby.agent.jobs.advice import advised_jobs
from passerby.agent.jobs.cluster import spread
from passerby.agent.jobs.plan import Task, plan
from passerby.agent.jobs.recorded import Job, RecordedRedactor
from passerby.agent.jobs.results import BatchResult, FileResult
from passerby.agent.pipeline import Pipeline
from passerby.agent.progress import Progress, no_progress
from passerby.agent.records.store import Records
from passerby.agent.settings import Settings
from passerby.agent.threads import map_photos
from passerby.agent.write.atomic import remove_unfinished

AnyPath = str | os.PathLike[str]


def redact_files(
    inputs: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    *,
    dry_run: bool = False,
    cluster: str | None = None,
) -> BatchResult:
    """A file that fails is reported in the result, and the rest are still done.

    With `dry_run` no picture is opened and nothing is written. `cluster` is a Dask scheduler.
    """
    settings, records = settings or Settings(), Records(Path(output))
    planned = plan(paths := as_paths(inputs), Path(output), settings.raw_format)
    # Photos run side by side, and first; a video spreads its own frames over the cores.
    tasks = sorted(planned.tasks, key=lambda task: task.is_video)
    pipeline, results = Pipeline(settings), dict[Task, FileResult]()
    first_pass = 0.7 if settings.body_cover == "risky" and not dry_run else 0

    def advance(share_of_next: float = 0) -> None:
        done = len(results) + share_of_next
        progress(first_pass * len(tasks) + (1 - first_pass) * done, len(tasks))

    jobs = [Job(task) for task in tasks]
    if first_pass:
        jobs = advised_jobs(pipeline, tasks, records, lambda n, all: progress(first_pass * n, all))
    advance()
    redactor = RecordedRedactor(pipeline, records)
    if cluster is None or dry_run:
        finished = _here(redactor, jobs, advance, dry_run)
    else:
        finished = _on_cluster(settings, records, jobs, cluster)
    for task, result in finished:
        results[task] = result
        advance()
    if not dry_run:
        remove_unfinished(task.target for task in tasks)
    # Someone who gives files one at a time should not wait each time for a look at all the others.
    outdated = (
        records.outdated(redactor.recipe, [task.target for task in tasks])
        if any(map(Path.is_dir, paths))
        else []
    )
    return BatchResult([results[task] for task in tasks], planned.ignored, outdated)


def as_paths(inputs: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [*map(Path, inputs)]


def _here(
    redactor: RecordedRedactor, jobs: list[Job], advance: Callable[[float], None], dry_run: bool
) -> Iterator[tuple[Task, FileResult]]:
    photos = (job for job in jobs if not job.task.is_video)
    yield from map_photos(lambda job: (job.task, redactor.attempt(job, dry_run=dry_run)), photos)
    for job in jobs:
        if job.task.is_video:
            yield job.task, redactor.attempt(job, advance, dry_run=dry_run)


def _on_cluster(
    settings: Settings, records: Records, jobs: list[Job], address: str
) -> Iterator[tuple[Task, FileResult]]:
    # Workers have other working folders, and need no camera's or broker's password.
    paths = {
        key: path.absolute()
        for key in ("models", "keep", "hide")
        if (path := getattr(settings, key))
    }
    unneeded = {"source": Settings().source, "mqtt": None, "stream_to": None}
    shared = settings.model_copy(update=paths | unneeded)
    work = functools.partial(_on_worker, shared, records.output.absolute(), secrets.token_hex())
    tasks = {Task(job.task.source.absolute(), job.task.target.absolute()): job for job in jobs}
    for sent, result in spread(
        work, [replace(job, task=task) for task, job in tasks.items()], address
    ):
        task = tasks[sent.task].task
        if isinstance(result, PasserbyError):
            yield task, FileResult(task.source, error=f"{task.source}: {result}")
        else:
            yield task, replace(result, path=task.source, output=result.output and task.target)


def _on_worker(settings: Settings, output: Path, run: str, job: Job) -> FileResult:
    return _worker_s_redactor(settings, output, run).attempt(job)


@functools.lru_cache(1)
def _worker_s_redactor(settings: Settings, output: Path, run: str) -> RecordedRedactor:
    """Made anew for each `run`, as portraits and models may have changed since the last."""
    return RecordedRedactor(Pipeline(settings), Records(output))
