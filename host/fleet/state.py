"""What is known about each camera, from the messages heard so far."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from pydantic import ValidationError

from passerby.agent.report.messages import MAX_MESSAGE_BYTES, OFFLINE, ONLINE, Alert, Summary

MAX_CAMERAS = 20_000
_MAX_NAME_LENGTH = 64
_TREND_LENGTH = 60
# A camera is silent after three missed summaries. Until its first, the default interval is assumed.
_MISSED_SUMMARIES, _USUAL_INTERVAL_S, _GRACE_S = 3, 10, 2

State = Literal["silent", "offline", "alert", "online"]
STATES: tuple[State, ...] = ("silent", "offline", "alert", "online")
"""Worst first."""


@dataclass(frozen=True)
class CameraView:
    """`risks` names what may still identify someone in the camera's output."""

    name: str
    state: State
    heard_s_ago: float
    summaries: int
    lost_summaries: int
    summary: Summary | None
    risks: list[str]
    alerts: dict[str, str]
    fps_trend: list[float]
    people_trend: list[int]


@dataclass
class _Camera:
    heard_s: float
    is_offline: bool = False
    summary: Summary | None = None
    summaries: int = 0
    lost_summaries: int = 0
    alerts: dict[str, str] = field(default_factory=dict)
    intervals_s: deque[float] = field(default_factory=lambda: deque(maxlen=2))
    trend: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=_TREND_LENGTH))

    def hear(self, message: str | Summary | Alert) -> None:
        self.heard_s = time.monotonic()
        if isinstance(message, str):
            self.is_offline = message == OFFLINE
        elif isinstance(message, Alert):
            self.alerts[message.kind] = message.message
            if not message.active:
                del self.alerts[message.kind]
        # The broker may deliver a message twice.
        elif message != self.summary:
            if self.summary is not None:
                self.lost_summaries += max(0, message.sequence - self.summary.sequence - 1)
            self.summary, self.summaries = message, self.summaries + 1
            self.alerts = {kind: self.alerts.get(kind, "") for kind in message.alerts}
            self.intervals_s.append(message.interval_s)
            self.trend.append((message.fps, message.people))

    def view(self, name: str) -> CameraView:
        quiet_s = time.monotonic() - self.heard_s
        # The summary at shutdown covers less than a whole interval.
        interval_s = max(self.intervals_s, default=_USUAL_INTERVAL_S)
        state: State = "alert" if self.alerts else "online"
        if self.is_offline:
            state = "offline"
        elif quiet_s > _MISSED_SUMMARIES * interval_s + _GRACE_S:
            state = "silent"
        return CameraView(
            name, state, round(quiet_s, 1), self.summaries, self.lost_summaries, self.summary,
            _risks(self.summary) if self.summary else [], dict(self.alerts),
            [fps for fps, _ in self.trend], [people for _, people in self.trend],
        )  # fmt: skip


def _risks(summary: Summary) -> list[str]:
    reversible = ["reversible cover"] if summary.style in ("blur", "pixelate") else []
    is_linkable = summary.risk_level in ("medium", "high")
    linkable = [f"{summary.risk_level} linkability"] if is_linkable else []
    return linkable + reversible + ([f"{summary.subjects} left clear"] if summary.subjects else [])


class Fleet:
    def __init__(self) -> None:
        self._cameras: dict[str, _Camera] = {}
        self._lock = threading.Lock()
        self.rejected = 0
        """Messages that were malformed, too large, or from one camera too many."""

    def hear(self, topic: str, payload: bytes) -> None:
        _, name, leaf = topic.split("/")
        with self._lock:
            # Clearing its retained status is how an operator retires a camera.
            if leaf == "status" and not payload:
                self._cameras.pop(name, None)
                return
            message = _parse(name, leaf, payload)
            if message is None or (name not in self._cameras and len(self._cameras) >= MAX_CAMERAS):
                self.rejected += 1
            else:
                self._cameras.setdefault(name, _Camera(time.monotonic())).hear(message)

    def views(self) -> list[CameraView]:
        """Worst first."""
        with self._lock:
            views = [camera.view(name) for name, camera in self._cameras.items()]
        return sorted(views, key=lambda view: (STATES.index(view.state), view.name))


def _parse(name: str, leaf: str, payload: bytes) -> str | Summary | Alert | None:
    if len(payload) > MAX_MESSAGE_BYTES or not 0 < len(name) <= _MAX_NAME_LENGTH:
        return None
    if leaf == "status":
        return {ONLINE.encode(): ONLINE, OFFLINE.encode(): OFFLINE}.get(payload)
    try:
        return (Summary if leaf == "summary" else Alert).model_validate_json(payload)
    except ValidationError:
        return None
