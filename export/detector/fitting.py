"""What it takes to fine-tune the detector's network, for faces or for anything else."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.proposals import STRIDES
from passerby.export.detector.network import Detector
from passerby.export.detector.ranges import equalise_channels, simulate_int8
from passerby.export.loop import Training
from passerby.export.scenes import Scene, View

CROP_PX = 192
CELL_STRIDES = np.concatenate([np.full(((CROP_PX // s) ** 2, 1), s) for s in STRIDES])
CELL_ORIGINS = np.concatenate(
    [np.indices((CROP_PX // s, CROP_PX // s)).reshape(2, -1)[::-1].T for s in STRIDES]
)


@dataclass(frozen=True)
class Schedule:
    float_steps: int
    int8_steps: int
    rate: float


def fine_tune(
    name: str,
    network: Detector,
    loss: Callable[[Generator], Tensor],
    calibration_bgr: Pixels,
    schedule: Schedule,
    training: Training,
) -> None:
    """First in float, and then more gently with simulated int8 rounding."""

    def fit(phase: str, steps: int, rate: float) -> None:
        # Without batch norm, layers differ greatly in scale, so each moves relative to its own.
        groups = [
            {"params": [w], "lr": rate * float(w.detach().abs().mean()), "weight_decay": 0}
            for w in network.parameters()
        ]
        training.fit(f"{name}-{phase}", network, loss, steps, groups)

    equalise_channels(network, training.tensor(calibration_bgr))
    fit("float", schedule.float_steps, schedule.rate)
    simulate_int8(network, training.tensor(calibration_bgr))
    fit("int8", schedule.int8_steps, schedule.rate / 4)


def random_view(scenes: list[Scene], rng: Generator) -> tuple[Pixels, Floats]:
    """A crop at any zoom, mostly around a face, and the boxes of the faces that it touches."""
    scene = scenes[rng.integers(len(scenes))]
    centre = rng.uniform((0, 0), (scene.pyramid.width, scene.pyramid.height))
    zoom = 2 ** rng.uniform(-2.5, 0.2)
    if len(scene.boxes_xyxy) and rng.random() < 0.7:
        face = scene.boxes_xyxy[[rng.integers(len(scene.boxes_xyxy))]]
        zoom = min(1.5, 2 ** rng.uniform(3.3, 7) / boxes.sizes(face)[0])
        centre = boxes.centres(face)[0] + rng.uniform(-0.45, 0.45, 2) * CROP_PX / zoom
    angle = rng.uniform(-0.9, 0.9) if rng.random() < 0.15 else 0.0
    view = View(centre, zoom, angle, CROP_PX, is_mirrored=rng.random() < 0.5)
    return view.of(scene.pyramid), view.seen(scene.boxes_xyxy)


def cell_list(maps: list[Tensor]) -> Tensor:
    """All strides' cells in one list, of shape (image, cell, channel)."""
    return torch.cat([cells.flatten(2) for cells in maps], dim=2).transpose(1, 2)
