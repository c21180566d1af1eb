"""Chooses how thoroughly each frame is searched, and where."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.pyramid import halve
from passerby.agent.source.frame import Frame
from passerby.agent.track.change import changed, regions_around, sudden
from passerby.agent.track.motion import Backdrop

MAX_SWEEP_GAP = 8
"""In frames, however fast they come."""
REGION_MARGIN_PX, _GLANCE_MARGIN_PX = 64, 32
# Even a picture that seems unchanged is searched all over this often.
_WHOLE_SWEEP_S = 2
_HURRY = 2 / 3
_ALWAYS_SWEPT_PIXELS = 960 * 544
_THUMBNAIL, _COARSE = (128, 72), (32, 18)
# Mean change of the thumbnail, as a share of its contrast.
_ABRUPT_CHANGE = 0.35
# In thumbnail pixels a frame: beyond this, optical flow is not trusted with small faces.
_FAST_PAN = 3.5


@dataclass(frozen=True)
class Scheduled:
    """A sweep searches `regions` for every face, and any other frame for plain ones.

    They are where the picture changed since it was swept, or since the frame before. None means
    everywhere.
    """

    frame: Frame
    backdrop: Backdrop
    is_sweep: bool
    is_abrupt: bool
    frames_since_sweep: int
    regions: Floats | None


def schedule(frames: Iterable[Frame], interval_s: float) -> Iterator[Scheduled]:
    """Sweeps at intervals, on both sides of a cut or fast pan, and on the first and last frame."""
    held: Scheduled | None = None
    planner = _Planner(interval_s)
    for frame in frames:
        scheduled, is_restless = planner.plan(frame)
        if held is not None:
            yield replace(held, is_sweep=True, regions=None) if is_restless else held
        held = scheduled
    if held is not None:
        yield replace(held, is_sweep=True, regions=None)


class _Planner:
    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._before: tuple[Pixels, Floats] | None = None
        self._as_swept: Pixels = np.empty(0)
        self._swept_s = self._wholly_swept_s = -math.inf
        self._gap = 0

    def plan(self, frame: Frame) -> tuple[Scheduled, bool]:
        """Also tells whether the picture jumped, so that the frame before needs a sweep too."""
        backdrop, width = Backdrop(frame), frame.upright_size[0]
        small = halve(backdrop.grey) if min(backdrop.grey.shape) > 1 else backdrop.grey
        thumbnail = cv2.resize(small, _THUMBNAIL, interpolation=cv2.INTER_LINEAR).astype(np.float32)
        before, self._before = self._before, (small, thumbnail)
        is_abrupt = before is None or _differ_abruptly(before[1], thumbnail)
        pan_xy = np.zeros(2) if before is None else _pan(before[1], thumbnail)
        is_restless = is_abrupt or math.hypot(*pan_xy) > _FAST_PAN
        self._gap = gap = self._gap + 1
        regions = None if before is None else _sudden_regions(before[0], small, pan_xy, width)
        # Where much moves fast, small faces are soon lost, and need finding sooner.
        interval_s = self._interval_s * (_HURRY if regions is None else 1)
        is_due = frame.time_s - self._swept_s >= interval_s - 1e-3 or gap >= MAX_SWEEP_GAP
        is_sweep = is_restless or is_due or math.prod(frame.upright_size) <= _ALWAYS_SWEPT_PIXELS
        if is_sweep:
            regions = self._sweep(backdrop.grey, frame, everywhere=is_restless or not interval_s)
        return Scheduled(frame, backdrop, is_sweep, is_abrupt, gap, regions), is_restless

    def _sweep(self, grey: Pixels, frame: Frame, *, everywhere: bool) -> Floats | None:
        self._swept_s, self._gap = frame.time_s, 0
        if not everywhere and frame.time_s - self._wholly_swept_s < _WHOLE_SWEEP_S:
            marks = changed(self._as_swept, grey)
            regions = regions_around(marks, frame.upright_size[0], REGION_MARGIN_PX)
            if regions is not None:
                # The rest keeps its older look, so that a slow change adds up until it counts.
                cv2.copyTo(grey, cv2.dilate(marks, np.ones((5, 5), np.uint8)), self._as_swept)
                return regions
        self._as_swept, self._wholly_swept_s = grey.copy(), frame.time_s
        return None


def _sudden_regions(before: Pixels, now: Pixels, pan_xy: Floats, full_width: int) -> Floats | None:
    shift = np.column_stack([np.eye(2), pan_xy * now.shape[::-1] / _THUMBNAIL])
    expected = cv2.warpAffine(before, shift, now.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return regions_around(sudden(expected, now), full_width, _GLANCE_MARGIN_PX)


def _differ_abruptly(before: Floats, now: Floats) -> bool:
    change = cv2.resize(now - before, _COARSE, interpolation=cv2.INTER_AREA)
    contrast = cv2.resize(now, _COARSE, interpolation=cv2.INTER_AREA).std() + 1
    return bool(np.abs(change).mean() > _ABRUPT_CHANGE * contrast)


def _pan(before: Floats, now: Floats) -> Floats:
    # Edges alone are compared, as a smooth sky would say that nothing moves.
    shift, strength = cv2.phaseCorrelate(cv2.Laplacian(before, -1), cv2.Laplacian(now, -1))
    return np.array(shift if strength > 0 else (0, 0))
