"""Redacts the files that a tethered camera or an upload drops into a folder."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from passerby.agent.jobs.plan import Task, plan

_POLL_S, _RETRY_S = 0.5, 60


def settled_files(folder: Path, output: Path, keep_going: Callable[[], bool]) -> Iterator[Task]:
    """Each file that has stopped growing and has no up-to-date output.

    An output bears its original's modification time, so a restart repeats nothing. A file that
    failed is offered again when it changes, or after a minute.
    """
    before: dict[Task, tuple[int, int]] = {}
    retry_s: dict[tuple[Task, tuple[int, int]], float] = {}
    while keep_going():
        started_s = time.monotonic()
        waiting = dict(_without_output(plan([folder], output).tasks if folder.is_dir() else []))
        # Listing a huge folder must not take most of the processor.
        pause_s = max(_POLL_S, 10 * (time.monotonic() - started_s))
        retry_s = {key: when for key, when in retry_s.items() if when > started_s}
        for task, state in waiting.items():
            if before.get(task) == state and (task, state) not in retry_s and keep_going():
                yield task
                retry_s[task, state] = time.monotonic() + _RETRY_S
        before, resume_s = waiting, time.monotonic() + pause_s
        while time.monotonic() < resume_s and keep_going():
            time.sleep(0.1)


def _without_output(tasks: list[Task]) -> Iterator[tuple[Task, tuple[int, int]]]:
    for task in tasks:
        # Uploaders write under a hidden name and rename, so files vanish and hidden ones wait.
        with suppress(OSError):
            source = task.source.stat()
            # FAT keeps times to two seconds.
            is_done = (
                task.target.exists() and abs(task.target.stat().st_mtime - source.st_mtime) < 2
            )
            if not is_done and not task.source.name.startswith("."):
                yield task, (source.st_size, source.st_mtime_ns)
