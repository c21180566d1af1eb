"""Makes an output appear complete or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av

from passerby.agent.errors import DiskFullError, OutputError

_METADATA_BYTES = 1 << 20
SIGNATURE = "Redacted by Passerby"
"""Stands in the metadata of every output, which tells it from an original of the same name."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure to write into an error that names `path`."""
    try:
        yield
    except OutputError:
        raise
    except (OSError, av.FFmpegError) as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        kind = DiskFullError if is_full else OutputError
        raise kind(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a hidden name to write to, which becomes `path` if the block succeeds."""
    unfinished = path.with_name(f".passerby-{secrets.token_hex(6)}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield unfinished
            sync(unfinished)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def is_own_output(path: Path) -> bool:
    """Every format that is written keeps its metadata near the start or the end."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(_METADATA_BYTES)
                file.seek(
                    max(len(start) - len(SIGNATURE), path.stat().st_size - _METADATA_BYTES, 0)
                )
                return SIGNATURE.encode() in start + file.read()
    return False
