"""For each model: how its checkpoint becomes something to export."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect import referee
from passerby.agent.detect.close_up import CloseUp
from passerby.agent.detect.proposals import SCORE_CHANNELS, STRIDES, propose
from passerby.agent.detect.verifier import CROP, FACE_CHANNEL
from passerby.agent.errors import UsageError
from passerby.agent.inference.runtime import Network
from passerby.agent.inference.store import ModelName
from passerby.agent.risk.cues import evidence
from passerby.agent.roles.features import encode
from passerby.export.convert import Exportable, as_network
from passerby.export.covers.finder import covered_views
from passerby.export.covers.inspector import Examples, Inspector
from passerby.export.cues.network import CueModel
from passerby.export.cues.train import clothes_crops
from passerby.export.detector.network import Convolution, Detector
from passerby.export.detector.train import calibration_images
from passerby.export.loop import restore
from passerby.export.referee.network import Referee
from passerby.export.roles.network import Ensemble
from passerby.export.roles.views import random_view
from passerby.export.scenes import Scene, face_scenes
from passerby.export.verifier.network import Verifier
from passerby.host.audit.inspector import MANIPULATED_CHANNEL
from passerby.host.evaluate.role_tables import RolePhoto, read_feature_table

_PHOTOS, _CROPS = 40, 512
_CONVOLUTIONAL = ["Conv", "Relu", "MaxPool", "Add", "Resize"]


def recipes(
    checkpoints: Path, faces: Path | None, table: Path | None
) -> dict[ModelName, Exportable]:
    """With `faces`, every model that looks at pixels and has a checkpoint."""
    models: dict[ModelName, Exportable] = {}
    if faces is not None:
        trained = [name for name in _FROM_PIXELS if (checkpoints / f"{name}.pt").is_file()]
        if not trained:
            raise UsageError(
                f"{checkpoints}: no checkpoint of {', '.join(_FROM_PIXELS)}; train one first"
            )
        train, tune = face_scenes(faces, "train"), face_scenes(faces, "tune")
        models = {name: _FROM_PIXELS[name](checkpoints, train, tune) for name in trained}
    if table is not None:
        models["roles"] = _roles(checkpoints, read_feature_table(table))
    return models


def _detector(checkpoints: Path, train: list[Scene], tune: list[Scene]) -> Exportable:
    step = STRIDES[-1]
    whole = [
        s.pyramid[0][: s.pyramid.height // step * step, : s.pyramid.width // step * step]
        for s in tune
    ]
    return _proposer(
        restore(Detector(), checkpoints, "detector"),
        calibration_images(train, np.random.default_rng(0)),
        [np.ascontiguousarray(image[None]) for image in whole[:_PHOTOS]],
    )


def _finder(checkpoints: Path, train: list[Scene], tune: list[Scene]) -> Exportable:
    calibration, held_out = (covered_views(s, np.random.default_rng(0)) for s in (train, tune))
    return _proposer(restore(Detector(), checkpoints, "finder"), calibration, np.split(held_out, 6))


def _proposer(detector: Detector, calibration: Pixels, held_out: list[Pixels]) -> Exportable:
    layers = {
        f"{name}.conv.weight": m
        for name, m in detector.named_modules()
        if isinstance(m, Convolution)
    }
    last = [name for name in layers if name.startswith("heads") and "depthwise" in name]
    return Exportable(
        detector,
        calibration=np.split(calibration, 6),
        held_out=held_out,
        probabilities=lambda maps: np.concatenate(
            [np.sqrt(_sigmoid(cells[:, SCORE_CHANNELS]).prod(axis=1)).ravel() for cells in maps]
        ),
        free_axes={0: 1, 1: STRIDES[-1], 2: STRIDES[-1]},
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
    network = restore(Verifier(), checkpoints, "verifier")
    # These layers hold few of the weights, and would add a third to int8's error.
    small = [
        name
        for name, weights in network.named_parameters()
        if weights.ndim == 4 and name.startswith(("objects.0.", "objects.2.", "faces."))
    ]
    return Exportable(
        network,
        calibration=_proposal_crops(detector, train, CROP),
        held_out=_proposal_crops(detector, tune, CROP),
        probabilities=lambda answers: _sigmoid(answers[0][:, FACE_CHANNEL]),
        free_axes={0: 1},
        int8_operators=["Conv", "Relu"],
        float_layers=small,
    )


def _referee(checkpoints: Path, train: list[Scene], tune: list[Scene]) -> Exportable:
    detector = as_network(restore(Detector(), checkpoints, "detector"))
    return Exportable(
        restore(Referee(), checkpoints, "referee"),
        calibration=_proposal_crops(detector, train, referee.CROP),
        held_out=_proposal_crops(detector, tune, referee.CROP),
        probabilities=lambda answers: _sigmoid(answers[0][:, referee.FACE_CHANNEL]),
        free_axes={0: 1},
        int8_operators=[*_CONVOLUTIONAL, "Clip"],
    )


def _inspector(checkpoints: Path, train: list[Scene], tune: list[Scene]) -> Exportable:
    finder, rng = as_network(restore(Detector(), checkpoints, "finder")), np.random.default_rng(0)
    calibration, held_out = (
        np.split(Examples(scenes[:_PHOTOS], finder).batch(_CROPS, rng)[0], 8)
        for scenes in (train, tune)
    )
    return Exportable(
        restore(Inspector(), checkpoints, "inspector"), calibration, held_out,
        probabilities=lambda answers: _sigmoid(answers[0][:, MANIPULATED_CHANNEL]),
        free_axes={0: 1}, int8_operators=["Conv", "Relu"],
    )  # fmt: skip


def _cues(checkpoints: Path, train: list[Scene], tune: list[Scene]) -> Exportable:
    rng = np.random.default_rng(0)
    calibration, held_out = (np.split(clothes_crops(s, _CROPS, rng), 8) for s in (train, tune))

    def matches(answers: list[Floats]) -> Floats:
        stripes = answers[0] / np.linalg.norm(answers[0], axis=2, keepdims=True)
        return _sigmoid(evidence(stripes, stripes)[np.triu_indices(len(stripes), 1)])

    return Exportable(
        restore(CueModel(), checkpoints, "cues"), calibration, held_out, matches, free_axes={0: 1},
        int8_operators=["Conv", "Relu"],
    )  # fmt: skip


_FROM_PIXELS: dict[ModelName, Callable[[Path, list[Scene], list[Scene]], Exportable]] = {
    "detector": _detector, "verifier": _verifier, "referee": _referee, "cues": _cues,
    "finder": _finder, "inspector": _inspector,
}  # fmt: skip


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


def _proposal_crops(detector: Network, scenes: list[Scene], crop: CloseUp) -> list[Pixels]:
    batches = []
    for scene in scenes[:: max(1, len(scenes) // _PHOTOS)]:
        found = propose(detector, scene.pyramid, 0.1).boxes_xyxy[:64]
        batches.append(crop.cut(scene.pyramid, found))
    return [batch for batch in batches if len(batch) > 1]


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits)))
