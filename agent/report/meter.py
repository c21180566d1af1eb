"""Gathers one interval's figures from the threads that produce them."""

import threading
import time
from dataclasses import dataclass, field

from passerby.agent.report.headcount import Headcount
from passerby.agent.roles.decisions import Decisions


@dataclass
class Interval:
    started_s: float = field(default_factory=time.monotonic)
    headcount: Headcount = field(default_factory=Headcount)
    latencies_s: list[float] = field(default_factory=list)
    dropped_frames: int = 0


class Meter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._interval = Interval()
        self.frames = self.dropped_frames = 0

    def count_frame(self, decisions: Decisions, arrived_s: float) -> None:
        with self._lock:
            self.frames += 1
            self._interval.headcount.add(decisions)
            self._interval.latencies_s.append(time.monotonic() - arrived_s)

    def count_drops(self, frames: int = 1) -> None:
        with self._lock:
            self.dropped_frames += frames
            self._interval.dropped_frames += frames

    def close_interval(self) -> Interval:
        with self._lock:
            closed, self._interval = self._interval, Interval()
        return closed
