"""Weighs what the networks say about a proposal, against what a wrong cover would spoil."""

import math

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats
from passerby.agent.faces import Faces

SURE = 0.9
_TRUSTED_PROPOSAL = 0.8
_REFERENCE_SIZE_PX = 16
# Unsure boxes are often off the mark, so more of them stay.
_MAX_SURE_OVERLAP, _MAX_UNSURE_OVERLAP = 0.35, 0.5
_PIECE_SHARE, _NEAR_SHARE = 0.7, 0.5
_FACES_AT_ONCE = 256
# Smaller faces are many, and a wrong cover on one spoils little.
_MIN_REFEREED_PX = 16
_HOPELESS_SHORTFALL, _SETTLED_LOGIT = 2, 2


def face_logits(verified: Floats, proposal_scores: Floats, sizes_px: Floats) -> Floats:
    """Log-odds of a face, by a logistic regression on WIDER FACE's tuning split.

    Company counts for less than was fitted, as crowds would otherwise decide for lone faces.
    """
    scores = proposal_scores.clip(max=0.99)
    proposed = np.log(scores / (1 - scores))
    logits: Floats = 0.73 * verified + 0.58 * proposed + 1.13 * (proposed - 0.5).clip(0) - 2.1
    logits += 0.19 * _largeness(sizes_px).clip(max=2) + 0.85 * _company(
        sizes_px, verified + proposed > 1
    )
    return _trusting(logits, scores)


def is_undecided(logits: Floats, needed: Floats, sizes_px: Floats) -> Flags:
    """The proposals that are worth the referee's time."""
    is_open = (logits > needed - _HOPELESS_SHORTFALL) & (logits < _SETTLED_LOGIT)
    return np.asarray(is_open & (sizes_px >= _MIN_REFEREED_PX))


def refereed_logits(
    logits: Floats, opinions: Floats, proposal_scores: Floats, sizes_px: Floats
) -> Floats:
    """`face_logits` with the referee's opinions, by a second regression on the tuning split."""
    largeness, opinions = _largeness(sizes_px).clip(max=2), opinions.clip(-6, 3)
    weighed = 0.45 * logits + (1.15 + 0.13 * largeness) * opinions - 0.12 * largeness + 1.2
    return _trusting(weighed, proposal_scores)


def needed_logits(threshold: float, sizes_px: Floats, frames: int, *, is_refereed: bool) -> Floats:
    """`threshold` is the probability that the smallest faces need.

    A larger cover spoils more and so needs more, up to even odds. A frame that stands for
    several needs less, as searching each of them would have given a face several chances.
    The referee prevents so many mistakes that less is needed after it, above all of large faces.
    """
    smallest = math.log(threshold / (1 - threshold)) - 0.7 * math.log(frames)
    allowance, slope = (0.35, 0.9) if is_refereed else (0, 1.2)
    return np.asarray(np.minimum(smallest - allowance + slope * _largeness(sizes_px), 0))


def without_echoes(faces: Faces) -> Faces:
    """Drops second boxes on one face, boxes on a part of a sure face, and unsure ones around it."""
    sure = faces[faces.scores > SURE].distinct(_MAX_SURE_OVERLAP)
    faces = Faces.join([sure, faces[faces.scores <= SURE].distinct(_MAX_UNSURE_OVERLAP)])
    kept = []
    for start in range(0, len(faces), _FACES_AT_ONCE):
        part = faces[start : start + _FACES_AT_ONCE]
        own, other = boxes.areas(part.boxes_xyxy)[:, None], boxes.areas(sure.boxes_xyxy)
        shared = boxes.intersections(part.boxes_xyxy, sure.boxes_xyxy) / np.minimum(own, other)
        is_piece = (shared > _PIECE_SHARE) & (own < other)
        # A far smaller face may be a picture on a shirt or a false find, and displaces nothing.
        is_near = (shared > _NEAR_SHARE) & (own < 8 * other)
        is_echo = np.where(part.scores[:, None] > SURE, is_piece, is_near)
        kept.append(part[np.flatnonzero(~is_echo.any(axis=1))])
    return Faces.join(kept)


def _trusting(logits: Floats, proposal_scores: Floats) -> Floats:
    """The detector has seen forty times as many photos as the others, which cannot overrule it."""
    return np.where(proposal_scores > _TRUSTED_PROPOSAL, np.maximum(logits, 0.1), logits)


def _largeness(sizes_px: Floats) -> Floats:
    return np.asarray(np.log(sizes_px / _REFERENCE_SIZE_PX).clip(0))


def _company(sizes_px: Floats, is_sure: Flags) -> Floats:
    """Grows with the number of other sure faces of about the same size."""
    ordered = np.sort(sizes_px[is_sure])
    alike = np.searchsorted(ordered, sizes_px * 1.6) - np.searchsorted(ordered, sizes_px / 1.6)
    return np.asarray(np.log1p(np.minimum(alike - is_sure, 30), dtype=np.float32))
