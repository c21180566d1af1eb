"""Fine-tunes the detector, with its starting weights as a teacher.

The teacher sees a clean crop and the student a damaged one. The student repeats the teacher
except where the labels show the teacher to be wrong, so a few hundred photos cannot make it
forget what YuNet learned from thirteen thousand.
"""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.proposals import BOX_CHANNELS, LANDMARK_CHANNELS, SCORE_CHANNELS
from passerby.export import augment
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
_SCHEDULE = Schedule(float_steps=3000, int8_steps=700, rate=6e-4)
# Squared score that a labelled face's best cell is raised to, and what remains of a false one's.
_FACE_FLOOR, _FALSE_SHARE = 0.3, 0.3


@dataclass(frozen=True)
class Example:
    clean_bgr: Pixels
    damaged_bgr: Pixels
    boxes_xyxy: Floats


def train_detector(scenes: list[Scene], training: Training) -> Detector:
    rng = training.begin()
    teacher = pretrained_detector().to(training.device).eval()
    student = copy.deepcopy(teacher)

    def loss(rng: Generator) -> Tensor:
        batch = [_example(scenes, rng) for _ in range(_BATCH)]
        with torch.no_grad():
            taught = cell_list(teacher(training.tensor(np.stack([e.clean_bgr for e in batch]))))
        corrected = [
            _correct(t, e.boxes_xyxy) for t, e in zip(taught.cpu().numpy(), batch, strict=True)
        ]
        targets = training.tensor(np.stack(corrected))
        answers = cell_list(student(training.tensor(np.stack([e.damaged_bgr for e in batch]))))
        return _loss(answers, targets)

    fine_tune("detector", student, loss, calibration_images(scenes, rng), _SCHEDULE, training)
    return student


def calibration_images(scenes: list[Scene], rng: Generator) -> Pixels:
    return np.stack([_example(scenes, rng).damaged_bgr for _ in range(96)])


def _example(scenes: list[Scene], rng: Generator) -> Example:
    clean, faces = random_view(scenes, rng)
    damaged = clean.copy()
    if rng.random() < 0.3:
        for face in faces[(boxes.sizes(faces) > 20) & (rng.random(len(faces)) < 0.5)]:
            augment.hide_part(damaged, face, rng)
        damaged = augment.degrade(damaged, rng)
    return Example(clean, damaged, faces)


def _correct(taught: Floats, faces_xyxy: Floats) -> Floats:
    """The teacher's cells as targets: channel 0 is the squared score, 1 the landmarks' weight."""
    targets = taught.copy()
    squared = 1 / (1 + np.exp(-taught[:, SCORE_CHANNELS].clip(-30))).prod(axis=1)
    targets[:, 0] = targets[:, 1] = squared
    offsets, log_extents = np.hsplit(taught[:, BOX_CHANNELS], 2)
    guesses = boxes.around(CELL_ORIGINS + offsets, np.exp(log_extents.clip(-5, 5))) * CELL_STRIDES
    overlap = boxes.overlaps(guesses, faces_xyxy)
    targets[overlap.max(axis=1, initial=0) < 0.2, 0] *= _FALSE_SHARE
    centres = boxes.centres(faces_xyxy)
    in_view = ((centres > 0) & (centres < CROP_PX)).all(axis=1)
    for face in np.flatnonzero(in_view & (boxes.sizes(faces_xyxy) >= 10)):
        cell = np.argmax(overlap[:, face] ** 3 * (squared**0.25 + 0.02))
        stride = CELL_STRIDES[cell]
        targets[cell, 0] = max(squared[cell], _FACE_FLOOR)
        offset = centres[face] / stride - CELL_ORIGINS[cell]
        targets[cell, BOX_CHANNELS] = *offset, *np.log(boxes.extents(faces_xyxy)[face] / stride)
    return targets


def _loss(answers: Tensor, targets: Tensor) -> Tensor:
    squared = answers[..., SCORE_CHANNELS].sigmoid().prod(dim=-1).clamp(1e-7, 1 - 1e-6)
    score = functional.binary_cross_entropy(squared, targets[..., 0], reduction="sum")
    errors = functional.smooth_l1_loss(answers, targets, beta=0.1, reduction="none")
    # Every cell keeps a little weight, or boxes of low-scoring proposals would drift.
    box = errors[..., BOX_CHANNELS].sum(dim=-1) * (targets[..., 0].sqrt() + 0.002)
    landmarks = errors[..., LANDMARK_CHANNELS].sum(dim=-1) * (targets[..., 1] + 0.0005)
    return (score + 0.15 * box.sum() + 0.15 * landmarks.sum()) / len(answers)
