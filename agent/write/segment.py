"""One MP4 segment, written in fragments so that a crash or power cut costs only the last."""

import errno
import fcntl
import os
import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import av

from passerby.agent.source.video import ffmpeg_path
from passerby.agent.write.archive import unfinished_path
from passerby.agent.write.atomic import SIGNATURE
from passerby.agent.write.encoder import EncodedFrame, Muxer

_FRAGMENTED = {
    "movflags": "frag_keyframe+empty_moov+default_base_moof",
    "frag_duration": "400000",
    "flush_packets": "1",
}
_SYNC_INTERVAL_S = 1
_BOX_HEADER = struct.Struct(">I4s")


class Segment:
    """Has a hidden name while it is written, and a lock that shows its writer to be alive."""

    def __init__(self, path: Path, first: EncodedFrame) -> None:
        self.path = path
        self._file = unfinished_path(path).open("x+b", buffering=0)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._container = av.open(ffmpeg_path(unfinished_path(path)), "w", "mp4", _FRAGMENTED)
        self._container.metadata["comment"] = SIGNATURE
        self._muxer = Muxer(self._container, first)
        self._synced_s = time.monotonic()
        self.start_s = first.time_s

    def write(self, frame: EncodedFrame) -> None:
        self._muxer.write(frame)
        if time.monotonic() - self._synced_s > _SYNC_INTERVAL_S:
            os.fsync(self._file.fileno())
            if not os.fstat(self._file.fileno()).st_nlink:
                raise FileNotFoundError(errno.ENOENT, "deleted while recording")
            self._synced_s = time.monotonic()

    def close(self) -> None:
        """Whatever could be written gets the final name, even if this raises."""
        with self._file:
            try:
                self._container.close()
            finally:
                _publish(self._file, self.path)


def recover(path: Path) -> None:
    """Finishes the segment that a dead agent left on its way to `path`."""
    with suppress(BlockingIOError), unfinished_path(path).open("r+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _publish(file, path)


def _publish(file: BinaryIO, path: Path) -> None:
    if playable := _playable_length(file):
        file.truncate(playable)
        os.fsync(file.fileno())
        unfinished_path(path).rename(path)
    else:
        unfinished_path(path).unlink(missing_ok=True)


def _playable_length(file: BinaryIO) -> int:
    """Up to the end of the last whole fragment, or of the index after it."""
    length = file.seek(0, os.SEEK_END)
    position = playable = 0
    while position + _BOX_HEADER.size <= length:
        size, kind = _BOX_HEADER.unpack(os.pread(file.fileno(), _BOX_HEADER.size, position))
        position += size
        if size < _BOX_HEADER.size or position > length:
            break
        if kind == b"mdat" or (kind == b"mfra" and playable):
            playable = position
    return playable
