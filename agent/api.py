"""Passerby's public Python interface. Other modules may change between releases."""

from dataclasses import dataclass

import numpy as np

from passerby.agent.arrays import Pixels
from passerby.agent.cover.redacted import redact_photo
from passerby.agent.errors import InputError, ModelError, OutputError, PasserbyError, UsageError
from passerby.agent.jobs.batch import redact_files
from passerby.agent.jobs.camera import RunResult, run_camera
from passerby.agent.jobs.results import BatchResult, FaceResult, FileResult, face_results
from passerby.agent.pipeline import Pipeline
from passerby.agent.report.messages import Alert, Summary
from passerby.agent.settings import Settings, load_settings
from passerby.agent.source.photo import Photo

__all__ = [
    "Alert", "BatchResult", "FaceResult", "FileResult", "ImageResult", "InputError", "ModelError",
    "OutputError", "PasserbyError", "Redactor", "RunResult", "Settings", "Summary", "UsageError",
    "load_settings", "redact_files", "run_camera",
]  # fmt: skip


@dataclass(frozen=True)
class ImageResult:
    image_bgr: Pixels
    faces: list[FaceResult]


class Redactor:
    """Redacts pictures in memory, loading the models once. Threads may share one."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._pipeline = Pipeline(settings or Settings())

    def redact(self, image_bgr: Pixels) -> ImageResult:
        """Takes an image as OpenCV reads it, and leaves it unchanged."""
        if not isinstance(image_bgr, np.ndarray):
            raise InputError(f"expected an array, not {type(image_bgr).__name__}")
        if image_bgr.dtype != np.uint8 or image_bgr.shape[2:] != (3,) or not image_bgr.size:
            found = f"{image_bgr.dtype} of shape {image_bgr.shape}"
            raise InputError(f"expected uint8 of shape (height, width, 3), not {found}")
        # The covers treat all three colours alike, so their order does not matter.
        photo, settings = Photo(image_bgr.copy(), "RGB"), self._pipeline.settings
        decisions = self._pipeline.decide(photo.pixels)
        redact_photo(photo, decisions, settings.style, settings.covered_zones)
        return ImageResult(photo.pixels, face_results(decisions))
