"""Finds faces: cheap proposals at a low threshold, a verifier on each, and a referee on some."""

import functools
import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Indices, Pixels
from passerby.agent.detect.evidence import (
    SURE,
    face_logits,
    is_undecided,
    needed_logits,
    refereed_logits,
    without_echoes,
)
from passerby.agent.detect.proposals import EVERY_LEVEL, propose
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.detect.referee import consult
from passerby.agent.detect.verifier import verify
from passerby.agent.faces import Faces
from passerby.agent.inference.runtime import Network
from passerby.agent.settings import Settings
from passerby.agent.threads import Mapper, map_on_all_cores

_PHOTO_SCORE, _SWEEP_SCORE, _GLANCE_SCORE, _PROBE_SCORE = 0.06, 0.1, 0.3, 0.5
_SMALLEST_FACE_PX = 8
# A small photo is enlarged, which helps with faces under 20 pixels.
_MAX_ZOOM, _MAX_ZOOMED_PIXELS = 1.5, 800_000
# Turned and tilted faces are first looked for in a level of at most this many pixels.
_PROBE_PIXELS = 100_000
_TILT_DEG = 45
# Five more looks are five more chances of a large mistake, so a probe's find needs this score.
_PROBE_PROOF, _BEYOND_DOUBT = 0.98, 0.997
_NEW_FACE_OVERLAP = 0.175


@dataclass(frozen=True)
class _Look:
    """One search of a pyramid that shows the picture at `zoom` times its size."""

    pyramid: Pyramid
    zoom: float
    min_score: float
    levels: slice = field(default_factory=lambda: EVERY_LEVEL)
    turn: int = 0
    frames: int = 1
    mapper: Mapper = map
    regions: Floats | None = None
    is_refereed: bool = False


class FaceDetector:
    def __init__(self, settings: Settings) -> None:
        self._store = store = settings.model_store
        self._detector, self._verifier = store.load("detector"), store.load("verifier")
        self._threshold = settings.face_threshold

    @functools.cached_property
    def _referee(self) -> Network:
        """Only photos need it, so a camera is spared its memory."""
        return self._store.load("referee")

    def search_photo(self, image_bgr: Pixels) -> Faces:
        """A sweep and more, as a photo has no neighbouring frames to make up for a miss."""
        zoom = min(_MAX_ZOOM, math.sqrt(_MAX_ZOOMED_PIXELS / image_bgr[..., 0].size))
        if zoom < 1.1:
            zoom = 1
        else:
            image_bgr = cv2.resize(image_bgr, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        pyramid = Pyramid(image_bgr).stretched()
        look = _Look(pyramid, zoom, _PHOTO_SCORE, mapper=map_on_all_cores, is_refereed=True)
        found = self._search_all_turns(look)
        level = pyramid.level_within(_PROBE_PIXELS)
        for tilt_deg in (-_TILT_DEG, _TILT_DEG):
            tilted = self._search_tilted(pyramid[level], zoom / 2**level, tilt_deg)
            # A face that is already found keeps its box and landmarks.
            known = boxes.overlaps(tilted.boxes_xyxy, found.boxes_xyxy).max(axis=1, initial=0)
            found = Faces.join(
                [found, tilted[(known < _NEW_FACE_OVERLAP) & (tilted.scores > _PROBE_PROOF)]]
            )
        return without_echoes(found)

    def sweep(self, pyramid: Pyramid, frames: int = 1, regions: Floats | None = None) -> Faces:
        """Faces from 12 pixels to the whole picture, in a frame that stands for so many."""
        return self._search_all_turns(
            _Look(pyramid.stretched(), 1, _SWEEP_SCORE, frames=frames, regions=regions)
        )

    def glance(self, pyramid: Pyramid, zoom: float, regions: Floats | None = None) -> Faces:
        """The plainly visible upright faces, in a picture at `zoom` times its size."""
        look = _Look(pyramid.stretched(), zoom, _GLANCE_SCORE, levels=slice(0, None, 2))
        look = look if regions is None else replace(look, regions=regions * zoom)
        return without_echoes(self._search(look)[0])

    def _search_all_turns(self, look: _Look) -> Faces:
        """Another quarter turn is searched in full only on signs that the picture lies so."""
        upright, turns = self._search(look)
        found = [upright]
        votes = np.bincount(turns[upright.scores > SURE], minlength=4)
        plainly_upright = (upright.scores[turns == 0] > _BEYOND_DOUBT).sum()
        level = look.pyramid.level_within(_PROBE_PIXELS * (1 if plainly_upright else 4))
        for turn in (1, 2, 3):
            if plainly_upright > 1 and not votes[turn]:
                continue
            probe = replace(look, min_score=_PROBE_SCORE, levels=slice(level, None), turn=turn)
            turned, turns = self._search(replace(probe, is_refereed=False))
            turned = turned[(turns == turn) & (turned.scores > _PROBE_PROOF)]
            if votes[turn] + len(turned) > votes[0] / 3:
                turned, _ = self._search(replace(look, turn=turn))
            found.append(turned)
        return without_echoes(Faces.join(found))

    def _search_tilted(self, image_bgr: Pixels, zoom: float, tilt_deg: float) -> Faces:
        height, width = image_bgr.shape[:2]
        # The turned picture's far corners are given up.
        size = np.maximum((width, height), min(max(height, width), 2 * min(height, width)))
        affine = cv2.getRotationMatrix2D((width / 2, height / 2), tilt_deg, 1)
        affine[:, 2] += (size - (width, height)) / 2
        pyramid = Pyramid(cv2.warpAffine(image_bgr, affine, size.tolist()))
        faces, _ = self._search(_Look(pyramid, zoom, _PROBE_SCORE))
        back = cv2.invertAffineTransform(affine) / (1, 1, zoom)
        centres = boxes.mapped(boxes.centres(faces.boxes_xyxy), back)
        boxes_xyxy = boxes.around(centres, boxes.extents(faces.boxes_xyxy))
        return Faces(boxes_xyxy, faces.scores, boxes.mapped(faces.landmarks_xy, back))

    def _search(self, look: _Look) -> tuple[Faces, Indices]:
        """The faces, at the picture's own size, and the quarter turns that set each upright."""
        proposals = propose(
            self._detector,
            look.pyramid,
            look.min_score,
            look.levels,
            look.turn,
            look.mapper,
            look.regions,
        )
        sizes = boxes.sizes(proposals.boxes_xyxy) / look.zoom
        worthy = proposals.scores > _worthy_scores(sizes, min(look.min_score, _SWEEP_SCORE))
        worthy &= sizes >= _SMALLEST_FACE_PX
        if look.regions is not None:
            worthy &= boxes.intersections(proposals.boxes_xyxy, look.regions).any(axis=1)
        proposals, sizes = proposals[worthy], sizes[worthy]
        verdicts = verify(
            self._verifier, look.pyramid, proposals.boxes_xyxy, look.turn, look.mapper
        )
        logits = face_logits(verdicts.logits, proposals.scores, sizes)
        needed = needed_logits(self._threshold, sizes, look.frames, is_refereed=look.is_refereed)
        refined = (proposals.boxes_xyxy + verdicts.boxes_xyxy) / 2
        if look.is_refereed and (asked := is_undecided(logits, needed, sizes)).any():
            opinions, refined[asked] = consult(
                self._referee, look.pyramid, refined[asked], look.turn, look.mapper
            )
            logits[asked] = refereed_logits(
                logits[asked], opinions, proposals.scores[asked], sizes[asked]
            )
        accepted = logits > needed
        # The detector's landmarks mean nothing on a face that was not upright for it.
        was_upright = (verdicts.turns == look.turn)[:, None, None]
        guessed = Faces.frontal(refined, verdicts.turns).landmarks_xy
        faces = Faces(
            refined,
            1 / (1 + np.exp(-logits.clip(-30))),
            np.where(was_upright, proposals.landmarks_xy, guessed),
        )
        return faces[accepted].transformed(np.eye(2, 3) / look.zoom), verdicts.turns[accepted]


def _worthy_scores(sizes_px: Floats, lowest: float) -> Floats:
    """Faint specks are many, and a large face rarely scores low: neither is worth verifying."""
    scores = 0.25, _SWEEP_SCORE, _SWEEP_SCORE, lowest, lowest + 0.1
    return np.asarray(np.interp(sizes_px, (_SMALLEST_FACE_PX, 12, 20, 24, 64), scores))
