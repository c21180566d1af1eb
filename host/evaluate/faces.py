"""Measures exposure on labelled photos, by redacting them and reading the saved files."""

import tempfile
from pathlib import Path

from passerby.agent.errors import InputError
from passerby.agent.jobs.batch import Progress, redact_files
from passerby.agent.settings import Settings
from passerby.agent.source.photo import read_photo
from passerby.host.evaluate.exposure import Exposure
from passerby.host.evaluate.labelled_photos import LabelledPhoto


def evaluate_faces(
    photos: list[LabelledPhoto], settings: Settings, progress: Progress = lambda done, total: None
) -> Exposure:
    in_black = settings.model_copy(update={"cover": "all", "style": "black"})
    with tempfile.TemporaryDirectory() as folder:
        result = redact_files([photo.path for photo in photos], folder, in_black, progress)
        if result.failed:
            raise InputError(str(result.failed[0].error))
        return score_outputs(photos, Path(folder))


def score_outputs(photos: list[LabelledPhoto], folder: Path) -> Exposure:
    """Scores any tool's copies, which are covered in black and have the originals' names."""
    exposure = Exposure()
    for photo in photos:
        original, copy = photo.read_bgr(), read_photo(folder / photo.path.name).bgr()
        if copy.shape != original.shape:
            raise InputError(f"{folder / photo.path.name}: not the size of the original")
        exposure.add(original, copy, photo.labels)
    return exposure
