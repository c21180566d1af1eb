"""Passerby's public Python interface. Other modules may change between releases."""

from dataclasses import dataclass

import cv2
import numpy as np

from passerby.agent.arrays import Pixels
from passerby.agent.errors import InputError, ModelError, OutputError, PasserbyError, UsageError
from passerby.agent.inference.runtime import usable_cores
from passerby.agent.jobs.batch import (
    BatchResult,
    FaceResult,
    FileResult,
    face_results,
    redact_files,
)
from passerby.agent.jobs.camera import RunResult, run_camera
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
        self._pipeline = Pipeline(settings or Settings(), usable_cores())

    def redact(self, image_bgr: Pixels) -> ImageResult:
        """Takes an image as OpenCV reads it, and leaves it unchanged."""
        if not isinstance(image_bgr, np.ndarray):
            raise InputError(f"expected an array, not {type(image_bgr).__name__}")
        if image_bgr.dtype != np.uint8 or image_bgr.shape[2:] != (3,) or not image_bgr.size:
            found = f"{image_bgr.dtype} of shape {image_bgr.shape}"
            raise InputError(f"expected uint8 of shape (height, width, 3), not {found}")
        redacted = self._pipeline.redact_photo(
            Photo(cv2.cvtColor(image_bgr, cv2.COLOR_BGR2RGB), "RGB")
        )
        return ImageResult(redacted.picture.bgr(), face_results(redacted.decisions))
