"""Keeps a live camera connected, and drops the frames that the pipeline has no time for."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing

from passerby.agent.errors import describe
from passerby.agent.source.cameras import Camera
from passerby.agent.source.frame import Frame

_QUEUED_FRAMES = 4
_FIRST_RETRY_S, _LAST_RETRY_S = 0.5, 10.0


class Capture:
    """Reads on its own thread. `on_trouble` gets the camera's fault, and None once it is over."""

    def __init__(
        self, camera: Camera, on_drop: Callable[[], None], on_trouble: Callable[[str | None], None]
    ) -> None:
        self._camera, self._on_drop, self._on_trouble = camera, on_drop, on_trouble
        self._queue: deque[tuple[int, Frame]] = deque(maxlen=_QUEUED_FRAMES)
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._connection = 0
        self.active_s = time.monotonic()
        """When the reading thread last showed that it is not stuck."""
        self._thread = threading.Thread(target=self._keep_reading, name="capture", daemon=True)
        self._thread.start()

    def frames(self, keep_going: Callable[[], bool]) -> Iterator[Frame]:
        """The frames of one connection; `keep_going` is asked several times a second."""
        followed = None
        while keep_going():
            with self._changed:
                if not self._queue:
                    self._changed.wait(0.2)
                upcoming = self._queue[0][0] if self._queue else self._connection
                if followed not in (None, upcoming):
                    return
                if not self._queue:
                    continue
                followed, frame = self._queue.popleft()
            yield frame

    def close(self) -> None:
        self._closed.set()
        # Time enough to release a working camera; a stalled one is not waited for.
        self._thread.join(1)

    def _keep_reading(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._closed.is_set():
            connected_s = time.monotonic()
            trouble = self._read_until_trouble()
            with self._changed:
                self._connection += 1
                self._changed.notify()
            if trouble is not None:
                self._on_trouble(trouble)
            self.active_s = time.monotonic()
            if self.active_s - connected_s > 3 * _LAST_RETRY_S:
                retry_s = _FIRST_RETRY_S
            self._closed.wait(retry_s)
            retry_s = min(2 * retry_s, _LAST_RETRY_S)

    def _read_until_trouble(self) -> str | None:
        try:
            with closing(self._camera.connect()) as frames:
                for frame in frames:
                    if self._closed.is_set():
                        return None
                    self._offer(frame)
        except Exception as error:  # Drivers raise anything, and the camera may yet come back.
            return describe(error)
        return f"{self._camera.label}: the stream ended"

    def _offer(self, frame: Frame) -> None:
        self.active_s = time.monotonic()
        self._on_trouble(None)
        with self._changed:
            if len(self._queue) == _QUEUED_FRAMES:
                self._on_drop()
            self._queue.append((self._connection, frame))
            self._changed.notify()
