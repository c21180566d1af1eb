"""Redacts one photo, animation or video file."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import av

from passerby.agent.cover.redacted import Redacted, redact_photo
from passerby.agent.errors import InputError, PasserbyError
from passerby.agent.jobs.plan import Task
from passerby.agent.pipeline import Pipeline
from passerby.agent.roles.decisions import Decisions
from passerby.agent.source.frame import MICROSECOND, Frame, to_encodable
from passerby.agent.source.photo import Photo, Still
from passerby.agent.source.stills import PHOTO_SUFFIXES, open_still
from passerby.agent.source.video import open_video_file
from passerby.agent.threads import room_for
from passerby.agent.write.atomic import is_own_output
from passerby.agent.write.photo import write_photos
from passerby.agent.write.video import write_video

OnPicture = Callable[[Decisions, float], None]
"""Called for each page or frame, with the share of the file that is done."""
DecidePage = Callable[[int, Photo], Decisions]

# Browsers show a frame without a duration of its own for this long.
_USUAL_FRAME_MS = 100


def redact_file(
    pipeline: Pipeline, task: Task, on_picture: OnPicture, decide: DecidePage | None = None
) -> None:
    """`decide` takes the pipeline's place for pictures that stand still."""
    with own_errors(task):
        check(task)
        original = task.source.stat()
        if task.is_video:
            _redact_video(pipeline, task, on_picture)
        else:
            decide = decide or (lambda _, photo: pipeline.decide(photo.bgr()))
            _redact_still(pipeline, task, on_picture, decide)
        os.utime(task.target, ns=(original.st_atime_ns, original.st_mtime_ns))


@contextmanager
def own_errors(task: Task) -> Iterator[None]:
    """Lets only Passerby's own errors out, so that one odd file cannot stop a batch."""
    try:
        yield
    except PasserbyError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise InputError(f"{task.source}: {reason}") from error


def check(task: Task) -> None:
    if not task.source.is_file():
        reason = "not a readable file" if task.source.exists() else "no such file or folder"
        raise InputError(f"{task.source}: {reason}")
    if not task.is_video and task.source.suffix.lower() not in PHOTO_SUFFIXES:
        raise InputError(f"{task.source}: unsupported format")
    if task.target.exists() and not is_own_output(task.target):
        raise InputError(f"{task.source}: skipped, as {task.target} exists and is not Passerby's")


def _redact_still(
    pipeline: Pipeline, task: Task, on_picture: OnPicture, decide: DecidePage
) -> None:
    settings = pipeline.settings

    def redacted(still: Still) -> Iterator[Redacted[Photo]]:
        pages = ((photo, decide(page, photo)) for page, photo in enumerate(still.pictures))
        decided = _followed(pipeline, still.pictures) if still.is_animation else pages
        for done, (photo, decisions) in enumerate(decided):
            on_picture(decisions, done / still.count)
            yield redact_photo(photo, decisions, settings.style, settings.covered_zones)

    with open_still(task.source, settings.raw_format) as still, room_for(still.pixels):
        write_photos(redacted(still), still.format, task.target)


def _followed(pipeline: Pipeline, photos: Iterator[Photo]) -> Iterator[tuple[Photo, Decisions]]:
    """An animation is decided as a video is, so that covers hold from frame to frame."""
    to_search, to_paint = itertools.tee(photos)

    def frames() -> Iterator[Frame]:
        time_ms = 0.0
        for photo in to_search:
            picture = to_encodable(av.VideoFrame.from_ndarray(photo.bgr(), "bgr24"))
            picture.pts, picture.time_base = round(1000 * time_ms), MICROSECOND
            time_ms += photo.duration_ms or _USUAL_FRAME_MS
            yield Frame(picture)

    for (_, decisions), photo in zip(pipeline.decide_frames(frames()), to_paint, strict=True):
        yield photo, decisions


def _redact_video(pipeline: Pipeline, task: Task, on_picture: OnPicture) -> None:
    with open_video_file(task.source) as video:
        expected_frames = (video.duration_s or float("inf")) * video.rate

        def reported() -> Iterator[Redacted[Frame]]:
            for done, redacted in enumerate(pipeline.redact_frames(video.frames())):
                on_picture(redacted.decisions, min(1, done / expected_frames))
                yield redacted

        write_video(reported(), task.source, task.target, pipeline.settings.video_crf)
