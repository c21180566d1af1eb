"""Scores the role classifier on a feature table, on boxes alone, or on real pixels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats
from passerby.agent.cover.paint import hidden_pixels
from passerby.agent.errors import InputError
from passerby.agent.faces import Faces
from passerby.agent.pipeline import Pipeline
from passerby.agent.roles.classifier import RoleClassifier
from passerby.agent.roles.features import Measurements, face_patch, regions
from passerby.agent.settings import Settings
from passerby.agent.source.stills import read_photo
from passerby.agent.threads import map_photos
from passerby.host.evaluate.labelled_photos import Split, boxes_of, split_of
from passerby.host.evaluate.role_tables import RoleBoxRow, RolePhoto, are_bystanders
from passerby.host.evaluate.tables import read_by_photo

_SUBJECT_COUNTS = {
    "0": (0, 0),
    **{str(n): (n, n) for n in range(1, 6)},
    "6-10": (6, 10),
    ">10": (11, np.inf),
}
_USUAL_PHOTO_WH = (640, 480)


@dataclass(frozen=True)
class RoleScores:
    """Bystander is the positive class. A ratio with nothing to divide by is None."""

    faces: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    fpr: float | None
    accuracy_by_subjects: dict[str, float | None]

    @classmethod
    def of(cls, truths: list[Flags], guesses: list[Flags]) -> "RoleScores":
        """Takes an array for each photo, true for bystanders."""
        truth, guess = np.concatenate(truths), np.concatenate(guesses)
        subjects = np.concatenate([np.full(len(photo), (~photo).sum()) for photo in truths])
        is_right = truth == guess
        return cls(
            faces=len(truth),
            accuracy=_mean(is_right),
            precision=_mean(truth[guess]),
            recall=_mean(guess[truth]),
            f1=_mean(np.concatenate([truth[guess], guess[truth]])),
            fpr=_mean(guess[~truth]),
            accuracy_by_subjects={
                name: _mean(is_right[(subjects >= low) & (subjects <= high)])
                for name, (low, high) in _SUBJECT_COUNTS.items()
            },
        )


def _mean(flags: Flags) -> float | None:
    return float(flags.mean()) if len(flags) else None


def evaluate_table(photos: list[RolePhoto], settings: Settings) -> tuple[RoleScores, float]:
    """Scores at even odds, as the paper does, and the expected calibration error."""
    classifier = RoleClassifier(settings.model_store.load("roles"))
    chances = [1 - classifier.subject_probabilities(photo.faces) for photo in photos]
    truths = [photo.is_bystander for photo in photos]
    scores = RoleScores.of(truths, [chance >= 0.5 for chance in chances])
    return scores, _calibration_error(np.concatenate(truths), np.concatenate(chances))


def _calibration_error(truth: Flags, chance: Floats) -> float:
    tenths = (chance * 10).astype(int).clip(0, 9)
    return float(np.abs(np.bincount(tenths, chance - truth)).sum() / len(truth))


def read_box_table(path: Path) -> list[RolePhoto]:
    """For boxes without their photos. Each photo is taken to be COCO's usual 640x480.

    It is stood on end, or enlarged, where its boxes need that.
    """
    photos = []
    for name, rows in read_by_photo(path, RoleBoxRow).items():
        faces = Faces.frontal(boxes_of(rows))
        reach = faces.boxes_xyxy[:, 2:].max(axis=0)
        size = np.maximum(reach, _USUAL_PHOTO_WH[:: -1 if reach[1] > max(reach[0], 480) else 1])
        cells = regions(faces.landmarks_xy[:, :2].mean(axis=1) / size)
        unknown = np.full(len(rows), np.nan)
        shares = boxes.areas(faces.boxes_xyxy) / size.prod()
        measured = Measurements(shares, unknown, cells, unknown, unknown, unknown, unknown)
        photos.append(RolePhoto(name, measured, are_bystanders(rows)))
    return photos


def evaluate_pixels(
    table: Path, images: Path, settings: Settings, split: Split = "all", min_px: float = 0
) -> RoleScores:
    """Runs the whole pipeline at its own threshold, and looks at what it would cover.

    A bystander is right only if 90% of the face is covered, and a subject if under 10% is.
    """
    labelled = {
        n: rows
        for n, rows in read_by_photo(table, RoleBoxRow).items()
        if split in ("all", split_of(n))
    }
    if not labelled:
        raise InputError(f"{table}: no photo falls into the '{split}' split")
    pipeline = Pipeline(settings)

    def guess(name: str) -> Flags:
        image_bgr = read_photo(images / name).bgr()
        decisions = pipeline.decide(image_bgr)
        faces, kept = decisions.faces, decisions.is_subject
        hidden = hidden_pixels(image_bgr.shape, faces[~kept], faces[kept])
        shares = np.array([face_patch(hidden, row.core_xyxy).mean() for row in labelled[name]])
        return np.asarray(shares >= np.where(are_bystanders(labelled[name]), 0.9, 0.1))

    guesses = list(map_photos(guess, labelled))
    counted = [
        np.array([min(row.w, row.h) >= min_px for row in rows]) for rows in labelled.values()
    ]
    truths = [
        are_bystanders(rows)[kept] for rows, kept in zip(labelled.values(), counted, strict=True)
    ]
    return RoleScores.of(
        truths, [guess[kept] for guess, kept in zip(guesses, counted, strict=True)]
    )
