"""Redacts one photo or video file."""

import os
from collections.abc import Callable, Iterator

from passerby.agent.cover.redacted import Redacted
from passerby.agent.errors import InputError, PasserbyError
from passerby.agent.jobs.plan import Task
from passerby.agent.pipeline import Pipeline
from passerby.agent.roles.decisions import Decisions
from passerby.agent.source.frame import Frame
from passerby.agent.source.photo import PHOTO_SUFFIXES, read_photo
from passerby.agent.source.video import open_video_file
from passerby.agent.write.atomic import is_own_output
from passerby.agent.write.photo import write_photo
from passerby.agent.write.video import write_video

OnPicture = Callable[[Decisions, float], None]
"""Called for the photo, or for each frame, with the share of the file that is done."""


def redact_file(pipeline: Pipeline, task: Task, on_picture: OnPicture) -> None:
    """Raises only Passerby's own errors, so that one odd file cannot stop a batch."""
    try:
        _check(task)
        original = task.source.stat()
        if task.is_video:
            _redact_video(pipeline, task, on_picture)
        else:
            redacted = pipeline.redact_photo(read_photo(task.source))
            on_picture(redacted.decisions, 1)
            write_photo(redacted, task.target)
        os.utime(task.target, ns=(original.st_atime_ns, original.st_mtime_ns))
    except PasserbyError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise InputError(f"{task.source}: {reason}") from error


def _check(task: Task) -> None:
    if not task.source.is_file():
        reason = "not a readable file" if task.source.exists() else "no such file or folder"
        raise InputError(f"{task.source}: {reason}")
    if not task.is_video and task.source.suffix.lower() not in PHOTO_SUFFIXES:
        raise InputError(f"{task.source}: unsupported format; use JPEG, PNG, MP4, MOV or MKV")
    if task.target.exists() and not is_own_output(task.target):
        raise InputError(f"{task.source}: skipped, as {task.target} exists and is not Passerby's")


def _redact_video(pipeline: Pipeline, task: Task, on_picture: OnPicture) -> None:
    with open_video_file(task.source) as video:
        expected_frames = (video.duration_s or float("inf")) * video.rate

        def reported() -> Iterator[Redacted[Frame]]:
            for done, redacted in enumerate(pipeline.redact_frames(video.frames())):
                on_picture(redacted.decisions, min(1, done / expected_frames))
                yield redacted

        write_video(reported(), task.source, task.target, pipeline.settings.video_crf)
