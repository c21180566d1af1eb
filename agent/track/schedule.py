"""Chooses the frames that are searched at full size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from passerby.agent.arrays import Floats
from passerby.agent.source.frame import Frame

MAX_SWEEP_GAP = 8
"""In frames, however fast they come."""
_ALWAYS_SWEPT_PIXELS = 960 * 544
_THUMBNAIL = (32, 18)
# Mean change of the thumbnail, as a share of its contrast.
_ABRUPT_CHANGE = 0.35


@dataclass(frozen=True)
class Scheduled:
    """A frame that is not swept is still searched, at half size."""

    frame: Frame
    is_sweep: bool
    is_abrupt: bool
    frames_since_sweep: int


def schedule(frames: Iterable[Frame], interval_s: float) -> Iterator[Scheduled]:
    """Sweeps at intervals, on both sides of a cut or fast pan, and on the first and last frame."""
    held: Scheduled | None = None
    before = np.zeros(_THUMBNAIL[::-1], np.float32)
    swept_s, gap = -np.inf, 0
    for frame in frames:
        now = _thumbnail(frame)
        is_abrupt = held is None or np.abs(now - before).mean() > _ABRUPT_CHANGE * (now.std() + 1)
        if held is not None:
            yield replace(held, is_sweep=held.is_sweep or bool(is_abrupt))
        gap += 1
        is_due = frame.time_s - swept_s >= interval_s - 1e-3 or gap >= MAX_SWEEP_GAP
        is_sweep = is_abrupt or is_due or frame.luma().size <= _ALWAYS_SWEPT_PIXELS
        held, before = Scheduled(frame, bool(is_sweep), bool(is_abrupt), gap), now
        if is_sweep:
            swept_s, gap = frame.time_s, 0
    if held is not None:
        yield replace(held, is_sweep=True)


def _thumbnail(frame: Frame) -> Floats:
    luma = frame.luma()
    step = max(1, min(luma.shape) // 128)
    return cv2.resize(
        luma[::step, ::step].astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA
    )
