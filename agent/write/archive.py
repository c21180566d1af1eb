"""One camera's files in the output folder: their names, and how long they are kept."""

import logging
import os
import re
import time
from collections import deque
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from passerby.agent.settings import Settings
from passerby.agent.write.atomic import is_own_output

log = logging.getLogger(__name__)

_UNFINISHED = ".partial"
_FIRST_ROOM_BYTES = 100_000_000


class _Entry(NamedTuple):
    born_s: float
    size: int
    name: str


class Archive:
    """Ages run on the monotonic clock from start-up, so a jump of the date deletes nothing."""

    def __init__(self, settings: Settings) -> None:
        self.folder, self._camera = settings.output, settings.name
        self._max_age_s = (settings.keep_days or float("inf")) * 86_400
        self._max_bytes = (settings.keep_gb or float("inf")) * 1e9
        self._has_limit = bool(settings.keep_days or settings.keep_gb)
        self._pattern = re.compile(re.escape(self._camera) + r"_\d{8}T\d{6}\.\d{3}Z\.(mp4|jpg)")
        self._entries = deque(sorted(self._scan()) if self._has_limit else ())
        self._bytes = sum(entry.size for entry in self._entries)
        self._unused_room = -_FIRST_ROOM_BYTES

    def new_path(self, moment: datetime, suffix: str) -> Path:
        """A name that is free even if the clock has gone back."""
        while True:
            stamp = f"{moment.astimezone(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
            path = self.folder / f"{self._camera}_{stamp}Z{suffix}"
            if not path.exists() and not unfinished_path(path).exists():
                return path
            moment += timedelta(milliseconds=1)

    def unfinished(self) -> list[Path]:
        """The final names of segments that were begun and never closed."""
        names = (path.name[1 : -len(_UNFINISHED)] for path in self.folder.glob(f".*{_UNFINISHED}"))
        return [self.folder / name for name in sorted(names) if self._pattern.fullmatch(name)]

    def add(self, path: Path) -> None:
        if self._has_limit:
            self._entries.append(_Entry(time.monotonic(), path.stat().st_size, path.name))
            self._bytes += self._entries[-1].size
            self._unused_room = max(-_FIRST_ROOM_BYTES, self._unused_room - self._entries[-1].size)

    def prune(self) -> None:
        """Deletes the oldest files until both limits hold."""
        oldest_s = time.monotonic() - self._max_age_s
        while self._entries and (
            self._entries[0].born_s < oldest_s or self._bytes > self._max_bytes
        ):
            self._delete_oldest()

    def make_room(self) -> None:
        """On a full disk, and if a limit is set, gives up an old file for new ones.

        It stops when that has not let as much be saved, as then something else takes the room,
        and the whole archive would go for nothing.
        """
        if self._entries and self._unused_room <= 0:
            self._unused_room += self._entries[0].size
            self._delete_oldest()

    def _delete_oldest(self) -> None:
        entry = self._entries.popleft()
        self._bytes -= entry.size
        path = self.folder / entry.name
        try:
            if is_own_output(path):
                path.unlink()
        except OSError as error:
            log.warning("%s cannot be deleted: %s", path, error.strerror)

    def _scan(self) -> list[_Entry]:
        now_s, date_s = time.monotonic(), time.time()
        with os.scandir(self.folder) as files:
            found = [
                (f.stat(follow_symlinks=False), f.name)
                for f in files
                if self._pattern.fullmatch(f.name)
            ]
        return [
            _Entry(now_s - max(0, date_s - stat.st_mtime), stat.st_size, name)
            for stat, name in found
        ]


def unfinished_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{_UNFINISHED}")
