"""Measures a face embedder on folders of portraits, one folder for each person."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby.agent.arrays import Floats
from passerby.agent.consent.embedder import Embedder
from passerby.agent.consent.portraits import MAX_PORTRAITS, embed_portrait
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.errors import InputError
from passerby.agent.jobs.plan import pictures_in
from passerby.agent.settings import Settings
from passerby.agent.threads import map_photos

_SUGGESTED_RATES = {"keep": 1e-5, "hide": 1e-2}


@dataclass(frozen=True)
class Operating:
    """The shares of pairs of two people, and of one person, that reach `similarity`."""

    similarity: float
    false_matches: float
    true_matches: float


@dataclass(frozen=True)
class IdentityScores:
    portraits: int
    unusable: int
    pairs_of_two_people: int
    thresholds: dict[str, Operating]


def evaluate_identities(folder: Path, settings: Settings) -> IdentityScores:
    paths = pictures_in(folder)
    if len(paths) > MAX_PORTRAITS:
        raise InputError(f"{folder}: more than the limit of {MAX_PORTRAITS} portraits")
    embedder = Embedder.load(settings, is_on_trial=True)
    detector = FaceDetector(settings)

    def embed(path: Path) -> Floats | None:
        with suppress(InputError):
            return embed_portrait(path, detector, embedder)
        return None

    found = {
        path: v for path, v in zip(paths, map_photos(embed, paths), strict=True) if v is not None
    }
    people = np.unique([str(path.parent) for path in found], return_inverse=True)[1]
    first, second = np.triu_indices(len(found), 1)
    is_same = people[first] == people[second]
    if is_same.all() or not is_same.any():
        raise InputError(f"{folder}: expected a subfolder of several portraits for each person")
    vectors = np.stack(list(found.values()))
    similarities = (vectors @ vectors.T)[first, second]
    own, others = similarities[is_same], similarities[~is_same]
    thresholds = {"keep": embedder.keep_similarity, "hide": embedder.hide_similarity}
    for name, rate in _SUGGESTED_RATES.items():
        thresholds[f"suggested {name}"] = float(
            np.ceil(float(np.quantile(others, 1 - rate)) * 1000 + 1e-6) / 1000
        )
    points = {
        name: Operating(least, float((others >= least).mean()), float((own >= least).mean()))
        for name, least in thresholds.items()
    }
    return IdentityScores(len(found), len(paths) - len(found), len(others), points)
