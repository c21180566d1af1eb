"""Finds every head of a picture, covered or not, and whatever else has been manipulated."""

from dataclasses import dataclass

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Pixels
from passerby.agent.cover.head import Ovals
from passerby.agent.detect.proposals import propose
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.faces import CERTAIN_FACE, Faces
from passerby.agent.inference.store import ModelStore
from passerby.agent.threads import map_on_all_cores
from passerby.host.audit.inspector import (
    FULL_CHANNEL,
    HEAD_CHANNEL,
    MANIPULATED_CHANNEL,
    Cover,
    Inspections,
    inspect,
)

_PROPOSAL_SCORE, _MIN_SIZE_PX = 0.35, 9
# Calling a clear face covered would hide a leak, so that needs more than even odds.
_ON_A_FACE, _ON_A_HEAD, _ELSEWHERE = 1.0, 5.5, 6.0
# Whoever covered one head beyond doubt has probably covered more.
_BEYOND_DOUBT, _BESIDE_ANOTHER = 7.0, 2.0
_HEAD_LOGITS = (-1.0, 1.0)
# Mean Laplacian in grey levels, at eight pixels to a face.
_FEATURELESS = 2.0
_SAME_HEAD_OVERLAP, _PIECE_SHARE = 0.35, 0.7


@dataclass(frozen=True)
class Heads:
    """`covers` has an entry for each head. `other_regions` are manipulated, and are no heads."""

    faces: Faces
    covers: list[Cover | None]
    is_detected: Flags
    other_regions: Faces

    @property
    def is_clear(self) -> Flags:
        return np.array([cover is None for cover in self.covers], bool)

    @property
    def shows_face(self) -> Flags:
        """Wholly or in part."""
        return np.array([cover is None or cover.level == "partial" for cover in self.covers], bool)


class CoverFinder:
    def __init__(self, models: ModelStore) -> None:
        self._finder, self._inspector = models.load("finder"), models.load("inspector")

    def find(self, image_bgr: Pixels, detected: Faces) -> Heads:
        pyramid = Pyramid(image_bgr)
        faces = detected[detected.scores >= CERTAIN_FACE]
        found = Faces.join([faces, self._covered_regions(pyramid, faces)])
        seen = inspect(self._inspector, pyramid, found.boxes_xyxy)
        is_detected = np.arange(len(found)) < len(faces)
        is_full = seen.logits[:, FULL_CHANNEL] > 0
        # Under a partial cover, the rest of the head must be plain to see.
        is_head = is_detected | (seen.logits[:, HEAD_CHANNEL] > np.where(is_full, *_HEAD_LOGITS))
        is_changed = _is_changed(seen, is_detected, is_head)
        has_body = is_changed & is_head & seen.covers("body")
        # What seems a partial cover on the rim of a full one is that rim.
        rims = boxes.intersections(found.boxes_xyxy, found.boxes_xyxy[is_changed & is_full])
        is_piece = _on_covered_bodies(pyramid, found, has_body) | (rims.any(axis=1) & ~is_full)
        is_changed &= is_detected | ~is_piece
        heads = np.flatnonzero(is_detected | (is_head & is_changed)).tolist()
        covers = [seen.cover(number) if is_changed[number] else None for number in heads]
        return Heads(found[heads], covers, is_detected[heads], found[is_changed & ~is_head])

    def _covered_regions(self, pyramid: Pyramid, faces: Faces) -> Faces:
        """Those that the face detector did not find, placed as exactly as one look allows."""
        proposed = propose(self._finder, pyramid, _PROPOSAL_SCORE, mapper=map_on_all_cores)
        proposed = _apart_from(proposed[boxes.sizes(proposed.boxes_xyxy) >= _MIN_SIZE_PX], faces)
        seen = inspect(self._inspector, pyramid, proposed.boxes_xyxy)
        changed, head = 1 / (1 + np.exp(-seen.logits[:, [MANIPULATED_CHANNEL, HEAD_CHANNEL]].T))
        landmarks_xy = Faces.frontal(seen.boxes_xyxy).landmarks_xy
        regions = Faces(seen.boxes_xyxy, proposed.scores * changed * (1 + head), landmarks_xy)
        regions = _apart_from(regions[changed > 0.5].distinct(_SAME_HEAD_OVERLAP), faces)
        return Faces.frontal(_without_pieces(regions).boxes_xyxy)


def _is_changed(seen: Inspections, is_detected: Flags, is_head: Flags) -> Flags:
    logits = seen.logits[:, MANIPULATED_CHANNEL]
    on_a_head = _BESIDE_ANOTHER if (logits[is_head] > _BEYOND_DOUBT).any() else _ON_A_HEAD
    return logits > np.select([is_detected, is_head], [_ON_A_FACE, on_a_head], _ELSEWHERE)


def _on_covered_bodies(pyramid: Pyramid, regions: Faces, has_body: Flags) -> Flags:
    """Any patch of a whole-body cover looks like a covered head. The topmost one is the head."""
    bodies, centres = Ovals.of_bodies(regions).bounds(1.1), boxes.centres(regions.boxes_xyxy)
    is_patch = np.zeros(len(regions), bool)
    for head in sorted(np.flatnonzero(has_body), key=lambda number: centres[number, 1]):
        # In a group, the neighbours' covers look like a covered body, but have edges between them.
        size = boxes.sizes(regions.boxes_xyxy[[head]])
        [torso] = pyramid.crops(centres[[head]] + size * (0, 3), 3 * size, 0, 24)
        if not is_patch[head] and np.abs(cv2.Laplacian(torso, cv2.CV_16S)).mean() < _FEATURELESS:
            is_inside = ((centres > bodies[head, :2]) & (centres < bodies[head, 2:])).all(axis=1)
            is_patch |= is_inside & (centres[:, 1] > regions.boxes_xyxy[head, 3])
    return is_patch


def _apart_from(regions: Faces, faces: Faces) -> Faces:
    overlap = boxes.overlaps(regions.boxes_xyxy, faces.boxes_xyxy).max(axis=1, initial=0)
    inside = boxes.intersections(regions.boxes_xyxy, faces.boxes_xyxy).max(axis=1, initial=0)
    return regions[
        (overlap < _SAME_HEAD_OVERLAP) & (inside < _PIECE_SHARE * boxes.areas(regions.boxes_xyxy))
    ]


def _without_pieces(regions: Faces) -> Faces:
    """Of a cover and a box that is centred within it, the one with the better score stays."""
    centres = boxes.centres(regions.boxes_xyxy)
    apart = np.abs(centres - centres[:, None])
    holds = (apart < boxes.extents(regions.boxes_xyxy) / 2).all(axis=2)
    is_beaten = (holds | holds.T) & (regions.scores > regions.scores[:, None])
    return regions[np.flatnonzero(~is_beaten.any(axis=1))]
