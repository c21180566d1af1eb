"""Makes an output appear complete or not at all."""

import errno
import functools
import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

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
    unfinished = path.with_name(f".passerby-{short_name(path.name)}-{secrets.token_hex(4)}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield unfinished
            sync(unfinished)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    with atomic_path(path) as unfinished, unfinished.open("wb") as file:
        yield file


def remove_unfinished(paths: Iterable[Path]) -> None:
    """Deletes what killed runs left of these outputs."""
    wanted = {(path.parent, short_name(path.name)) for path in paths}
    for folder in {folder for folder, _ in wanted}:
        with suppress(OSError):
            for leftover in folder.glob(".passerby-*-*.partial"):
                if (folder, leftover.name.split("-")[1]) in wanted:
                    leftover.unlink()


def private_folder(path: Path) -> Path:
    """Makes a folder that other users cannot read."""
    with writing(path):
        path.mkdir(0o700, parents=True, exist_ok=True)
    return path


def short_name(name: str) -> str:
    """Stands for a name of any length and with any characters."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:20]


def sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def is_own_output(path: Path) -> bool:
    with suppress(OSError):
        stat = path.stat()
        return path.is_file() and _is_signed(path.absolute(), stat.st_size, stat.st_ctime_ns)
    return False


@functools.lru_cache(100_000)
def _is_signed(path: Path, size: int, changed_ns: int) -> bool:
    """Every format that is written keeps its metadata near the start or the end."""
    with path.open("rb") as file:
        start = file.read(_METADATA_BYTES)
        file.seek(max(len(start) - len(SIGNATURE), size - _METADATA_BYTES, 0))
        return SIGNATURE.encode() in start or SIGNATURE.encode() in file.read()
