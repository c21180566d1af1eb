"""Joins detections into tracks. It adds covers, and never removes a detection."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats
from passerby.agent.consent.lists import Listed
from passerby.agent.faces import CERTAIN_FACE, Faces
from passerby.agent.roles.pose import head_pose
from passerby.agent.roles.standing import RoleRule, Sighting, Standing
from passerby.agent.track.motion import Backdrop

# How long a cover outlives its last detection. It always lasts until a sweep has missed it.
_HOLD_CERTAIN_S, _HOLD_DOUBTFUL_S = 0.8, 0.3
_SUBJECT_UNSEEN_S = 0.35
_SAME_FACE_OVERLAP, _CROSSING_SHARE = 0.25, 0.25

_numbers = itertools.count()


@dataclass(frozen=True)
class Observation:
    """What one frame shows, in upright coordinates. Only sweeps judge roles."""

    time_s: float
    faces: Faces
    backdrop: Backdrop
    is_sweep: bool
    is_abrupt: bool
    subject_probabilities: Floats | None = None
    listed: Listed | None = None


@dataclass
class Track:
    standing: Standing
    seen_s: float
    score: float = 0.0
    number: int = field(default_factory=lambda: next(_numbers))


class Tracker:
    """`faces` holds where each of `tracks` is; the current frame's detections come first."""

    def __init__(self, rule: RoleRule) -> None:
        self._rule = rule
        self._backdrop: Backdrop | None = None
        self.tracks: list[Track] = []
        self.faces = Faces.join([])

    def update(self, seen: Observation) -> None:
        self._carry_to(seen)
        found = seen.faces
        pairs = boxes.match(found.boxes_xyxy, self.faces.boxes_xyxy, _SAME_FACE_OVERLAP)
        detected = [
            self.tracks[pairs[face]] if face in pairs else Track(Standing(self._rule), seen.time_s)
            for face in range(len(found))
        ]
        for track, score in zip(detected, found.scores, strict=True):
            track.seen_s, track.score = seen.time_s, max(track.score, float(score))
        # A stale track that a detection now covers would only double that cover.
        shared = boxes.intersections(self.faces.boxes_xyxy, found.boxes_xyxy).max(axis=1, initial=0)
        is_replaced = shared > 0.7 * boxes.areas(self.faces.boxes_xyxy)
        missed = [
            index
            for index in sorted(set(range(len(self.tracks))) - set(pairs.values()))
            if not is_replaced[index] and not _has_expired(self.tracks[index], seen)
        ]
        self.tracks = detected + [self.tracks[index] for index in missed]
        self.faces = Faces.join([found, self.faces[missed]])
        self._update_standings(seen)

    def _carry_to(self, seen: Observation) -> None:
        before, self._backdrop = self._backdrop, seen.backdrop
        if before is None:
            return
        carried = before.carry(self.faces, seen.backdrop)
        # After a cut, someone else may stand where a subject stood.
        checked = np.flatnonzero([seen.is_abrupt or t.standing.is_subject for t in self.tracks])
        changed = checked[~before.still_shows(self.faces[checked], seen.backdrop, carried[checked])]
        for index in changed:
            self.tracks[index].standing.revoke("the picture changed")
        kept = np.delete(np.arange(len(self.tracks)), changed if seen.is_abrupt else [])
        self.tracks, self.faces = [self.tracks[index] for index in kept], carried[kept]

    def _update_standings(self, seen: Observation) -> None:
        if seen.subject_probabilities is not None:
            found = seen.faces
            centres, sizes = boxes.centres(found.boxes_xyxy), boxes.sizes(found.boxes_xyxy)
            yaws = head_pose(found.landmarks_xy)[:, 0]
            for face, chance in enumerate(seen.subject_probabilities):
                sighting = Sighting(seen.time_s, chance, centres[face], sizes[face], yaws[face])
                standing = self.tracks[face].standing
                if seen.listed is not None:
                    standing.recognise(
                        seen.time_s, seen.listed.consents[face], seen.listed.objects[face]
                    )
                standing.observe(sighting)
        is_person = np.array([track.score >= CERTAIN_FACE for track in self.tracks], bool)
        boxes_xyxy, areas = self.faces.boxes_xyxy, boxes.areas(self.faces.boxes_xyxy)
        overlap = boxes.intersections(boxes_xyxy, boxes_xyxy) / np.minimum(areas, areas[:, None])
        overlap *= is_person
        np.fill_diagonal(overlap, 0)
        for track, nearest in zip(self.tracks, overlap.max(axis=1, initial=0), strict=True):
            if nearest > _CROSSING_SHARE:
                track.standing.revoke("crossed another person")
            elif seen.is_sweep and seen.time_s - track.seen_s > _SUBJECT_UNSEEN_S:
                track.standing.revoke("not seen clearly")


def _has_expired(track: Track, seen: Observation) -> bool:
    hold_s = _HOLD_CERTAIN_S if track.score >= CERTAIN_FACE else _HOLD_DOUBTFUL_S
    return seen.is_sweep and seen.time_s - track.seen_s > hold_s
