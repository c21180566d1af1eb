"""Sends a camera's summaries and alerts to the broker, or to the log if there is none."""

import itertools
import logging
import shutil
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from passerby.agent.report.home_assistant import discovery
from passerby.agent.report.messages import (
    OFFLINE,
    ONLINE,
    Alert,
    AlertKind,
    Message,
    Summary,
    topic,
)
from passerby.agent.report.meter import Interval
from passerby.agent.risk.gallery import Risk
from passerby.agent.settings import Settings

log = logging.getLogger(__name__)

# Overload begins above the first share of frames dropped, and ends below the second.
_OVERLOAD_SHARES = (0.1, 0.02)


class Reporter:
    def __init__(self, settings: Settings, on_command: Callable[[bytes], None]) -> None:
        self._camera = name = settings.name
        self._models = settings.model_store.versions()
        self._sequence = itertools.count()
        self._active: set[AlertKind] = set()
        self._lock = threading.Lock()
        self._broker = None
        if settings.mqtt is not None:
            from passerby.agent.report.broker import Broker

            status = topic(name, "status")
            announced = (
                (discovery(name, settings.summary_interval_s),) if settings.home_assistant else ()
            )
            for announcement in announced:
                log.info("announcing to Home Assistant on %s", announcement.topic)
            commands = {topic(name, "command"): lambda _, payload: on_command(payload)}
            self._broker = Broker(
                settings,
                f"passerby-{name}",
                will=Message(status, OFFLINE, retain=True),
                greetings=(Message(status, ONLINE, retain=True), *announced),
                subscriptions=commands if settings.accept_commands else None,
            )

    def __enter__(self) -> "Reporter":
        if self._broker is not None:
            self._broker.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._broker is not None:
            self._broker.close()

    def alert(self, kind: AlertKind, trouble: str | None) -> None:
        """Reports only changes, so it may be called for every frame. None means all is well."""
        with self._lock:
            if (trouble is not None) == (kind in self._active):
                return
            self._active ^= {kind}
            # A path may hold bytes that are not text, which JSON cannot carry.
            message = (trouble or "recovered")[:400].encode(errors="replace").decode()
            log.log(logging.WARNING if trouble else logging.INFO, "%s: %s", kind, message)
            alert = Alert(
                camera=self._camera, time=_now(), kind=kind, active=bool(trouble), message=message
            )
            if self._broker is not None:
                self._broker.publish(Message(topic(self._camera, "alert"), alert.model_dump_json()))

    def summarise(self, interval: Interval, risk: Risk | None, settings: Settings) -> Summary:
        frames, dropped, count = (
            len(interval.latencies_s),
            interval.dropped_frames,
            interval.headcount,
        )
        is_overloaded = dropped > _OVERLOAD_SHARES["overload" in self._active] * (frames + dropped)
        self.alert(
            "overload", f"dropped {dropped} of {frames + dropped} frames" if is_overloaded else None
        )
        elapsed_s = max(time.monotonic() - interval.started_s, 1e-3)
        median, slowest = (
            np.percentile(interval.latencies_s, (50, 99)).tolist() if frames else (None, None)
        )
        summary = Summary(
            camera=self._camera,
            time=_now(),
            sequence=next(self._sequence),
            interval_s=round(elapsed_s, 3),
            frames=frames,
            dropped_frames=dropped,
            fps=round(frames / elapsed_s, 2),
            latency_ms=median and round(1000 * median),
            latency_p99_ms=slowest and round(1000 * slowest),
            people=count.subjects + count.bystanders,
            subjects=count.subjects,
            bystanders_covered=count.bystanders,
            doubtful_faces=count.doubtful,
            whole_bodies_covered=count.whole_bodies,
            linkability=risk.linkability if risk else None,
            risk_level=risk.level if risk else None,
            disk_free_bytes=free_bytes(settings.output),
            cover=settings.cover,
            style=settings.style,
            alerts=sorted(self._active.copy()),
            models=self._models,
        )
        if self._broker is None:
            log.info("summary %s", summary.model_dump_json())
        else:
            self._broker.publish(Message(topic(self._camera, "summary"), summary.model_dump_json()))
        return summary


def free_bytes(folder: Path) -> int | None:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return None


def _now() -> datetime:
    return datetime.now(UTC)
