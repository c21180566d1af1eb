"""Distils the host's body cues into the small model, on people of whom only the face is labelled.

The student sees a shifted, relit view, and must give the teacher's stripes for the plain one,
and tell them from every other person's.
"""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.risk.cues import MIN_FACE_PX, STRIPE_FEATURES, STRIPES
from passerby.agent.risk.regions import CLOTHES, heads_of
from passerby.export import augment
from passerby.export.cues.network import CueModel
from passerby.export.loop import Training
from passerby.export.pools import Pool
from passerby.export.scenes import Scene
from passerby.host.study.cues import HostCues

_PEOPLE, _BATCH, _STEPS = 20_000, 64, 3500
_TEMPERATURE = 0.1
_MAX_BODY_PX = 160


def train_cues(scenes: list[Scene], training: Training) -> CueModel:
    rng = training.begin()
    crops = clothes_crops(scenes, max(2 * _BATCH, round(_PEOPLE * min(1, training.effort))), rng)
    taught = _teacher_s_stripes(crops, training)
    model = training.place(CueModel(pretrained=True))

    def loss(rng: Generator) -> Tensor:
        rows = rng.choice(len(crops), _BATCH, replace=False)
        views = training.tensor(np.stack([another_view(crop, rng) for crop in crops[rows]]))
        with training.half_precision():
            stripes = functional.normalize(model(views).float(), dim=2)
        likeness = stripes.flatten(1) @ taught[rows].flatten(1).T / STRIPES
        own = training.tensor(np.arange(_BATCH))
        contrast = functional.cross_entropy(likeness / _TEMPERATURE, own)
        return 0.1 * contrast + 1 - likeness.diagonal().mean()

    groups = [{"params": model.parameters(), "lr": 2e-3, "weight_decay": 0.03}]
    training.fit("cues", model, loss, _STEPS, groups)
    return model


def clothes_crops(scenes: list[Scene], count: int, rng: Generator) -> Pixels:
    """What lies below a labelled face, loosely placed, and mostly within the picture."""
    heads = [_heads_with_bodies(scene) for scene in scenes]
    pool = Pool.of(heads, [np.full(len(found), (len(found) + 3) ** -0.6) for found in heads])
    crops = []
    for _ in range(count):
        scene, head = pool.draw(rng)
        extent = boxes.extents(head) * np.exp(rng.normal(-0.1, 0.2))
        head = boxes.around(boxes.centres(head) + rng.normal((0, 0.1), 0.3) * extent, extent)
        level = int(np.clip(np.log2(extent[0, 1] * CLOTHES.extent[1] / _MAX_BODY_PX), 0, 2))
        crop = CLOTHES.crop(scenes[scene].pyramid[level], head[0] / 2**level)
        # Swapping channels dresses people in colours that the photos lack.
        crops.append(crop[..., rng.permutation(3)] if rng.random() < 0.3 else crop)
    return np.stack(crops)


def another_view(crop_bgr: Pixels, rng: Generator) -> Pixels:
    """The same clothes, as another camera might see them a moment later."""
    size = np.array(crop_bgr.shape[1::-1])
    linear = np.diag(np.exp(rng.normal(0, (0.13, 0.06))) * (rng.choice((-1, 1)), 1))
    linear[0, 1] = rng.normal(0, 0.05)
    shift = size / 2 - linear @ size / 2 + rng.normal(0, (0.07, 0.035)) * size
    affine = np.column_stack([linear, shift])
    view = cv2.warpAffine(crop_bgr, affine, size.tolist(), borderMode=cv2.BORDER_REFLECT)
    view = cv2.transform(view, np.diag(np.exp(rng.normal(0, 0.14) + rng.normal(0, 0.025, 3))))
    if rng.random() < 0.4:
        view = cv2.GaussianBlur(view, (0, 0), rng.uniform(0.5, 1.3))
    return augment.compress(view, int(rng.integers(35, 90))) if rng.random() < 0.3 else view


def _heads_with_bodies(scene: Scene) -> Floats:
    heads = heads_of(scene.clear_xyxy[boxes.sizes(scene.clear_xyxy) >= MIN_FACE_PX])
    return np.asarray(heads[boxes.centres(CLOTHES.around(heads))[:, 1] < scene.pyramid.height])


def _teacher_s_stripes(crops_bgr: Pixels, training: Training) -> Tensor:
    """The principal components of all the host's cues for a stripe, as unit vectors."""
    described = HostCues(training.device).describe(crops_bgr, (STRIPES, 1))
    kinds = [training.tensor(cells).flatten(0, 1) for cells in described.values()]
    joined = torch.cat([functional.normalize(kind - kind.mean(dim=0)) for kind in kinds], dim=1)
    _, spreads, axes = torch.pca_lowrank(joined[:: 1 + len(joined) // 40_000], STRIPE_FEATURES)
    stripes = (joined - joined.mean(dim=0)) @ (axes / spreads**0.4)
    return functional.normalize(stripes).reshape(-1, STRIPES, STRIPE_FEATURES)
