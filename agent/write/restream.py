"""Publishes the redacted video to an RTSP server, without ever holding up the recording."""

import queue
import threading
from collections.abc import Callable, Iterator

import av

from passerby.agent.address import Address
from passerby.agent.settings import Settings
from passerby.agent.write.encoder import EncodedFrame, Muxer

_OPTIONS = {"rtsp_transport": "tcp", "timeout": "5000000"}
_QUEUED_FRAMES = 100
_RETRY_S = 2


def stream_address(settings: Settings) -> Address | None:
    if settings.stream_to is None:
        return None
    return Address.parse(
        "stream_to", settings.stream_to, ("rtsp", "rtsps"), settings.stream_password_file
    )


class Restream:
    def __init__(self, address: Address, on_trouble: Callable[[str | None], None]) -> None:
        self._address, self._on_trouble = address, on_trouble
        self._queue: queue.SimpleQueue[EncodedFrame | None] = queue.SimpleQueue()
        self._has_gap = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_publishing, name="restream", daemon=True)
        self._thread.start()

    def write(self, frame: EncodedFrame) -> None:
        # The frames after a dropped one cannot be decoded until the next keyframe.
        self._has_gap = self._queue.qsize() >= _QUEUED_FRAMES or (
            self._has_gap and not frame.is_keyframe
        )
        if self._has_gap:
            self._on_trouble(f"{self._address}: takes the stream too slowly, or not at all")
        else:
            self._queue.put(frame)

    def end_session(self) -> None:
        """The next frame may have another size or clock, and starts a new session."""
        if self._queue.qsize() <= _QUEUED_FRAMES:
            self._queue.put(None)

    def close(self) -> None:
        self._closed.set()
        self._queue.put(None)
        self._thread.join(1)

    def _keep_publishing(self) -> None:
        while not self._closed.is_set():
            try:
                self._publish(iter(self._queue.get, None))
            except (av.FFmpegError, OSError) as error:
                self._on_trouble(f"{self._address}: {error.strerror}")
                self._closed.wait(_RETRY_S)
                while not self._queue.empty():
                    self._queue.get()

    def _publish(self, frames: Iterator[EncodedFrame]) -> None:
        first = next((frame for frame in frames if frame.is_keyframe), None)
        if first is None:
            return
        with av.open(self._address.url_with_password(), "w", "rtsp", _OPTIONS) as container:
            muxer = Muxer(container, first)
            muxer.write(first)
            for frame in frames:
                muxer.write(frame)
                if not self._has_gap:
                    self._on_trouble(None)
