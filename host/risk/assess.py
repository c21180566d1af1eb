"""How linkable the covered people of an album are."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Pixels
from passerby.agent.errors import InputError
from passerby.agent.faces import CERTAIN_FACE, Faces
from passerby.agent.jobs.plan import originals_in
from passerby.agent.pipeline import Pipeline
from passerby.agent.progress import Progress, no_progress
from passerby.agent.risk.album import Link, PeopleSeen, Sighting, link_album
from passerby.agent.risk.cues import CameraCues
from passerby.agent.risk.linking import Level
from passerby.agent.settings import Settings
from passerby.agent.source.stills import PHOTO_SUFFIXES, open_still
from passerby.agent.threads import map_photos, room_for
from passerby.agent.write.atomic import is_own_output
from passerby.host.audit.covers import CoverFinder

_ADVICE: dict[Level, str] = {
    "high": "Cover their whole body, as 'redact --body-cover risky' does, or leave out one side.",
    "medium": "Compare the photos. If it is one person, cover them in both or leave one out.",
    "low": "",
}


@dataclass(frozen=True)
class Appearance:
    path: Path
    box: tuple[int, int, int, int]


@dataclass(frozen=True)
class CoveredPerson(Appearance):
    """`links` are the uncovered appearances that may be this person, likeliest first."""

    linkability: float
    level: Level
    links: list[Appearance]
    advice: str


@dataclass(frozen=True)
class AlbumRisk:
    """`people` is riskiest first. `unassessed` counts covered people whose clothes do not show."""

    photos: int
    people: list[CoveredPerson]
    unassessed: int
    failed: list[dict[str, str]]
    version: int = 1


@dataclass(frozen=True)
class _Examined:
    path: Path
    faces: Faces
    seen: PeopleSeen
    covered: int


class Assessor:
    """Originals are judged as `redact` would cover them, and its outputs as they are.

    `faces` holds every head found in each photo, for a report to cover.
    """

    def __init__(self, settings: Settings, *, as_is: bool = False) -> None:
        self._pipeline, self._as_is = Pipeline(settings), as_is
        self._cues = CameraCues(settings.model_store.load("cues"))
        self._covers = CoverFinder(settings.model_store)
        self.faces: dict[Path, Faces] = {}

    def assess(self, inputs: Iterable[Path], progress: Progress = no_progress) -> AlbumRisk:
        found = [
            p for given in inputs for p in (originals_in(given) if given.is_dir() else [given])
        ]
        paths = sorted({os.path.realpath(path): path for path in found}.values())
        photos, failed = [], []
        for done, (path, result) in enumerate(
            zip(paths, map_photos(self._attempt, paths), strict=True)
        ):
            if isinstance(result, InputError):
                failed.append({"path": str(path), "error": str(result)})
            else:
                photos.append(result)
            progress(done + 1, len(paths))
        self.faces = {photo.path: photo.faces for photo in photos}
        links = sorted(
            link_album([photo.seen for photo in photos]), key=lambda link: -link.linkability
        )
        unassessed = sum(photo.covered for photo in photos) - len(links)
        return AlbumRisk(len(photos), [_person(link, photos) for link in links], unassessed, failed)

    def _attempt(self, path: Path) -> _Examined | InputError:
        if path.is_file() and path.suffix.lower() not in PHOTO_SUFFIXES:
            return InputError(f"{path}: not examined, as risk reads photos only")
        try:
            with open_still(path) as still, room_for(still.pixels):
                image_bgr = next(still.pictures).bgr()
                faces, is_clear = self._people(image_bgr, self._as_is or is_own_output(path))
                seen = PeopleSeen.of(self._cues, image_bgr, faces, is_clear)
        except InputError as error:
            return error
        return _Examined(path, faces, seen, int((~is_clear & (faces.scores >= CERTAIN_FACE)).sum()))

    def _people(self, image_bgr: Pixels, is_finished: bool) -> tuple[Faces, Flags]:
        if not is_finished:
            decisions = self._pipeline.decide(image_bgr)
            return decisions.faces, decisions.is_subject
        detected = self._pipeline.detector.search_photo(image_bgr)
        heads = self._covers.find(image_bgr, detected)
        doubtful = detected[detected.scores < CERTAIN_FACE]
        return Faces.join([heads.faces, doubtful]), np.pad(heads.shows_face, (0, len(doubtful)))


def _person(link: Link, photos: list[_Examined]) -> CoveredPerson:
    def appearance(sighting: Sighting) -> Appearance:
        photo = photos[sighting.photo]
        return Appearance(photo.path, boxes.as_xywh(photo.faces.boxes_xyxy[[sighting.face]])[0])

    own, links = appearance(link.covered), [] if link.level == "low" else link.uncovered
    return CoveredPerson(
        own.path,
        own.box,
        link.linkability,
        link.level,
        [*map(appearance, links)],
        _ADVICE[link.level],
    )
