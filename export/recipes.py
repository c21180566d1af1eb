"""For each model: how its checkpoint becomes something to export."""

from pathlib import Path

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.proposals import SCORE_CHANNELS, STRIDES, propose
from passerby.agent.detect.verifier import CROP_FACE_SIZES, CROP_PX, FACE_CHANNEL
from passerby.agent.inference.runtime import Network
from passerby.agent.inference.store import ModelName
from passerby.agent.roles.features import encode
from passerby.export.convert import Exportable, as_network
from passerby.export.detector.network import Convolution, Detector
from passerby.export.detector.train import calibration_images
from passerby.export.loop import restore
from passerby.export.roles.network import Ensemble
from passerby.export.roles.views import random_view
from passerby.export.scenes import Scene, face_scenes
from passerby.export.verifier.network import Verifier
from passerby.host.evaluate.role_tables import RolePhoto, read_feature_table

_PHOTOS = 40
_CONVOLUTIONAL = ["Conv", "Relu", "MaxPool", "Add", "Resize"]


def recipes(
    checkpoints: Path, faces: Path | None, table: Path | None
) -> dict[ModelName, Exportable]:
    models: dict[ModelName, Exportable] = {}
    if faces is not None:
        train, tune = face_scenes(faces, "train"), face_scenes(faces, "tune")
        models["detector"] = _detector(checkpoints, train, tune)
        models["verifier"] = _verifier(checkpoints, train, tune)
    if table is not None:
        models["roles"] = _roles(checkpoints, read_feature_table(table))
    return models


def _detector(checkpoints: Path, train: list[Scene], tune: list[Scene]) -> Exportable:
    detector = restore(Detector(), checkpoints, "detector")
    layers = {
        f"{name}.conv.weight": m
        for name, m in detector.named_modules()
        if isinstance(m, Convolution)
    }
    last = [name for name in layers if name.startswith("heads") and "depthwise" in name]
    step = STRIDES[-1]
    whole = [
        s.pyramid[0][: s.pyramid.height // step * step, : s.pyramid.width // step * step]
        for s in tune
    ]
    return Exportable(
        detector,
        calibration=np.split(calibration_images(train, np.random.default_rng(0)), 6),
        held_out=[np.ascontiguousarray(image[None]) for image in whole[:_PHOTOS]],
        probabilities=lambda maps: np.concatenate(
            [np.sqrt(_sigmoid(cells[:, SCORE_CHANNELS]).prod(axis=1)).ravel() for cells in maps]
        ),
        free_axes={0: 1, 1: step, 2: step},
        int8_operators=_CONVOLUTIONAL,
        # The ranges that training rounded to.
        ranges={
            name: tuple(m.rounding.bounds.tolist())
            for name, m in layers.items()
            if name not in last
        },
        float_layers=last,
    )


def _verifier(checkpoints: Path, train: list[Scene], tune: list[Scene]) -> Exportable:
    detector = as_network(restore(Detector(), checkpoints, "detector"))
    return Exportable(
        restore(Verifier(), checkpoints, "verifier"),
        calibration=_proposal_crops(detector, train),
        held_out=_proposal_crops(detector, tune),
        probabilities=lambda answers: _sigmoid(answers[0][:, FACE_CHANNEL]),
        free_axes={0: 1},
        int8_operators=["Conv", "Relu"],
    )


def _roles(checkpoints: Path, photos: list[RolePhoto]) -> Exportable:
    rng = np.random.default_rng(0)
    groups = [photo for photo in photos if len(photo.faces) > 2]
    views = [
        random_view(groups[index], rng)[0][None] for index in rng.integers(len(groups), size=600)
    ]
    return Exportable(
        restore(Ensemble(encode(photos[0].faces).shape[1]), checkpoints, "roles"),
        calibration=views[::2],
        held_out=views[1::2],
        probabilities=lambda answers: answers[0].ravel(),
        free_axes={1: 1},
        int8_operators=["MatMul"],
    )


def _proposal_crops(detector: Network, scenes: list[Scene]) -> list[Pixels]:
    batches = []
    for scene in scenes[:: max(1, len(scenes) // _PHOTOS)]:
        found = propose(detector, scene.pyramid, 0.1).boxes_xyxy[:64]
        sides = boxes.sizes(found) * CROP_FACE_SIZES
        batches.append(scene.pyramid.crops(boxes.centres(found), sides, 0, CROP_PX))
    return [batch for batch in batches if len(batch) > 1]


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits)))
