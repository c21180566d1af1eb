"""The camera agent: a worker thread moves frames while the caller's thread reports on it."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

from passerby.agent.cover.redacted import Redacted
from passerby.agent.errors import (
    DiskFullError,
    HangError,
    ModelError,
    OutputError,
    PasserbyError,
    describe,
)
from passerby.agent.jobs.one_file import redact_file
from passerby.agent.jobs.watch import settled_files
from passerby.agent.pipeline import Pipeline
from passerby.agent.report import systemd
from passerby.agent.report.commands import tightened
from passerby.agent.report.messages import Summary
from passerby.agent.report.meter import Meter
from passerby.agent.report.reporter import Reporter
from passerby.agent.risk.gallery import Gallery
from passerby.agent.roles.decisions import Decisions
from passerby.agent.settings import Settings
from passerby.agent.source.cameras import Camera, find_source
from passerby.agent.source.capture import Capture
from passerby.agent.source.frame import Frame
from passerby.agent.write.recorder import Recorder
from passerby.agent.write.restream import Restream, stream_address

log = logging.getLogger(__name__)

HANG_S = 45.0
"""Without progress for this long the agent gives up, so that its supervisor can restart it."""
_STOP_WAIT_S, _TICK_S, _RETRY_S = 10.0, 0.25, 1.0


@dataclass(frozen=True)
class RunResult:
    frames: int
    dropped_frames: int
    last_summary: Summary


def run_camera(
    settings: Settings, stop: threading.Event | None = None, camera: Camera | None = None
) -> RunResult:
    """Runs until a file ends or `stop` is set. `camera` replaces the source in the settings."""
    return _Agent(settings, stop or threading.Event()).run(camera or find_source(settings))


class _Agent:
    def __init__(self, settings: Settings, stop: threading.Event) -> None:
        self._stop, self._abandoned = stop, False
        self._pipeline = Pipeline(settings)
        self._reporter = Reporter(settings, self._obey)
        self._meter = Meter()
        self._gallery: Gallery | None = None
        self._capture: Capture | None = None
        self._active_s = time.monotonic()

    def run(self, source: Camera | Path) -> RunResult:
        worker: Future[None] = Future()

        def work() -> None:
            try:
                if isinstance(source, Path):
                    self._watch(source)
                else:
                    self._record(source)
                worker.set_result(None)
            except Exception as error:
                worker.set_exception(error)

        with self._reporter:
            # A daemon thread, so that a hung one cannot keep the process alive.
            threading.Thread(target=work, name="worker", daemon=True).start()
            systemd.notify("READY=1")
            try:
                self._supervise(worker)
            except KeyboardInterrupt:
                self._abandoned = True
                wait([worker], _STOP_WAIT_S)
                raise
            finally:
                self._abandoned = True
                systemd.notify("STOPPING=1")
                summary = self._summarise()
        return RunResult(self._meter.frames, self._meter.dropped_frames, summary)

    def _supervise(self, worker: Future[None]) -> None:
        interval_s = self._pipeline.settings.summary_interval_s
        summarised_s = fed_s = time.monotonic()
        while not wait([worker], min(_TICK_S, interval_s / 2)).done:
            now_s = time.monotonic()
            if self._active_s > fed_s:
                fed_s = self._active_s
                systemd.notify("WATCHDOG=1")
            if now_s - summarised_s >= interval_s:
                summarised_s = max(summarised_s + interval_s, now_s - interval_s / 2)
                self._summarise()
            if now_s - self._active_s > (_STOP_WAIT_S if self._stop.is_set() else HANG_S):
                self._reporter.alert("inference_failed", "the pipeline hangs")
                raise HangError("the pipeline hangs; its frames were not saved")
            if self._capture and now_s - self._capture.active_s > HANG_S:
                self._reporter.alert("camera_stalled", "the camera's driver hangs")
                self._abandoned = True
                wait([worker], _STOP_WAIT_S)
                raise HangError("the camera's driver hangs")
        worker.result()

    def _summarise(self) -> Summary:
        risk = None if self._gallery is None else self._gallery.close_interval()
        return self._reporter.summarise(self._meter.close_interval(), risk, self._pipeline.settings)

    def _obey(self, payload: bytes) -> None:
        self._pipeline.settings = tightened(self._pipeline.settings, payload)

    def _keep_going(self) -> bool:
        """Asked for each frame, and while waiting for one. Being asked is the sign of life."""
        self._active_s = time.monotonic()
        return not (self._stop.is_set() or self._abandoned)

    def _record(self, camera: Camera) -> None:
        settings, alert = self._pipeline.settings, self._reporter.alert
        self._gallery = self._pipeline.new_gallery()
        with ExitStack() as stack:
            restream = None
            if address := stream_address(settings):
                restream = stack.enter_context(
                    closing(Restream(address, partial(alert, "stream_failed")))
                )
            recorder = Recorder(
                settings, restream, partial(self._on_write_trouble, fatal=not camera.is_live)
            )

            def keep_going() -> bool:
                recorder.archive.prune()
                return self._keep_going()

            if camera.is_live:
                self._capture = Capture(
                    camera, self._meter.count_drops, partial(alert, "camera_stalled")
                )
                stack.enter_context(closing(self._capture))
                while keep_going():
                    recorder.record(
                        self._redact_live(self._capture.frames(keep_going)), is_live=True
                    )
            else:
                frames = takewhile(
                    lambda _: keep_going(), stack.enter_context(closing(camera.connect()))
                )
                recorder.record(self._redact(frames), is_live=False)
            recorder.archive.prune()

    def _redact(self, frames: Iterable[Frame]) -> Iterator[Redacted[Frame]]:
        for redacted in self._pipeline.redact_frames(frames, self._gallery, fixed_camera=True):
            yield redacted
            self._meter.count_frame(redacted.decisions, redacted.picture.arrived_s)
            self._reporter.alert("inference_failed", None)

    def _redact_live(self, frames: Iterable[Frame]) -> Iterator[Redacted[Frame]]:
        """Ends at a failure. The frames in the pipeline at that moment are dropped."""
        taken, done_before = 0, self._meter.frames

        def counted() -> Iterator[Frame]:
            nonlocal taken
            for frame in frames:
                taken += 1
                yield frame

        try:
            yield from self._redact(counted())
        except Exception as error:  # Whatever the fault, the next frames get a fresh start.
            self._meter.count_drops(taken - (self._meter.frames - done_before))
            self._reporter.alert("inference_failed", describe(error))
            self._stop.wait(_RETRY_S)

    def _on_write_trouble(self, error: OutputError | None, *, fatal: bool) -> None:
        is_full = isinstance(error, DiskFullError)
        self._reporter.alert("disk_full", str(error) if is_full else None)
        self._reporter.alert("write_failed", str(error) if error and not is_full else None)
        if error is not None and fatal:
            raise error

    def _watch(self, folder: Path) -> None:
        for task in settled_files(folder, self._pipeline.settings, self._keep_going):
            arrived_s = time.monotonic()

            def count(decisions: Decisions, _: float, arrived_s: float = arrived_s) -> None:
                self._meter.count_frame(decisions, arrived_s)
                if not self._keep_going():
                    raise PasserbyError("stopped within a file, which the next start will do")

            try:
                redact_file(self._pipeline, task, count)
                self._on_write_trouble(None, fatal=False)
                self._reporter.alert("inference_failed", None)
            except ModelError as error:
                self._reporter.alert("inference_failed", str(error))
            except PasserbyError as error:
                log.warning("%s", error)
                if isinstance(error, OutputError):
                    self._on_write_trouble(error, fatal=False)
