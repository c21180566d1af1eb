"""Redacts the files that a tethered camera or an upload drops into a folder."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from passerby.agent.jobs.plan import Task, plan
from passerby.agent.settings import Settings

_POLL_S, _RETRY_S = 0.5, 60


State = tuple[int, int]
"""A file's size and modification time."""


def settled_files(
    folder: Path, settings: Settings, keep_going: Callable[[], bool]
) -> Iterator[Task]:
    """Each file that has stopped growing and has no up-to-date output.

    An output bears its original's modification time, so a restart repeats nothing. A file that
    failed is offered again when it changes, or after a minute.
    """
    before: dict[Task, State] = {}
    offered: dict[Task, tuple[State, float]] = {}
    while keep_going():
        started_s = time.monotonic()
        present = dict(_states(folder, settings))
        offered = {task: offered[task] for task in offered.keys() & present.keys()}
        due = [
            task
            for task, state in present.items()
            if before.get(task) == state and _is_due(task, state, offered.get(task))
        ]
        # Listing a huge folder must not take most of the processor.
        pause_s = max(_POLL_S, 10 * (time.monotonic() - started_s))
        for task in itertools.takewhile(lambda _: keep_going(), due):
            yield task
            offered[task] = present[task], time.monotonic()
        before, resume_s = present, time.monotonic() + pause_s
        while time.monotonic() < resume_s and keep_going():
            time.sleep(0.1)


def _states(folder: Path, settings: Settings) -> Iterator[tuple[Task, State]]:
    for task in (
        plan([folder], settings.output, settings.raw_format).tasks if folder.is_dir() else []
    ):
        # Uploaders write under a hidden name and rename, so files vanish and hidden ones wait.
        if not any(part.startswith(".") for part in task.source.relative_to(folder).parts):
            with suppress(OSError):
                stat = task.source.stat()
                yield task, (stat.st_size, stat.st_mtime_ns)


def _is_due(task: Task, state: State, offered: tuple[State, float] | None) -> bool:
    if offered is not None:
        offered_state, offered_s = offered
        if offered_state != state:
            return True
        if time.monotonic() < offered_s + _RETRY_S:
            return False
    try:
        # FAT keeps times to two seconds.
        return abs(task.target.stat().st_mtime_ns - state[1]) >= 2e9
    except OSError:
        return True
