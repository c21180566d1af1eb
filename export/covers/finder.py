"""Trains the finder: the detector's network, taught to propose covered heads and regions.

It is not corrected on clear faces, as the inspector looks at all of those anyway.
"""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.proposals import BOX_CHANNELS, SCORE_CHANNELS
from passerby.export import augment
from passerby.export.covers.donors import Donors
from passerby.export.covers.manipulate import manipulate
from passerby.export.detector.fitting import (
    CELL_ORIGINS,
    CELL_STRIDES,
    CROP_PX,
    Schedule,
    cell_list,
    fine_tune,
    random_view,
)
from passerby.export.detector.network import Detector
from passerby.export.detector.yunet_weights import pretrained_detector
from passerby.export.loop import Training
from passerby.export.scenes import Scene

_BATCH = 16
_SCHEDULE = Schedule(float_steps=4500, int8_steps=400, rate=8e-3)
_MAX_COVERS = 12
_CELL_CENTRES = (CELL_ORIGINS + 0.5) * CELL_STRIDES


def train_finder(scenes: list[Scene], training: Training) -> Detector:
    rng, donors = training.begin(), Donors(scenes)
    finder = pretrained_detector().to(training.device)

    def loss(rng: Generator) -> Tensor:
        images, targets = zip(*(_example(scenes, donors, rng) for _ in range(_BATCH)), strict=True)
        answers = cell_list(finder(training.tensor(np.stack(images))))
        return _loss(answers, training.tensor(np.stack(targets)))

    fine_tune("finder", finder, loss, covered_views(scenes, rng), _SCHEDULE, training)
    return finder


def covered_views(scenes: list[Scene], rng: Generator) -> Pixels:
    donors = Donors(scenes)
    return np.stack([_example(scenes, donors, rng)[0] for _ in range(96)])


def _example(scenes: list[Scene], donors: Donors, rng: Generator) -> tuple[Pixels, Floats]:
    image, faces = random_view(scenes, rng)
    if rng.random() < 0.3:
        image = augment.degrade(image, rng)
    chosen = np.flatnonzero((boxes.sizes(faces) >= 9) & (rng.random(len(faces)) < 0.8))
    chosen = rng.permutation(chosen)[:_MAX_COVERS]
    covered = faces[chosen]
    if rng.random() < 0.25:
        extent = 2 ** rng.uniform(3.7, 6) * np.array([[0.9, 1.1]])
        covered = np.concatenate([boxes.around(rng.uniform(0, CROP_PX, (1, 2)), extent), covered])
    for box in covered:
        manipulate(image, box, rng, lambda: donors.draw(rng))
    if rng.random() < 0.75:
        image = augment.compress(image, int(rng.integers(45, 98)))
    return image, _targets(covered, np.delete(faces, chosen, axis=0))


def _targets(covered_xyxy: Floats, clear_xyxy: Floats) -> Floats:
    """For each cell: whether it should propose, the weight of that, and the box."""
    targets = np.zeros((len(CELL_STRIDES), BOX_CHANNELS.stop), np.float32)
    targets[:, 1] = 1
    # A cell that is on a face but not chosen for it may answer as it likes.
    for box in np.concatenate([covered_xyxy, clear_xyxy]):
        targets[_distances(box) < 0.5, 1] = 0
    for box, size in zip(covered_xyxy, boxes.sizes(covered_xyxy), strict=True):
        centre, extent = boxes.centres(box[None])[0], boxes.extents(box[None])[0]
        stride = 8 if size < 28 else 16 if size < 64 else 32
        distances = np.where(CELL_STRIDES[:, 0] == stride, _distances(box), np.inf)
        if ((centre > 0) & (centre < CROP_PX)).all():
            cells = distances <= max(distances.min(), 0.3)
            targets[cells, 0], targets[cells, 1] = 1, 4 / cells.sum()
            targets[cells, 2:4] = centre / stride - CELL_ORIGINS[cells]
            targets[cells, 4:6] = np.log(extent / stride)
    return targets


def _distances(box_xyxy: Floats) -> Floats:
    """From the box's centre to each cell, in box sizes."""
    gaps = np.abs(_CELL_CENTRES - boxes.centres(box_xyxy[None])).max(axis=1)
    return np.asarray(gaps / boxes.sizes(box_xyxy[None]))


def _loss(answers: Tensor, targets: Tensor) -> Tensor:
    wanted, weight = targets[..., 0], targets[..., 1]
    log_squared = functional.logsigmoid(answers[..., SCORE_CHANNELS]).sum(dim=-1).clamp(max=-1e-6)
    entropy = -wanted * log_squared - (1 - wanted) * torch.log(-torch.expm1(log_squared))
    box = functional.smooth_l1_loss(
        answers[..., BOX_CHANNELS], targets[..., BOX_CHANNELS], beta=0.1, reduction="none"
    )
    return (weight * (entropy + 0.5 * wanted * box.sum(dim=-1))).sum() / len(answers)
