"""The one path from a raw picture to its covers: detect, track, tell roles, weigh the risk."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from passerby.agent import boxes
from passerby.agent.arrays import Pixels
from passerby.agent.consent.lists import ConsentLists
from passerby.agent.cover.redacted import Redacted, redact
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.faces import CERTAIN_FACE
from passerby.agent.risk.cues import CameraCues
from passerby.agent.risk.gallery import Gallery
from passerby.agent.roles import zones
from passerby.agent.roles.classifier import RoleClassifier
from passerby.agent.roles.decisions import (
    EVERY_FACE,
    IN_ZONE,
    ON_HIDE_LIST,
    ON_KEEP_LIST,
    Decisions,
)
from passerby.agent.roles.standing import RoleRule
from passerby.agent.settings import Settings
from passerby.agent.source.frame import Frame
from passerby.agent.track.delay import track_with_delay
from passerby.agent.track.observer import Observer
from passerby.agent.track.schedule import schedule

_HAND_HELD_LEEWAY = 1.25


class Pipeline:
    """Holds the loaded models. Several threads may take photos through one pipeline.

    `settings` may be replaced at any time by a copy with a stricter cover or style.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.detector = FaceDetector(settings)
        self.roles = (
            None if settings.cover == "all" else RoleClassifier(settings.model_store.load("roles"))
        )
        self.lists = (
            ConsentLists(settings, self.detector) if settings.keep or settings.hide else None
        )

    def decide(self, image_bgr: Pixels) -> Decisions:
        faces = self.detector.search_photo(image_bgr)
        if self.roles is None:
            decisions = Decisions.cover_all(faces)
        else:
            decisions = self.roles.decide(image_bgr, faces, self.settings.subject_threshold)
        if self.lists is not None:
            # Any face may yet be kept in review, or have been kept there before the list was made.
            listed = self.lists.look_up(image_bgr, faces, faces.scores >= CERTAIN_FACE)
            decisions = decisions.keeping(listed.consents, ON_KEEP_LIST)
            decisions = decisions.covering(listed.objects, ON_HIDE_LIST)
        return self._apply_policy(decisions, image_bgr.shape[1::-1])

    def new_gallery(self) -> Gallery:
        return Gallery(CameraCues(self.settings.model_store.load("cues")), self.settings.gallery_s)

    def decide_frames(
        self, frames: Iterable[Frame], gallery: Gallery | None = None, *, fixed_camera: bool = False
    ) -> Iterator[tuple[Frame, Decisions]]:
        """Yields every frame, in order, about a third of a second of video after taking it."""
        leeway = 1 if fixed_camera else _HAND_HELD_LEEWAY
        rule = RoleRule(self.settings.subject_threshold, self.settings.dwell_s, leeway)
        observer = Observer(self.detector, self.roles, self.lists)
        if gallery is None and self.settings.body_cover == "risky":
            gallery = self.new_gallery()

        def weigh_risk(frame: Frame, tracked: Decisions, detected: int) -> None:
            if gallery is not None:
                gallery.watch(frame, self._apply_policy(tracked, frame.upright_size), detected)

        for size, alike in itertools.groupby(frames, lambda frame: frame.upright_size):
            observed = observer.observe(schedule(alike, self.settings.sweep_interval_s))
            for frame, tracked in track_with_delay(observed, rule, weigh_risk):
                decisions = self._apply_policy(tracked, size)
                if gallery is not None and self.settings.body_cover in ("risky", None):
                    decisions = replace(decisions, whole_bodies=gallery.at_risk(decisions.people))
                yield frame, decisions

    def redact_frames(
        self, frames: Iterable[Frame], gallery: Gallery | None = None, *, fixed_camera: bool = False
    ) -> Iterator[Redacted[Frame]]:
        for frame, decisions in self.decide_frames(frames, gallery, fixed_camera=fixed_camera):
            to_stored = frame.to_stored
            stored = replace(decisions, faces=decisions.faces.transformed(to_stored))
            zones_xy = zones.in_pixels(self.settings.covered_zones, frame.upright_size)
            zones_xy = [boxes.mapped(zone, to_stored) for zone in zones_xy]
            yield redact(frame, stored, self.settings.style, zones_xy)

    def _apply_policy(self, decisions: Decisions, size_wh: tuple[int, ...]) -> Decisions:
        settings = self.settings
        if settings.body_cover == "always":
            certain = itertools.compress(decisions.people, decisions.faces.scores >= CERTAIN_FACE)
            decisions = replace(decisions, whole_bodies=frozenset(certain))
        if settings.cover == "all" and settings.keep is None:
            decisions = decisions.covering(decisions.is_subject, EVERY_FACE)
        barred = zones.in_pixels(settings.no_subject_zones + settings.covered_zones, size_wh)
        return decisions.covering(zones.stand_in(decisions.faces, barred), IN_ZONE)
