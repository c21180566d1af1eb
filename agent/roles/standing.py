"""How a person in a video earns the role of subject over time, and loses it."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from passerby.agent.arrays import Floats
from passerby.agent.roles.decisions import ON_HIDE_LIST, ON_KEEP_LIST

_SMOOTHING_S, _CONSENT_HOLD_S = 0.3, 0.5
# A subject keeps the role a little below the threshold, so that covers do not flicker.
_MARGIN = 0.1
# Limits over the dwell time for gaining the role. They are twice as wide for keeping it.
_MAX_DRIFT_SIZES, _MAX_GROWTH, _MAX_YAW_DEG = 0.18, 0.07, 30.0


@dataclass(frozen=True)
class RoleRule:
    """A subject must stay put and face the camera for `dwell_s`. `leeway` widens the limits."""

    threshold: float
    dwell_s: float
    leeway: float


@dataclass(frozen=True)
class Sighting:
    time_s: float
    subject_probability: float
    centre_xy: Floats
    size: float
    yaw_deg: float


class Standing:
    def __init__(self, rule: RoleRule) -> None:
        self._rule = rule
        self._recent: deque[Sighting] = deque()
        self._probability = 0.0
        self._has_objected, self._consented_s = False, -math.inf
        self.is_subject = False
        self.reason = "just appeared"

    def revoke(self, reason: str) -> None:
        """The role has to be earned again from nothing."""
        self._recent.clear()
        self.is_subject, self.reason, self._consented_s = False, reason, -math.inf

    def recognise(self, time_s: float, consents: bool, objects: bool) -> None:
        """One match with the hide list holds for good; one with the keep list, for a moment."""
        self._has_objected |= objects
        self._consented_s = time_s if consents else self._consented_s

    def observe(self, sighting: Sighting) -> None:
        if self._has_objected:
            self.revoke(ON_HIDE_LIST)
        elif sighting.time_s - self._consented_s <= _CONSENT_HOLD_S:
            self.is_subject, self.reason = True, ON_KEEP_LIST
        else:
            self.is_subject &= self.reason != ON_KEEP_LIST
            self._weigh(sighting)

    def _weigh(self, sighting: Sighting) -> None:
        recent, rule = self._recent, self._rule
        elapsed_s = sighting.time_s - recent[-1].time_s if recent else math.inf
        weight = 1 - math.exp(-elapsed_s / _SMOOTHING_S)
        self._probability += weight * (sighting.subject_probability - self._probability)
        if not self._probability >= rule.threshold - _MARGIN * self.is_subject:
            self.revoke("not placed like a subject")
            return
        recent.append(sighting)
        while len(recent) > 3 and sighting.time_s - recent[1].time_s >= rule.dwell_s:
            recent.popleft()
        if len(recent) < 3 or sighting.time_s - recent[0].time_s < rule.dwell_s:
            return
        objection = self._objection_to_pose()
        self.is_subject = objection is None
        self.reason = objection or "stays put and faces the camera"

    def _objection_to_pose(self) -> str | None:
        slack = self._rule.leeway * (2 if self.is_subject else 1)
        times_s = np.array([sighting.time_s for sighting in self._recent])
        sizes = np.array([sighting.size for sighting in self._recent])
        centres = np.array([sighting.centre_xy for sighting in self._recent])
        # Someone who walks straight at the camera stays in place, but grows.
        growth = np.polyfit(times_s - times_s[0], np.log(sizes), 1)[0] * np.ptp(times_s)
        drift = np.linalg.norm(np.ptp(centres, axis=0)) / sizes.mean()
        if drift > slack * _MAX_DRIFT_SIZES or abs(growth) > slack * _MAX_GROWTH:
            return "moving"
        if np.mean([abs(sighting.yaw_deg) for sighting in self._recent]) > slack * _MAX_YAW_DEG:
            return "looking away"
        return None
