"""The inspector's network and its training, on manipulations that are made up as it goes."""

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.inference.runtime import Network
from passerby.export import augment
from passerby.export.convert import as_network
from passerby.export.covers.donors import Donors
from passerby.export.covers.manipulate import manipulate, put_on_sunglasses
from passerby.export.detector.network import Detector
from passerby.export.loop import Training, restore
from passerby.export.mobilenet import mobilenet_stages, narrowing, standardised
from passerby.export.pools import Pool, face_pool, mistake_pool
from passerby.export.scenes import Scene
from passerby.host.audit.inspector import (
    BOX_CHANNELS,
    CROP_FACE_SIZES,
    CROP_PX,
    FULL_CHANNEL,
    HEAD_CHANNEL,
    MANIPULATED_CHANNEL,
    METHOD_CHANNELS,
    METHODS,
    PART_CHANNELS,
    PARTS,
)

_BATCH, _STEPS = 96, 4000
# A crop is manipulated at no more than this many pixels to a face, in a margin of its own.
_MAX_FACE_PX, _CANVAS_SIZES = 44, 4.0
# Shares of a batch: clear faces, covered faces, the finder's mistakes, covers on no face.
_SHARES = (0.27, 0.43, 0.24, 0.06)


class Inspector(nn.Module):
    """Takes bytes of shape (crop, row, column, BGR); gives the channels of `audit.inspector`."""

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.stages = mobilenet_stages(pretrained=pretrained)
        self.head = nn.Sequential(
            narrowing(96, 24), nn.Dropout(0.1), nn.Conv2d(24, 96, CROP_PX // 16), nn.ReLU()
        )
        self.answer = nn.Linear(96, BOX_CHANNELS.stop)

    def forward(self, crops_bgr: Tensor) -> Tensor:
        answers: Tensor = self.answer(self.head(self.stages(standardised(crops_bgr))).flatten(1))
        return answers


class Examples:
    def __init__(self, scenes: list[Scene], finder: Network) -> None:
        self._scenes, self._donors = scenes, Donors(scenes)
        self._faces, self._mistakes = face_pool(scenes), mistake_pool(scenes, finder)
        anywhere = [_random_boxes(scene, np.random.default_rng(0)) for scene in scenes]
        self._anywhere = Pool.of(anywhere, [np.ones(len(found)) for found in anywhere])

    def batch(self, count: int, rng: Generator) -> tuple[Pixels, Floats]:
        crops, targets = zip(*(self._example(rng) for _ in range(count)), strict=True)
        return np.stack(crops), np.stack(targets)

    def _example(self, rng: Generator) -> tuple[Pixels, Floats]:
        kind = rng.choice(4, p=_SHARES)
        scene, box = (self._faces, self._faces, self._mistakes, self._anywhere)[kind].draw(rng)
        size = boxes.sizes(box)
        face_px = min(size[0], _MAX_FACE_PX if rng.random() < 0.8 else rng.uniform(12, 30))
        side, tilt = round(face_px * _CANVAS_SIZES), rng.normal(0, 0.1)
        pyramid = self._scenes[scene].pyramid
        canvas = pyramid.crops(boxes.centres(box), size * _CANVAS_SIZES, tilt, side)[0]
        canvas = canvas[:, ::-1].copy() if rng.random() < 0.5 else canvas
        box = boxes.around(np.full((1, 2), side / 2), boxes.extents(box) * face_px / size)
        target = np.zeros(BOX_CHANNELS.stop, np.float32)
        target[HEAD_CHANNEL] = kind < 2
        canvas = self._as_shot(canvas, box[0], kind < 2, rng)
        if kind in (1, 3):
            done = manipulate(canvas, box[0], rng, lambda: self._donors.draw(rng))
            target[MANIPULATED_CHANNEL], target[FULL_CHANNEL] = 1, done.is_full
            target[METHOD_CHANNELS] = [method == done.method for method in METHODS]
            target[PART_CHANNELS] = [part in done.parts for part in PARTS]
        if rng.random() < 0.8:
            canvas = augment.compress(canvas, int(rng.integers(45, 98)))
        seen = face_px * np.exp(rng.normal(0, 0.16, 1))
        shift = rng.normal(0, 0.1, 2)
        crop = Pyramid(canvas).crops(
            side / 2 - shift[None] * seen, seen * CROP_FACE_SIZES, 0, CROP_PX
        )[0]
        target[BOX_CHANNELS] = *shift, *np.log(boxes.extents(box)[0] / seen)
        if rng.random() < 0.08:
            middle = np.array([1, 1, 2, 2]) * CROP_PX / 3
            augment.cut_off(crop, middle, int(rng.integers(4)), rng.uniform(-0.6, 0.25))
        return crop, target

    def _as_shot(self, canvas: Pixels, box: Floats, is_face: bool, rng: Generator) -> Pixels:
        """What may look like a manipulation of this face, but is none."""
        size = boxes.sizes(box[None])[0]
        if is_face and size > 18 and rng.random() < 0.08:
            put_on_sunglasses(canvas, box, rng)
        if rng.random() < 0.1:
            canvas = cv2.GaussianBlur(canvas, (0, 0), size * rng.uniform(0.015, 0.06))
        if rng.random() < 0.35:
            canvas = augment.degrade(canvas, rng)
        if rng.random() < 0.2:
            # A neighbour's cover.
            step = boxes.rotated(np.array([rng.uniform(1.5, 2.2), 0]), rng.uniform(-3.6, 0.5))
            beside = canvas.copy()
            done = manipulate(
                beside, box + np.tile(step * size, 2), rng, lambda: self._donors.draw(rng)
            )
            canvas = canvas if "body" in done.parts else beside
        return canvas


def _random_boxes(scene: Scene, rng: Generator) -> Floats:
    size_wh = scene.pyramid.width, scene.pyramid.height
    extents = 2 ** rng.uniform(4, 6.5, (40, 1)) * (0.9, 1.1)
    found = boxes.around(rng.uniform((0, 0), size_wh, (40, 2)), extents)
    occupied = np.concatenate([scene.boxes_xyxy, scene.people_xyxy])
    return np.asarray(found[~boxes.intersections(found, occupied).any(axis=1)])


def train_inspector(scenes: list[Scene], training: Training) -> Inspector:
    finder = restore(Detector(), training.checkpoints, "finder").to(training.device)
    examples = Examples(scenes, as_network(finder))
    training.begin()
    inspector = training.place(Inspector(pretrained=True))

    def loss(rng: Generator) -> Tensor:
        crops, targets = map(training.tensor, examples.batch(_BATCH, rng))
        with training.half_precision():
            answers = inspector(crops).float()
        errors = functional.binary_cross_entropy_with_logits(answers, targets, reduction="none")
        method = functional.cross_entropy(
            answers[:, METHOD_CHANNELS], targets[:, METHOD_CHANNELS], reduction="none"
        )
        box = functional.smooth_l1_loss(answers, targets, beta=0.05, reduction="none")
        changed, is_head = targets[:, MANIPULATED_CHANNEL], targets[:, HEAD_CHANNEL]
        cover = errors[:, FULL_CHANNEL] + 0.1 * errors[:, PART_CHANNELS].sum(dim=1)
        return (
            2 * errors[:, MANIPULATED_CHANNEL]
            + 0.4 * (errors[:, HEAD_CHANNEL] + method)
            + is_head * (changed * cover + 0.3 * box[:, BOX_CHANNELS].sum(dim=1))
        ).mean()

    new = nn.ModuleList([inspector.head, inspector.answer])
    groups = [
        {"params": inspector.stages.parameters(), "lr": 1.5e-3, "weight_decay": 0.03},
        {"params": new.parameters(), "lr": 2e-3, "weight_decay": 0.05},
    ]
    training.fit("inspector", inspector, loss, _STEPS, groups)
    return inspector
