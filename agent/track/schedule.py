"""Chooses the frames that are searched at full size."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from passerby.agent.arrays import Floats
from passerby.agent.source.frame import Frame

MAX_SWEEP_GAP = 8
"""In frames, however fast they come."""
_ALWAYS_SWEPT_PIXELS = 960 * 544
_THUMBNAIL, _COARSE = (128, 72), (32, 18)
# Mean change of the thumbnail, as a share of its contrast.
_ABRUPT_CHANGE = 0.35
# In thumbnail pixels a frame: beyond this, optical flow is not trusted with small faces.
_FAST_PAN = 3.5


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
        is_abrupt = held is None or _differ_abruptly(before, now)
        is_restless = is_abrupt or _pans_fast(before, now)
        if held is not None:
            yield replace(held, is_sweep=held.is_sweep or is_restless)
        gap += 1
        is_due = frame.time_s - swept_s >= interval_s - 1e-3 or gap >= MAX_SWEEP_GAP
        is_sweep = is_restless or is_due or frame.luma().size <= _ALWAYS_SWEPT_PIXELS
        held, before = Scheduled(frame, bool(is_sweep), is_abrupt, gap), now
        if is_sweep:
            swept_s, gap = frame.time_s, 0
    if held is not None:
        yield replace(held, is_sweep=True)


def _differ_abruptly(before: Floats, now: Floats) -> bool:
    change = cv2.resize(now - before, _COARSE, interpolation=cv2.INTER_AREA)
    contrast = cv2.resize(now, _COARSE, interpolation=cv2.INTER_AREA).std() + 1
    return bool(np.abs(change).mean() > _ABRUPT_CHANGE * contrast)


def _pans_fast(before: Floats, now: Floats) -> bool:
    # Edges alone are compared, as a smooth sky would say that nothing moves.
    shift, strength = cv2.phaseCorrelate(cv2.Laplacian(before, -1), cv2.Laplacian(now, -1))
    return bool(strength > 0 and math.hypot(*shift) > _FAST_PAN)


def _thumbnail(frame: Frame) -> Floats:
    luma = frame.luma()
    step = max(1, min(luma.shape) // 128)
    return cv2.resize(
        luma[::step, ::step].astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA
    )
