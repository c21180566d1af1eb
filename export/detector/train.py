"""Fine-tunes the detector, with its starting weights as a teacher.

The teacher sees a clean crop and the student a damaged one. The student repeats the teacher
except where the labels show the teacher to be wrong, so a few hundred photos cannot make it
forget what YuNet learned from thirteen thousand.
"""

import copy
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.proposals import BOX_CHANNELS, LANDMARK_CHANNELS, SCORE_CHANNELS, STRIDES
from passerby.export import augment
from passerby.export.detector.network import Detector
from passerby.export.detector.ranges import equalise_channels, simulate_int8
from passerby.export.detector.yunet_weights import pretrained_detector
from passerby.export.loop import Training
from passerby.export.scenes import Scene

CROP_PX = 192
_BATCH = 16
_FLOAT_STEPS, _INT8_STEPS = 3000, 700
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
    calibration = training.tensor(calibration_images(scenes, rng))
    equalise_channels(student, calibration)

    def loss(rng: Generator) -> Tensor:
        batch = [_example(scenes, rng) for _ in range(_BATCH)]
        with torch.no_grad():
            taught = _cells(teacher(training.tensor(np.stack([e.clean_bgr for e in batch]))))
        corrected = [
            _correct(t, e.boxes_xyxy) for t, e in zip(taught.cpu().numpy(), batch, strict=True)
        ]
        targets = training.tensor(np.stack(corrected))
        answers = _cells(student(training.tensor(np.stack([e.damaged_bgr for e in batch]))))
        return _loss(answers, targets)

    for name, steps, rate in (("float", _FLOAT_STEPS, 6e-4), ("int8", _INT8_STEPS, 1.5e-4)):
        if name == "int8":
            simulate_int8(student, calibration)
        # Without batch norm, layers differ greatly in scale, so each moves relative to its own.
        groups = [
            {
                "params": [weights],
                "lr": rate * float(weights.detach().abs().mean()),
                "weight_decay": 0,
            }
            for weights in student.parameters()
        ]
        training.fit(f"detector-{name}", student, loss, steps, groups)
    return student


def calibration_images(scenes: list[Scene], rng: Generator) -> Pixels:
    return np.stack([_example(scenes, rng).damaged_bgr for _ in range(96)])


def _example(scenes: list[Scene], rng: Generator) -> Example:
    scene = scenes[rng.integers(len(scenes))]
    centre = rng.uniform((0, 0), (scene.pyramid.width, scene.pyramid.height))
    zoom = 2 ** rng.uniform(-2.5, 0.2)
    if len(scene.boxes_xyxy) and rng.random() < 0.7:
        face = scene.boxes_xyxy[[rng.integers(len(scene.boxes_xyxy))]]
        zoom = min(1.5, 2 ** rng.uniform(3.3, 7) / boxes.sizes(face)[0])
        centre = boxes.centres(face)[0] + rng.uniform(-0.45, 0.45, 2) * CROP_PX / zoom
    angle = rng.uniform(-0.9, 0.9) if rng.random() < 0.15 else 0.0
    side = np.array([CROP_PX / zoom])
    clean = scene.pyramid.crops(centre[None], side, angle, CROP_PX, cv2.BORDER_CONSTANT)[0]
    centres = boxes.rotated(boxes.centres(scene.boxes_xyxy) - centre, -angle) * zoom + CROP_PX / 2
    if rng.random() < 0.5:
        clean, centres = clean[:, ::-1].copy(), (CROP_PX, 0) + centres * (-1, 1)
    faces = boxes.around(centres, boxes.extents(scene.boxes_xyxy) * zoom)
    faces = faces[boxes.intersections(faces, np.array([[0, 0, CROP_PX, CROP_PX]]))[:, 0] > 0]
    damaged = clean.copy()
    if rng.random() < 0.3:
        for face in faces[(boxes.sizes(faces) > 20) & (rng.random(len(faces)) < 0.5)]:
            augment.hide_part(damaged, face, rng)
        damaged = augment.degrade(damaged, rng)
    return Example(clean, damaged, faces)


def _cells(maps: list[Tensor]) -> Tensor:
    """All strides' cells in one list, of shape (image, cell, channel)."""
    return torch.cat([cells.flatten(2) for cells in maps], dim=2).transpose(1, 2)


_CELL_STRIDES = np.concatenate([np.full(((CROP_PX // s) ** 2, 1), s) for s in STRIDES])
_CELL_ORIGINS = np.concatenate(
    [np.indices((CROP_PX // s, CROP_PX // s)).reshape(2, -1)[::-1].T for s in STRIDES]
)


def _correct(taught: Floats, faces_xyxy: Floats) -> Floats:
    """The teacher's cells as targets: channel 0 is the squared score, 1 the landmarks' weight."""
    targets = taught.copy()
    squared = 1 / (1 + np.exp(-taught[:, SCORE_CHANNELS].clip(-30))).prod(axis=1)
    targets[:, 0] = targets[:, 1] = squared
    offsets, log_extents = np.hsplit(taught[:, BOX_CHANNELS], 2)
    guesses = boxes.around(_CELL_ORIGINS + offsets, np.exp(log_extents.clip(-5, 5))) * _CELL_STRIDES
    overlap = boxes.overlaps(guesses, faces_xyxy)
    targets[overlap.max(axis=1, initial=0) < 0.2, 0] *= _FALSE_SHARE
    centres = boxes.centres(faces_xyxy)
    in_view = ((centres > 0) & (centres < CROP_PX)).all(axis=1)
    for face in np.flatnonzero(in_view & (boxes.sizes(faces_xyxy) >= 10)):
        cell = np.argmax(overlap[:, face] ** 3 * (squared**0.25 + 0.02))
        stride = _CELL_STRIDES[cell]
        targets[cell, 0] = max(squared[cell], _FACE_FLOOR)
        offset = centres[face] / stride - _CELL_ORIGINS[cell]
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
