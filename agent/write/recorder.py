"""Sends a camera's redacted frames to its segments, stills and outgoing stream."""

import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import av

from passerby.agent.cover.redacted import Redacted
from passerby.agent.errors import DiskFullError, OutputError
from passerby.agent.settings import Settings
from passerby.agent.source.frame import Frame
from passerby.agent.threads import ordered_map
from passerby.agent.write.archive import Archive
from passerby.agent.write.atomic import writing
from passerby.agent.write.encoder import EncodedFrame, LiveEncoder, choose_encoder
from passerby.agent.write.photo import write_snapshot
from passerby.agent.write.restream import Restream
from passerby.agent.write.segment import Segment, recover

log = logging.getLogger(__name__)

_CUT_TOLERANCE_S = 0.25
# By this time a fragment has reached the disk.
_PROVEN_S = 0.6


class Recorder:
    """`on_trouble` gets each failure to save, and None once saving works; it may raise.

    After a failure, saving resumes at the next keyframe. The stream is not interrupted.
    """

    def __init__(
        self,
        settings: Settings,
        restream: Restream | None,
        on_trouble: Callable[[OutputError | None], None],
    ) -> None:
        self._settings, self._restream, self._on_trouble = settings, restream, on_trouble
        with writing(settings.output):
            settings.output.mkdir(parents=True, exist_ok=True)
            self.archive = Archive(settings)
            for path in self.archive.unfinished():
                recover(path)
                if path.exists():
                    log.info("recovered %s", path)
                    self.archive.add(path)
        self._segment: Segment | None = None
        self._clock = 0.0, 0.0

    def record(self, frames: Iterable[Redacted[Frame]], *, is_live: bool) -> None:
        """Takes frames whose clock is unbroken, and leaves every file closed."""
        for _, alike in itertools.groupby(frames, lambda redacted: redacted.picture.upright_size):
            self._record_one_size(alike, is_live)

    def _record_one_size(self, frames: Iterator[Redacted[Frame]], is_live: bool) -> None:
        settings, first = self._settings, next(frames)
        picture = first.picture.picture
        name = choose_encoder(settings.encoder, picture)
        log.info("recording %dx%d with %s", picture.width, picture.height, name)
        encoder = LiveEncoder(
            name, first.picture, settings.capture_fps, settings.video_crf, settings.segment_s
        )
        next_still_s = first.picture.time_s
        # A file's frames are dated as if it began to play now; a camera's by when they came.
        self._clock = first.picture.time_s, first.picture.arrived_s

        def noted() -> Iterator[Redacted[Frame]]:
            nonlocal next_still_s
            for redacted in itertools.chain([first], frames):
                frame = redacted.picture
                if is_live:
                    self._clock = frame.time_s, frame.arrived_s
                if settings.still_interval_s and frame.time_s >= next_still_s:
                    next_still_s = frame.time_s + settings.still_interval_s - 1e-3
                    self._save_still(redacted)
                yield redacted

        try:
            # On a thread of its own, the encoder works while the next frame is painted.
            with closing(ordered_map(encoder.encode, noted(), workers=1, ahead=2)) as encoded:
                for packets in encoded:
                    self._send(packets)
        finally:
            try:
                self._send(encoder.finish())
            finally:
                self._end()

    def _date(self, time_s: float) -> datetime:
        known_time_s, known_arrival_s = self._clock
        ahead_s = known_arrival_s + time_s - known_time_s - time.monotonic()
        return datetime.now(UTC) + timedelta(seconds=ahead_s)

    def _save_still(self, redacted: Redacted[Frame]) -> None:
        with self._saving():
            path = self.archive.new_path(self._date(redacted.picture.time_s), ".jpg")
            write_snapshot(redacted, path)
            self.archive.add(path)

    def _send(self, frames: list[EncodedFrame]) -> None:
        for frame in frames:
            if self._restream is not None:
                self._restream.write(frame)
            with self._saving():
                self._save(frame)

    def _save(self, frame: EncodedFrame) -> None:
        segment_s = self._settings.segment_s - _CUT_TOLERANCE_S
        if frame.is_keyframe and (
            self._segment is None or frame.time_s - self._segment.start_s >= segment_s
        ):
            self._close_segment()
            self.archive.folder.mkdir(parents=True, exist_ok=True)
            self._segment = Segment(self.archive.new_path(self._date(frame.time_s), ".mp4"), frame)
        if self._segment is not None:
            self._segment.write(frame)
            if frame.time_s - self._segment.start_s > _PROVEN_S:
                self._on_trouble(None)

    def _end(self) -> None:
        if self._restream is not None:
            self._restream.end_session()
        with self._saving():
            self._close_segment()

    def _close_segment(self) -> None:
        segment, self._segment = self._segment, None
        if segment is not None:
            try:
                segment.close()
            finally:
                if segment.path.exists():
                    self.archive.add(segment.path)

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            with writing(self.archive.folder):
                yield
        except OutputError as error:
            with suppress(OSError, av.FFmpegError):
                self._close_segment()
            self._on_trouble(error)
            if isinstance(error, DiskFullError):
                self.archive.make_room()
