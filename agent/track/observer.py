"""Searches scheduled frames side by side, and hands on what each shows, in order."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats
from passerby.agent.consent.lists import ConsentLists
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.detect.evidence import without_echoes
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.faces import Faces
from passerby.agent.roles.classifier import RoleClassifier
from passerby.agent.source.frame import Frame
from passerby.agent.threads import ordered_map, usable_cores
from passerby.agent.track.schedule import MAX_SWEEP_GAP, REGION_MARGIN_PX, Scheduled
from passerby.agent.track.tracker import Observation

_MAX_WORKERS = 8
_FULL_SIZE_GLANCE_PIXELS = 60_000


@dataclass(frozen=True)
class _Job:
    """A sweep of regions takes the rest from `last_sweep`, which a worker has already begun."""

    scheduled: Scheduled
    last_sweep: Future[Observation]
    result: Future[Observation]


@dataclass(frozen=True)
class Observer:
    detector: FaceDetector
    roles: RoleClassifier | None
    lists: ConsentLists | None

    def observe(self, frames: Iterable[Scheduled]) -> Iterator[tuple[Frame, Observation]]:
        def jobs() -> Iterator[_Job]:
            last_sweep: Future[Observation] = Future()
            for scheduled in frames:
                yield (job := _Job(scheduled, last_sweep, Future()))
                last_sweep = job.result if scheduled.is_sweep else last_sweep

        workers = min(_MAX_WORKERS, usable_cores())
        # While one worker sweeps, the others need the frames up to the next sweep to stay busy.
        return ordered_map(self._run, jobs(), workers, workers + MAX_SWEEP_GAP - 2)

    def _run(self, job: _Job) -> tuple[Frame, Observation]:
        try:
            job.result.set_result((self._sweep if job.scheduled.is_sweep else self._glance)(job))
        except Exception as error:
            job.result.set_exception(error)
        return job.scheduled.frame, job.result.result()

    def _glance(self, job: _Job) -> Observation:
        frame, regions = job.scheduled.frame, job.scheduled.regions
        if regions is not None and not len(regions):
            return _observation(job, Faces.join([]))
        is_little = regions is not None and boxes.areas(regions).sum() <= _FULL_SIZE_GLANCE_PIXELS
        image_bgr, zoom = (frame.upright_bgr(), 1) if is_little else (frame.half_size_bgr(), 0.5)
        return _observation(job, self.detector.glance(Pyramid(image_bgr), zoom, regions))

    def _sweep(self, job: _Job) -> Observation:
        scheduled, regions = job.scheduled, job.scheduled.regions
        if regions is not None and not len(regions):
            last = job.last_sweep.result()
            return replace(
                last, time_s=scheduled.frame.time_s, backdrop=scheduled.backdrop, is_abrupt=False
            )
        pyramid = Pyramid(scheduled.frame.upright_bgr())
        faces = self.detector.sweep(pyramid, scheduled.frames_since_sweep, regions)
        if regions is not None:
            faces = _with_unchanged(faces, job.last_sweep.result().faces, regions, pyramid)
        chances = self.roles.judge(pyramid[0], faces)[0] if self.roles else np.zeros(len(faces))
        listed = self.lists.look_up(pyramid[0], faces, chances > 0) if self.lists else None
        return replace(_observation(job, faces), subject_probabilities=chances, listed=listed)


def _observation(job: _Job, faces: Faces) -> Observation:
    planned = job.scheduled
    return Observation(
        planned.frame.time_s, faces, planned.backdrop, planned.is_sweep, planned.is_abrupt
    )


def _with_unchanged(found: Faces, earlier: Faces, regions: Floats, pyramid: Pyramid) -> Faces:
    """Adds the earlier faces that nothing near has moved."""
    size = np.array([pyramid.width, pyramid.height])
    inset = (
        REGION_MARGIN_PX * 0.9 * np.hstack([regions[:, :2] > 1, -1 * (regions[:, 2:] < size - 4)])
    )
    cores = regions + inset
    kept = earlier[np.flatnonzero(~boxes.intersections(earlier.boxes_xyxy, cores).any(axis=1))]
    return without_echoes(Faces.join([kept, found]))
