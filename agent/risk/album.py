"""Links the covered people of a set of photos to their uncovered appearances in it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Indices, Pixels
from passerby.agent.cover.head import body_axes
from passerby.agent.errors import UsageError
from passerby.agent.faces import CERTAIN_FACE, Faces
from passerby.agent.risk.cues import MIN_FACE_PX, CameraCues
from passerby.agent.risk.linking import Appearances, Level, level_of, link

MAX_APPEARANCES = 100_000
"""Every pair is compared, so the time grows with the square of this."""
# A linking photo is named if it has at least this share of the best one's odds.
_WORTH_NAMING = 0.05
_MIN_STRIPES = 2


@dataclass(frozen=True)
class PeopleSeen:
    """Those of one photo whose clothes can be compared. `faces` indexes the photo's faces."""

    faces: Indices
    is_uncovered: Flags
    stripes: Floats

    @classmethod
    def of(cls, cues: CameraCues, image_bgr: Pixels, faces: Faces, is_uncovered: Flags) -> Self:
        is_fit = (faces.scores >= CERTAIN_FACE) & (boxes.sizes(faces.boxes_xyxy) >= MIN_FACE_PX)
        is_fit &= body_axes(faces)[0][:, 1] > 0
        stripes = cues.describe(image_bgr, faces.boxes_xyxy[is_fit])
        has_body = np.count_nonzero(stripes.any(axis=2), axis=1) >= _MIN_STRIPES
        chosen = np.flatnonzero(is_fit)[has_body]
        return cls(chosen, is_uncovered[chosen], stripes[has_body].astype(np.float16))


@dataclass(frozen=True)
class Sighting:
    photo: int
    face: int


@dataclass(frozen=True)
class Link:
    """`uncovered` lists the appearances that give this one away, likeliest first."""

    covered: Sighting
    linkability: float
    uncovered: list[Sighting]

    @property
    def level(self) -> Level:
        return level_of(self.linkability)


def link_album(photos: list[PeopleSeen]) -> list[Link]:
    """A link for each covered person, however weak."""
    sightings = [Sighting(n, int(face)) for n, seen in enumerate(photos) for face in seen.faces]
    if len(sightings) > MAX_APPEARANCES:
        raise UsageError(f"more than the limit of {MAX_APPEARANCES} people in one album; divide it")
    if not sightings:
        return []
    everyone = Appearances.of(
        np.concatenate([seen.stripes for seen in photos], dtype=np.float32),
        np.array([(sighting.photo, sighting.photo + 1) for sighting in sightings]),
    )
    is_uncovered = np.concatenate([seen.is_uncovered for seen in photos])
    covered, uncovered = np.flatnonzero(~is_uncovered), np.flatnonzero(is_uncovered)
    found = link(everyone[covered], everyone[uncovered])
    is_named = found.best_logits > found.best_logits[:, :1] + np.log(_WORTH_NAMING)
    return [
        Link(
            sightings[row], round(float(chance), 3), [sightings[uncovered[n]] for n in best[named]]
        )
        for row, chance, best, named in zip(
            covered, found.probabilities, found.best, is_named, strict=True
        )
    ]
