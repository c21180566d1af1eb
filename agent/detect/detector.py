"""Finds faces: cheap proposals at a low threshold, then a verifier on each."""

import math

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Indices
from passerby.agent.detect.proposals import propose
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.detect.verifier import verify
from passerby.agent.faces import Faces
from passerby.agent.inference.runtime import Network

_SWEEP_SCORE, _GLANCE_SCORE, _PROBE_SCORE = 0.09, 0.3, 0.5
# Turned faces are first looked for in a level of at most this many pixels.
_PROBE_PIXELS = 80_000
_SURE = 0.9
_MAX_OVERLAP, _MAX_SHARED = 0.35, 0.5

# Log-odds of a face: the verifier's and the proposal's, and the company of like-sized faces.
_VERIFIER_WEIGHT, _PROPOSAL_WEIGHT, _COMPANY_WEIGHT, _BIAS = 0.8, 0.6, 0.5, -0.6
# The threshold applies at this size. A larger cover spoils more, so needs more, up to even odds.
_THRESHOLD_SIZE_PX, _THRESHOLD_SLOPE = 16, 1.2


class FaceDetector:
    def __init__(self, detector: Network, verifier: Network, threshold: float) -> None:
        self._detector, self._verifier = detector, verifier
        self._threshold_logit = math.log(threshold / (1 - threshold))

    def sweep(self, pyramid: Pyramid) -> Faces:
        """Faces from 12 pixels to the whole picture, at any quarter turn.

        Another turn is searched in full only when a cheap look suggests that the picture lies so.
        """
        upright, turns = self._search(pyramid, _SWEEP_SCORE)
        found = [upright]
        votes = np.bincount(turns[upright.scores > _SURE], minlength=4)
        for turn in (1, 2, 3):
            turned, turns = self._search(
                pyramid, _PROBE_SCORE, pyramid.level_within(_PROBE_PIXELS), turn
            )
            if votes[turn] + (turned.scores[turns == turn] > _SURE).sum() > votes[0] / 2:
                turned, turns = self._search(pyramid, _SWEEP_SCORE, 0, turn)
                found.append(turned)
            else:
                found.append(turned[(turns == turn) & (turned.scores > _SURE)])
        return _without_echoes(Faces.join(found))

    def glance(self, pyramid: Pyramid) -> Faces:
        """The plainly visible upright faces."""
        return _without_echoes(self._search(pyramid, _GLANCE_SCORE)[0])

    def _search(
        self, pyramid: Pyramid, min_score: float, first_level: int = 0, turn: int = 0
    ) -> tuple[Faces, Indices]:
        """The faces, and the quarter turns that set each upright."""
        proposals = propose(self._detector, pyramid, min_score, first_level, turn)
        verdicts = verify(self._verifier, pyramid, proposals.boxes_xyxy, turn)
        sizes, scores = boxes.sizes(proposals.boxes_xyxy), proposals.scores.clip(max=0.99)
        logits = _VERIFIER_WEIGHT * verdicts.logits + _PROPOSAL_WEIGHT * np.log(
            scores / (1 - scores)
        )
        logits += _COMPANY_WEIGHT * _company(sizes, logits > 1) + _BIAS
        growth = _THRESHOLD_SLOPE * np.log(sizes / _THRESHOLD_SIZE_PX).clip(0)
        accepted = logits > np.minimum(self._threshold_logit + growth, 0)
        refined = (proposals.boxes_xyxy + verdicts.boxes_xyxy) / 2
        # The detector's landmarks mean nothing on a face that was not upright for it.
        guessed = Faces.frontal(refined, verdicts.turns).landmarks_xy
        landmarks = np.where(
            (verdicts.turns == turn)[:, None, None], proposals.landmarks_xy, guessed
        )
        faces = Faces(refined, 1 / (1 + np.exp(-logits.clip(-30))), landmarks)
        return faces[accepted], verdicts.turns[accepted]


def _company(sizes: Floats, is_sure: Flags) -> Floats:
    ordered = np.sort(sizes[is_sure])
    alike = np.searchsorted(ordered, sizes * 1.6) - np.searchsorted(ordered, sizes / 1.6)
    return np.log1p(np.minimum(alike - is_sure, 30), dtype=np.float32)


def _without_echoes(faces: Faces) -> Faces:
    """Drops second boxes on one face, and unsure boxes on a part of a sure face or around it."""
    faces = faces.distinct(_MAX_OVERLAP)
    sure, unsure = faces[faces.scores > _SURE], faces[faces.scores <= _SURE]
    kept = [sure]
    for start in range(0, len(unsure), 256):
        part = unsure[start : start + 256]
        shared = boxes.intersections(part.boxes_xyxy, sure.boxes_xyxy)
        own, other = boxes.areas(part.boxes_xyxy)[:, None], boxes.areas(sure.boxes_xyxy)
        # A far smaller face may be a picture on a shirt or a false find, and displaces nothing.
        is_echo = (shared > _MAX_SHARED * np.minimum(own, other)) & (own < 8 * other)
        kept.append(part[np.flatnonzero(~is_echo.any(axis=1))])
    return Faces.join(kept)
