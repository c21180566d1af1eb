"""Niu et al.'s coding scheme (table 6), what a coder stores, and how far coders agree."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal, get_args

import numpy as np

from passerby.agent import boxes
from passerby.agent.records.pictures import Box, Stored
from passerby.host.audit.statistics import kappa

Presence = Literal["face", "no face"]
Manipulation = Literal["manipulated", "not manipulated"]
Intention = Literal["privacy", "humour", "beauty", "information", "unknown"]
Part = Literal["whole body", "whole face", "eye", "nose", "mouth", "ear", "others"]
Method = Literal["blur", "pixel", "mask", "distort"]
_SAME_REGION_OVERLAP = 0.3

SCHEME: list[dict[str, Any]] = [
    {"key": key, "title": title, "answers": get_args(answers), "many": many}
    for key, title, answers, many in (
        ("face", "Is there a face, or was there one?", Presence, False),
        ("manipulation", "Is it changed, so as to be harder to know?", Manipulation, False),
        ("intention", "Why?", Intention, True),
        ("parts", "Which parts?", Part, True),
        ("method", "How?", Method, True),
    )
]


class Codes(Stored):
    face: Presence | None = None
    manipulation: Manipulation | None = None
    intention: tuple[Intention, ...] = ()
    parts: tuple[Part, ...] = ()
    method: tuple[Method, ...] = ()


class CodedRegion(Stored):
    """An added region is a face that the audit missed: the paper's type 4."""

    box_xyxy: Box
    codes: Codes = Codes()
    is_added: bool = False


class CodedPhoto(Stored):
    version: Literal[1] = 1
    coder: str
    photo: str
    regions: list[CodedRegion]


def pairs_of(first: list[CodedRegion], second: list[CodedRegion]) -> dict[int, int]:
    corners = (
        np.array([r.box_xyxy for r in regions]).reshape(-1, 4) for regions in (first, second)
    )
    return boxes.match(next(corners), next(corners), _SAME_REGION_OVERLAP)


def agreement(coded: Iterable[CodedPhoto]) -> dict[str, Any] | None:
    """Kappa for each question, on the regions for which every coder answered it."""
    by_photo: dict[str, list[CodedPhoto]] = {}
    for photo in sorted(coded, key=lambda photo: photo.coder):
        by_photo.setdefault(photo.photo, []).append(photo)
    coders = sorted({photo.coder for photos in by_photo.values() for photo in photos})
    if len(coders) < 2:
        return None
    rows = [
        row
        for photos in by_photo.values()
        if len(photos) == len(coders)
        for row in _aligned(photos)
    ]
    questions = {}
    for key in Codes.model_fields:
        answered = [
            answers for row in rows if all(answers := [_answer(codes, key) for codes in row])
        ]
        questions[key] = {"kappa": kappa(answered), "regions": len(answered)}
    return {
        "statistic": "Cohen" if len(coders) == 2 else "Fleiss",
        "coders": coders,
        "questions": questions,
    }


def _aligned(photos: list[CodedPhoto]) -> list[list[Codes]]:
    """A row for each region. A coder who did not add a face that another did saw none there."""
    regions: list[CodedRegion] = []
    for photo in photos:
        known = pairs_of(photo.regions, regions)
        regions += [region for number, region in enumerate(photo.regions) if number not in known]
    rows = [
        [Codes(face="no face" if region.is_added else None)] * len(photos) for region in regions
    ]
    for coder, photo in enumerate(photos):
        for own, shared in pairs_of(photo.regions, regions).items():
            rows[shared][coder] = photo.regions[own].codes
    return rows


def _answer(codes: Codes, key: str) -> Hashable:
    answer = getattr(codes, key)
    return frozenset(answer) if isinstance(answer, tuple) else answer
