"""Holds frames back for a moment, so that a late detection can cover the earlier ones."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from passerby.agent import boxes
from passerby.agent.faces import Faces
from passerby.agent.roles.decisions import Decisions
from passerby.agent.roles.standing import RoleRule
from passerby.agent.source.frame import Frame
from passerby.agent.track.schedule import MAX_SWEEP_GAP
from passerby.agent.track.tracker import Observation, Tracker

_DELAY_S = 0.3
_ALREADY_COVERED_OVERLAP = 0.55

OnTracked = Callable[[Frame, Decisions, int], None]
"""Gets each frame before its delay, and how many of its faces, the first, were just detected."""


@dataclass
class _Held:
    frame: Frame
    seen: Observation
    decisions: Decisions

    @property
    def detected(self) -> set[int]:
        return set(self.decisions.people[: len(self.seen.faces)])

    def add_covers(self, faces: Faces, people: list[int]) -> None:
        old = self.decisions
        overlap = boxes.overlaps(faces.boxes_xyxy, old.faces.boxes_xyxy).max(axis=1, initial=0)
        subjects = {person for person, kept in zip(old.people, old.is_subject, strict=True) if kept}
        new = [
            index
            for index, person in enumerate(people)
            if overlap[index] < _ALREADY_COVERED_OVERLAP and person not in subjects
        ]
        self.decisions = Decisions(
            Faces.join([old.faces, faces[new]]),
            np.concatenate([old.is_subject, np.zeros(len(new), bool)]),
            old.reasons + ["found in a later frame"] * len(new),
            old.people + [people[index] for index in new],
        )


def track_with_delay(
    observed: Iterable[tuple[Frame, Observation]], rule: RoleRule, on_tracked: OnTracked
) -> Iterator[tuple[Frame, Decisions]]:
    """A frame is released only when it, or a later one, has been swept."""
    tracker = Tracker(rule)
    held: deque[_Held] = deque()
    swept_s = -np.inf
    for frame, seen in observed:
        tracker.update(seen)
        held.append(_Held(frame, seen, _decisions(tracker)))
        on_tracked(frame, held[-1].decisions, len(seen.faces))
        _cover_earlier_frames(held)
        swept_s = seen.time_s if seen.is_sweep else swept_s
        while held[0].seen.time_s <= swept_s and (
            seen.time_s - held[0].seen.time_s > _DELAY_S or len(held) > MAX_SWEEP_GAP
        ):
            oldest = held.popleft()
            yield oldest.frame, oldest.decisions
    for remaining in held:
        yield remaining.frame, remaining.decisions


def _decisions(tracker: Tracker) -> Decisions:
    tracks, faces = tracker.tracks, tracker.faces
    return Decisions(
        Faces(faces.boxes_xyxy, np.array([track.score for track in tracks]), faces.landmarks_xy),
        np.array([track.standing.is_subject for track in tracks], bool),
        [track.standing.reason for track in tracks],
        [track.number for track in tracks],
    )


def _cover_earlier_frames(held: deque[_Held]) -> None:
    """Follows the newest frame's detections back until each one's previous detection, or a cut."""
    later = held[-1]
    faces, people = later.seen.faces, later.decisions.people[: len(later.seen.faces)]
    for earlier in list(held)[-2::-1]:
        detected = earlier.detected
        missed = [index for index, person in enumerate(people) if person not in detected]
        if not missed:
            return
        faces, people = faces[missed], [people[index] for index in missed]
        here, there = later.seen.backdrop, earlier.seen.backdrop
        carried = here.carry(faces, there)
        if later.seen.is_abrupt:
            same = here.still_shows(faces, there, carried)
            carried, people = carried[same], [people[index] for index in np.flatnonzero(same)]
        earlier.add_covers(carried, people)
        faces, later = carried, earlier
