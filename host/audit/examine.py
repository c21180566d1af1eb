"""Steps 2, 3 and 6 of Niu et al.'s framework, for one file."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.consent.embedder import Embedder, is_recognisable
from passerby.agent.consent.portraits import Portraits
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.errors import InputError
from passerby.agent.faces import Faces
from passerby.agent.risk.album import PeopleSeen
from passerby.agent.risk.cues import CameraCues
from passerby.agent.roles.classifier import RoleClassifier
from passerby.agent.settings import Settings
from passerby.agent.source.metadata import Metadata
from passerby.agent.source.stills import PHOTO_SUFFIXES, open_still
from passerby.agent.source.video import open_video_file
from passerby.agent.threads import room_for
from passerby.agent.write.video import VIDEO_FORMATS
from passerby.host.audit.covers import CoverFinder, Heads
from passerby.host.audit.results import AuditedFace, AuditedPhoto
from passerby.host.audit.second_copies import has_uncovered_copy
from passerby.host.audit.venues import Venues
from passerby.host.pages.pictures import as_data_url, covered_copy

_FRAME_GAP_S = 2
_THUMBNAIL_PX = 320


@dataclass(frozen=True)
class Examined:
    """`vectors` holds the embedding of each face that has one."""

    photo: AuditedPhoto
    people: PeopleSeen
    vectors: dict[int, Floats]
    thumbnail: str


@dataclass(frozen=True)
class _Picture:
    image_bgr: Pixels
    metadata: Metadata
    page: int = 0
    time_s: float | None = None


class Examiner:
    def __init__(
        self,
        settings: Settings,
        embedder: Embedder | None,
        excluded_portraits: Path | None,
        scene_model: Path | None,
        clear_thumbnails: bool,
    ) -> None:
        models = settings.model_store
        self.detector = FaceDetector(settings)
        self._roles = RoleClassifier(models.load("roles"))
        self._covers, self._cues = CoverFinder(models), CameraCues(models.load("cues"))
        self._embedder, self._clear_thumbnails = embedder, clear_thumbnails
        self._excluded = (
            Portraits.read(excluded_portraits, self.detector, embedder)
            if excluded_portraits and embedder
            else None
        )
        self._venues = Venues(scene_model, settings.runtime) if scene_model else None

    def examine(self, path: Path, uploader: str) -> Iterator[Examined | None]:
        """None stands for a picture that shows only excluded people."""
        return (self._examine(path, uploader, picture) for picture in _pictures(path))

    def _examine(self, path: Path, uploader: str, picture: _Picture) -> Examined | None:
        image_bgr = picture.image_bgr
        detected = self.detector.search_photo(image_bgr)
        heads = self._covers.find(image_bgr, detected)
        chances, _ = self._roles.judge(image_bgr, heads.faces, is_hidden=~heads.is_clear)
        vectors = self._vectors(image_bgr, heads)
        counted = [n for n in range(len(heads.faces)) if not self._is_excluded(vectors.get(n))]
        if len(heads.faces) and not counted:
            return None
        photo = AuditedPhoto(
            path=str(path), page=picture.page, time_s=picture.time_s, uploader=uploader,
            size_wh=(image_bgr.shape[1], image_bgr.shape[0]),
            faces=[_face(heads, n, bool(chances[n] >= 0.5)) for n in counted],
            other_regions=boxes.as_xywh(heads.other_regions.boxes_xyxy),
            venue=self._venues.sensitive_venue(image_bgr) if self._venues and counted else None,
            findings=list(self._file_findings(path, picture, heads)),
        )  # fmt: skip
        hidden = Faces.join([] if self._clear_thumbnails else [detected, heads.faces])
        return Examined(
            photo,
            PeopleSeen.of(self._cues, image_bgr, heads.faces[counted], heads.shows_face[counted]),
            {place: vectors[n] for place, n in enumerate(counted) if n in vectors},
            as_data_url(covered_copy(image_bgr, hidden, _THUMBNAIL_PX)),
        )

    def _vectors(self, image_bgr: Pixels, heads: Heads) -> dict[int, Floats]:
        if self._embedder is None:
            return {}
        chosen = np.flatnonzero(heads.is_clear & is_recognisable(heads.faces))
        return dict(
            zip(chosen.tolist(), self._embedder.embed(image_bgr, heads.faces[chosen]), strict=True)
        )

    def _is_excluded(self, vector: Floats | None) -> bool:
        if self._excluded is None or self._embedder is None or vector is None:
            return False
        return bool(self._excluded.likeness([vector])[0] >= self._embedder.keep_similarity)

    def _file_findings(self, path: Path, picture: _Picture, heads: Heads) -> Iterator[str]:
        if picture.metadata.had_position:
            yield "position"
        covered_xyxy, clear = heads.faces.boxes_xyxy[~heads.is_clear], int(heads.is_clear.sum())
        is_main = picture.time_s is None and not picture.page
        if is_main and has_uncovered_copy(
            path,
            picture.image_bgr,
            picture.metadata.orientation,
            covered_xyxy,
            clear,
            self.detector,
        ):
            yield "uncovered_copy"


def _face(heads: Heads, number: int, is_subject: bool) -> AuditedFace:
    cover, is_detected = heads.covers[number], heads.is_detected[number]
    return AuditedFace(
        box=boxes.as_xywh(heads.faces.boxes_xyxy[[number]])[0],
        role="friend" if is_subject else "bystander",
        is_subject=is_subject,
        anonymisation=cover.level if cover else "none",
        face_class="A" if cover is None else "B" if is_detected else "C",
        region_type=1 if cover is None else 2 if is_detected else 3,
        method=cover.method if cover else None,
        parts=cover.parts if cover else [],
    )


def _pictures(path: Path) -> Iterator[_Picture]:
    """Every page, and of anything that moves, a frame every so often."""
    if path.suffix.lower() in VIDEO_FORMATS:
        with open_video_file(path) as video:
            metadata = Metadata(had_position=video.has_position)
            for _, frames in itertools.groupby(
                video.frames(), lambda frame: frame.time_s // _FRAME_GAP_S
            ):
                frame = next(frames)
                yield _Picture(frame.upright_bgr(), metadata, time_s=frame.time_s)
                metadata = replace(metadata, had_position=False)
        return
    if path.is_file() and path.suffix.lower() not in PHOTO_SUFFIXES:
        raise InputError(f"{path}: unsupported format")
    with open_still(path) as still, room_for(still.pixels):
        time_s = due_s = 0.0
        for page, photo in enumerate(still.pictures):
            if not still.is_animation:
                yield _Picture(photo.bgr(), photo.metadata, page)
            elif time_s >= due_s:
                due_s = time_s + _FRAME_GAP_S
                yield _Picture(photo.bgr(), photo.metadata, time_s=time_s)
            time_s += photo.duration_ms / 1000
