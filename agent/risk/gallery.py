"""A camera's short memory of what people wore, to tell whether a covered one could be linked.

It holds no pixels, lives in memory only, and is bounded in both size and age.
"""

import threading
import time
from dataclasses import dataclass

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats
from passerby.agent.faces import Faces
from passerby.agent.risk.cues import MIN_FACE_PX, CameraCues
from passerby.agent.risk.linking import HIGH, Appearances, Level, level_of, link, match
from passerby.agent.roles.decisions import Decisions
from passerby.agent.source.frame import Frame

MAX_PEOPLE = 512
# These bound the cost: so many looks at a person, so far apart, and so many people in one round.
_LOOKS, _LOOK_GAP_S, _ROUND_GAP_S, _PEOPLE_IN_ROUND = 3, 0.7, 0.2, 4
# Someone who stays is looked at again at this share of the gallery's age, before being forgotten.
_RENEWAL = 0.5
_SURE_FACE = 0.9
# A lost track lingers this long, while its person may already have a new one.
_LINGER_S = 0.9


@dataclass(frozen=True)
class Risk:
    """The worst among the people who were covered. `linkability` is None if there were none."""

    linkability: float | None = None
    level: Level = "low"


@dataclass
class _Person:
    """Times are on the gallery's own clock, except `stored_s`, which is the machine's."""

    first_s: float
    last_s: float
    stripes: Floats
    stored_s: float
    looked_s: float = 0
    looks: int = 0
    was_uncovered: bool = False
    to_uncovered: float = 0
    to_anyone: float = 0


class Gallery:
    def __init__(self, cues: CameraCues, max_age_s: float) -> None:
        self._cues, self._max_age_s = cues, max_age_s
        self._people: dict[int, _Person] = {}
        self._lock = threading.Lock()
        self._now_s = self._frame_s = 0.0
        self._round_s = -np.inf
        self._covered: dict[int, _Person] = {}

    def __len__(self) -> int:
        return len(self._people)

    def watch(self, frame: Frame, decisions: Decisions, detected: int) -> None:
        """Takes each frame before it is painted. Only the first `detected` faces are looked at."""
        # A camera's clock starts again when it reconnects.
        step_s = frame.time_s - self._frame_s
        self._now_s, self._frame_s = self._now_s + (step_s if step_s > 0 else 1), frame.time_s
        with self._lock:
            if self._now_s - self._round_s >= _ROUND_GAP_S - 1e-3:
                self._look(frame, decisions.faces[:detected], decisions.people)
            for number, is_subject in zip(decisions.people, decisions.is_subject, strict=True):
                if person := self._people.get(number):
                    person.last_s = self._now_s
                    person.was_uncovered |= bool(is_subject)
                    if not person.was_uncovered:
                        self._covered[number] = person

    def at_risk(self, numbers: list[int]) -> frozenset[int]:
        """Those of these people who were never uncovered, but probably appear so elsewhere."""
        with self._lock:
            known = [(number, self._people[number]) for number in numbers if number in self._people]
        return frozenset(
            n for n, person in known if person.to_uncovered >= HIGH and not person.was_uncovered
        )

    def close_interval(self) -> Risk:
        with self._lock:
            # Someone may have been left uncovered since these were last looked at.
            if self._covered:
                self._link(list(self._covered))
            people = [person for person in self._covered.values() if not person.was_uncovered]
            self._covered = {}
            self._forget()
        if not people:
            return Risk()
        to_uncovered = max(person.to_uncovered for person in people)
        worst = max(to_uncovered, *(person.to_anyone for person in people))
        # A link between two covered appearances lets someone be followed, but shows no face.
        level = level_of(max(to_uncovered, min(worst, HIGH - 1e-6)))
        return Risk(round(worst, 3), level)

    def _forget(self) -> None:
        oldest_s = time.monotonic() - self._max_age_s
        fresh = [item for item in self._people.items() if item[1].stored_s > oldest_s]
        # An uncovered appearance is what a link needs, so the covered ones make room first.
        fresh.sort(key=lambda item: (item[1].was_uncovered, item[1].last_s))
        self._people = dict(fresh[-MAX_PEOPLE:])
        self._covered = {n: person for n, person in self._covered.items() if n in self._people}

    def _look(self, frame: Frame, faces: Faces, numbers: list[int]) -> None:
        is_fit = (faces.scores >= _SURE_FACE) & (boxes.sizes(faces.boxes_xyxy) >= MIN_FACE_PX)
        due = [face for face in np.flatnonzero(is_fit) if self._is_due(numbers[face])]
        due = sorted(due, key=lambda face: numbers[face] in self._people)[:_PEOPLE_IN_ROUND]
        if not due:
            return
        self._round_s = now_s = self._now_s
        self._forget()
        seen = self._cues.describe(frame.half_size_bgr(), faces.boxes_xyxy[due] / 2)
        for face, stripes in zip(due, seen, strict=True):
            person = self._people.setdefault(numbers[face], _Person(now_s, now_s, 0 * stripes, 0))
            # A renewed memory starts afresh, so that nothing outlives its age.
            person.stripes = stripes + person.stripes * (person.looks < _LOOKS)
            person.looks, person.looked_s = person.looks + 1, now_s
            person.stored_s = time.monotonic()
        for number in set(numbers) & self._people.keys():
            self._people[number].last_s = now_s
        self._link([numbers[face] for face in due])

    def _is_due(self, number: int) -> bool:
        if (person := self._people.get(number)) is None:
            return True
        if person.looks < _LOOKS:
            return self._now_s - person.looked_s >= _LOOK_GAP_S
        return time.monotonic() - person.stored_s > _RENEWAL * self._max_age_s

    def _link(self, numbers: list[int]) -> None:
        people = list(self._people.values())
        stripes = np.stack([person.stripes for person in people])
        everyone = Appearances.of(
            stripes / np.linalg.norm(stripes, axis=2, keepdims=True).clip(1e-6),
            np.array([self._span(person) for person in people]),
        )
        is_uncovered = np.array([person.was_uncovered for person in people])
        rows = np.flatnonzero(np.isin(list(self._people), numbers) & ~is_uncovered)
        anyone = match(everyone[rows], everyone)
        alike = np.setdiff1d(anyone.best[~is_uncovered[anyone.best]], rows)
        linked = link(everyone[np.concatenate([rows, alike])], everyone[is_uncovered])
        for row, to_anyone, to_uncovered in zip(
            rows, anyone.probabilities, linked.probabilities, strict=False
        ):
            # What has been recorded stays linkable, whatever a later look shows.
            people[row].to_anyone = max(people[row].to_anyone, float(to_anyone))
            people[row].to_uncovered = max(people[row].to_uncovered, float(to_uncovered))

    def _span(self, person: _Person) -> tuple[float, float]:
        end_s = self._now_s + 1 if person.last_s == self._now_s else person.last_s - _LINGER_S
        return person.first_s, max(end_s, person.first_s + 1e-3)
