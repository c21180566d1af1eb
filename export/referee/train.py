"""Trains a large teacher to mark the centres of faces, and distils it into the referee.

A few thousand labelled faces teach a small network little. The teacher answers for any view,
blends of two included, and its features say far more about each cell than a label does.
"""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from passerby.agent.detect.referee import BOX_CHANNELS, CROP, FACE_CHANNEL
from passerby.export.convert import as_network
from passerby.export.detector.network import Detector
from passerby.export.loop import Training, restore, save
from passerby.export.referee.examples import BOX_WEIGHT, FACE_WEIGHT, VIEW_CELLS, Examples
from passerby.export.referee.network import STAGE_WIDTHS, STRIDE, WIDTH, Referee, doubled
from passerby.export.referee.teacher import FEATURES, Teacher
from passerby.export.scenes import Scene

_TEACHER_BATCH, _TEACHER_STEPS = 96, 1300
_BATCH, _STEPS = 256, 2150
_BLENDED_SHARE = 0.3
_CROP_CELLS = VIEW_CELLS, CROP.side_px // STRIDE, VIEW_CELLS // 2


def train_referee(scenes: list[Scene], training: Training) -> Referee:
    detector = restore(Detector(), training.checkpoints, "detector").to(training.device)
    examples = Examples(scenes, as_network(detector))
    training.begin()
    teacher = Teacher().to(training.device)
    # Kept until the referee is done, for a run that is interrupted.
    taught = training.checkpoints / f"teacher.seed{training.seed}.effort{training.effort}.partial"
    if taught.exists():
        teacher.load_state_dict(torch.load(taught, map_location=training.device))
    else:
        _teach(teacher, examples, training)
        save(teacher.state_dict(), taught)
    referee = _distil(teacher.eval(), examples, training)
    taught.unlink()
    return referee


def _teach(teacher: Teacher, examples: Examples, training: Training) -> None:
    def loss(batch: list[Tensor]) -> Tensor:
        views, targets = batch
        with training.half_precision():
            cells, _ = teacher(views)
        return _label_loss(cells.float(), targets)

    # Each block learns more slowly than the one above it, and so keeps more of what it knew.
    groups: list[dict[str, Any]] = [
        {"params": block.parameters(), "lr": 1e-4 * 0.85**depth, "weight_decay": 0.05}
        for depth, block in enumerate(reversed(teacher.backbone.blocks))
    ]
    groups.append({"params": teacher.head.parameters(), "lr": 1e-3})
    draw = functools.partial(examples.batch, _batch_size(_TEACHER_BATCH, training))
    training.fit("teacher", teacher, loss, _TEACHER_STEPS, groups, draw)


def _distil(teacher: Teacher, examples: Examples, training: Training) -> Referee:
    training.begin()
    referee = training.place(Referee(pretrained=True))
    widths = WIDTH, *STAGE_WIDTHS[1:]
    guessers = training.place(nn.ModuleList(nn.Conv2d(width, FEATURES, 1) for width in widths))

    def loss(batch: list[Tensor]) -> Tensor:
        views, targets = _blended(*batch)
        with torch.no_grad(), training.half_precision():
            taught, features = teacher(views)
        views, targets, taught, features = _cropped(views, targets, taught, features)
        with training.half_precision():
            maps = referee.maps(views)
            cells = referee.head(maps[0]).float()
            fine, middle, coarse = (guess(m) for guess, m in zip(guessers, maps, strict=True))
        guessed = fine + doubled(middle + doubled(coarse, "bilinear"), "bilinear")
        unlikeness = 1 - functional.cosine_similarity(guessed.float(), features.float()).mean()
        return _label_loss(cells, targets) / 2 + _copy_loss(cells, taught.float()) + 3 * unlikeness

    new = nn.ModuleList([referee.narrowings, referee.merge, referee.head, guessers])
    groups = [
        {"params": referee.stages.parameters(), "lr": 1.5e-3, "weight_decay": 0.03},
        {"params": new.parameters(), "lr": 3e-3, "weight_decay": 0.03},
    ]
    draw = functools.partial(examples.batch, _batch_size(_BATCH, training))
    training.fit("referee", nn.ModuleList([referee, guessers]), loss, _STEPS, groups, draw)
    return referee


def _batch_size(full: int, training: Training) -> int:
    """A short run, as on a CPU, also takes smaller batches."""
    return max(4, round(full * float(min(1, training.effort) ** 0.5)))


def _blended(views: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Lays another view faintly over some, whose labels then count for nothing."""
    is_blended, strength = torch.rand(2, len(views), 1, 1, 1, device=views.device)
    is_blended = is_blended < _BLENDED_SHARE
    targets[:, FACE_WEIGHT:] *= ~is_blended
    return torch.lerp(views.float(), views.roll(1, 0).float(), is_blended * strength / 2), targets


def _cropped(views: Tensor, *maps: Tensor) -> list[Tensor]:
    """The whole of each view or a part, so that the referee learns to do with less."""
    side = _CROP_CELLS[torch.randint(len(_CROP_CELLS), ())]
    corner = torch.randint(VIEW_CELLS - side + 1, (2,)).tolist()
    rows, columns = (slice(start, start + side) for start in corner)
    ys, xs = (slice(cells.start * STRIDE, cells.stop * STRIDE) for cells in (rows, columns))
    return [views[:, ys, xs].contiguous(), *(cells[..., rows, columns] for cells in maps)]


def _label_loss(cells: Tensor, targets: Tensor) -> Tensor:
    logits, wanted = cells[:, FACE_CHANNEL], targets[:, FACE_CHANNEL]
    face = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    # Most cells are plainly empty, and would drown the others.
    face = face * (logits.sigmoid() - wanted).abs() ** 1.5 * targets[:, FACE_WEIGHT]
    return (face + 0.7 * _box_errors(cells, targets) * targets[:, BOX_WEIGHT]).sum() / len(cells)


def _copy_loss(cells: Tensor, taught: Tensor) -> Tensor:
    """Logits are matched, as it is the order among unlikely faces that decides a cover."""
    logits, wanted = cells[:, FACE_CHANNEL], taught[:, FACE_CHANNEL]
    weights = (torch.maximum(logits.detach(), wanted) + 1).sigmoid()
    face = functional.smooth_l1_loss(logits, wanted, reduction="none") * weights
    return 0.15 * (face + _box_errors(cells, taught) * wanted.sigmoid() ** 2).sum() / len(cells)


def _box_errors(cells: Tensor, wanted: Tensor) -> Tensor:
    return functional.smooth_l1_loss(
        cells[:, BOX_CHANNELS], wanted[:, BOX_CHANNELS], beta=0.05, reduction="none"
    ).sum(dim=1)
