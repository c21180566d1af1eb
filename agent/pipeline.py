"""The one path from a raw picture to a redacted one: detect, track, tell roles, cover."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from passerby.agent import boxes
from passerby.agent.arrays import Pixels
from passerby.agent.cover.redacted import Redacted, redact
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.inference.runtime import usable_cores
from passerby.agent.roles import zones
from passerby.agent.roles.classifier import RoleClassifier
from passerby.agent.roles.decisions import Decisions
from passerby.agent.roles.standing import RoleRule
from passerby.agent.settings import Settings
from passerby.agent.source.frame import Frame
from passerby.agent.source.photo import Photo
from passerby.agent.threads import ordered_map
from passerby.agent.track.delay import track_with_delay
from passerby.agent.track.motion import Backdrop
from passerby.agent.track.schedule import Scheduled, schedule
from passerby.agent.track.tracker import Observation

MAX_WORKERS = 8
# While one worker sweeps, the others need this many lighter frames to stay busy.
_FRAMES_AHEAD = 5
_HAND_HELD_LEEWAY = 1.25


class Pipeline:
    """Holds the loaded models. Several threads may redact photos through one pipeline.

    `threads` is the number of cores that each network call uses: all of them suit one
    large photo, and one suits many photos or frames side by side. `settings` may be replaced
    at any time by a copy with a stricter cover or style.
    """

    def __init__(self, settings: Settings, threads: int = 1) -> None:
        self.settings = settings
        self.workers = min(MAX_WORKERS, max(1, usable_cores() // threads))
        store = settings.model_store
        self.detector = FaceDetector(
            store.load("detector", threads),
            store.load("verifier", threads),
            settings.face_threshold,
        )
        self._roles = RoleClassifier(store.load("roles")) if settings.cover != "all" else None

    def decide(self, image_bgr: Pixels) -> Decisions:
        faces = self.detector.search_photo(image_bgr)
        if self._roles is None:
            return Decisions.cover_all(faces)
        decisions = self._roles.decide(image_bgr, faces, self.settings.subject_threshold)
        return self._apply_policy(decisions, image_bgr.shape[1::-1])

    def redact_photo(self, photo: Photo) -> Redacted[Photo]:
        """Paints on `photo` itself."""
        zones_xy = zones.in_pixels(self.settings.covered_zones, photo.pixels.shape[1::-1])
        return redact(photo, self.decide(photo.bgr()), self.settings.style, zones_xy)

    def redact_frames(
        self, frames: Iterable[Frame], *, fixed_camera: bool = False
    ) -> Iterator[Redacted[Frame]]:
        """Yields every frame, in order, about a third of a second of video after taking it."""
        leeway = 1 if fixed_camera else _HAND_HELD_LEEWAY
        rule = RoleRule(self.settings.subject_threshold, self.settings.dwell_s, leeway)
        for size, alike in itertools.groupby(frames, lambda frame: frame.upright_size):
            scheduled = schedule(alike, self.settings.sweep_interval_s)
            observed = ordered_map(
                self._observe, scheduled, self.workers, ahead=self.workers + _FRAMES_AHEAD
            )
            for frame, tracked in track_with_delay(observed, rule):
                decisions = self._apply_policy(tracked, size)
                to_stored = frame.to_stored
                stored = replace(decisions, faces=decisions.faces.transformed(to_stored))
                zones_xy = zones.in_pixels(self.settings.covered_zones, size)
                zones_xy = [boxes.mapped(zone, to_stored) for zone in zones_xy]
                yield redact(frame, stored, self.settings.style, zones_xy)

    def _apply_policy(self, decisions: Decisions, size_wh: tuple[int, ...]) -> Decisions:
        settings = self.settings
        if settings.cover == "all":
            return decisions.also_covering(decisions.is_subject, "every face is covered")
        barred = zones.in_pixels(settings.no_subject_zones + settings.covered_zones, size_wh)
        return decisions.also_covering(
            zones.stand_in(decisions.faces, barred), "in a zone without subjects"
        )

    def _observe(self, scheduled: Scheduled) -> tuple[Frame, Observation]:
        frame, probabilities = scheduled.frame, None
        if scheduled.is_sweep:
            pyramid = Pyramid(frame.upright_bgr())
            faces = self.detector.sweep(pyramid, scheduled.frames_since_sweep)
            if self._roles is not None:
                probabilities, _ = self._roles.judge(pyramid[0], faces)
        else:
            pyramid = Pyramid(frame.half_size_bgr())
            faces = self.detector.glance(pyramid)
        backdrop = Backdrop(pyramid, frame.upright_size[0])
        return frame, Observation(
            frame.time_s, faces, backdrop, scheduled.is_sweep, scheduled.is_abrupt, probabilities
        )
