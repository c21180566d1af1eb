"""Measures exposure on labelled photos, by redacting them and reading the saved files."""

import tempfile
from pathlib import Path

from passerby.agent.errors import InputError
from passerby.agent.jobs.one_file import redact_file
from passerby.agent.jobs.plan import Task
from passerby.agent.pipeline import Pipeline
from passerby.agent.progress import Progress, no_progress
from passerby.agent.settings import Settings
from passerby.agent.source.stills import read_photo
from passerby.agent.threads import map_photos
from passerby.host.evaluate.exposure import Exposure
from passerby.host.evaluate.labelled_photos import LabelledPhoto


def evaluate_faces(
    photos: list[LabelledPhoto], settings: Settings, progress: Progress = no_progress
) -> Exposure:
    pipeline = Pipeline(settings.model_copy(update={"cover": "all", "style": "black"}))
    with tempfile.TemporaryDirectory() as folder:
        tasks = [Task(photo.path, Path(folder, str(number))) for number, photo in enumerate(photos)]
        saved = map_photos(lambda task: redact_file(pipeline, task, lambda *_: None), tasks)
        for done, _ in enumerate(saved, start=1):
            progress(done, len(tasks))
        return _score(photos, [task.target for task in tasks])


def score_outputs(photos: list[LabelledPhoto], folder: Path) -> Exposure:
    """Scores any tool's copies, which are covered in black and have the originals' names."""
    return _score(photos, [folder / photo.name for photo in photos])


def _score(photos: list[LabelledPhoto], copies: list[Path]) -> Exposure:
    exposure = Exposure()
    for photo, path in zip(photos, copies, strict=True):
        original, copy = photo.read_bgr(), read_photo(path).bgr()
        if copy.shape != original.shape:
            raise InputError(f"{path}: not the size of the original")
        exposure.add(original, copy, photo.labels)
    return exposure
