"""Trains and calibrates the role classifier on a feature table."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from passerby.agent.errors import InputError
from passerby.agent.roles.features import encode
from passerby.export.loop import Training
from passerby.export.roles.network import MEMBERS, Ensemble, SetClassifier
from passerby.export.roles.views import random_view
from passerby.host.evaluate.role_tables import RolePhoto

_STEPS, _PHOTOS_PER_STEP = 3000, 48
# A step's photos are padded in three groups of like length, as a few are crowds of hundreds.
_GROUP_STARTS = (36, 45)
_PADDING = -1


def train_roles(photos: list[RolePhoto], training: Training) -> Ensemble:
    """Each member leaves out its own share of the photos, and those fit the temperature."""
    if len(photos) < 2 * MEMBERS:
        raise InputError(
            f"training needs at least {2 * MEMBERS} labelled photos, and has {len(photos)}"
        )
    rng = training.begin()
    ensemble = Ensemble(encode(photos[0].faces).shape[1]).to(training.device)
    folds = rng.permutation(len(photos)) % (2 * MEMBERS)
    logits, targets = [], []
    for fold, member in enumerate(ensemble.members):
        assert isinstance(member, SetClassifier)
        _fit(
            member,
            f"roles-{fold}",
            [p for p, f in zip(photos, folds, strict=True) if f != fold],
            training,
        )
        for index in np.repeat(np.flatnonzero(folds == fold), 4):
            features, target = map(training.tensor, random_view(photos[index], rng))
            with torch.no_grad():
                logits.append(member(features[None])[0][target >= 0])
            targets.append(target[target >= 0])
    ensemble.temperature.fill_(_best_temperature(torch.cat(logits), torch.cat(targets)))
    return ensemble


def _fit(member: SetClassifier, name: str, photos: list[RolePhoto], training: Training) -> None:
    photos = sorted(photos, key=lambda photo: len(photo.faces))

    def loss(rng: Generator) -> Tensor:
        losses, weights = [], []
        for group in np.split(
            np.sort(rng.integers(len(photos), size=_PHOTOS_PER_STEP)), _GROUP_STARTS
        ):
            views = [random_view(photos[index], rng) for index in group]
            features = pad_sequence([training.tensor(view[0]) for view in views], True)
            targets = pad_sequence([training.tensor(view[1]) for view in views], True, _PADDING)
            logits = member(features, targets == _PADDING)
            is_labelled = targets >= 0
            # A crowd's faces are easy and many, so each counts for less.
            weight = is_labelled * is_labelled.sum(dim=1, keepdim=True).clamp(min=8) ** -0.5
            labels = torch.where(is_labelled, targets, 0)
            losses.append(
                functional.binary_cross_entropy_with_logits(logits, labels, weight, reduction="sum")
            )
            weights.append(weight.sum())
        return torch.stack(losses).sum() / torch.stack(weights).sum()

    training.fit(
        name,
        member,
        loss,
        _STEPS,
        [{"params": member.parameters(), "lr": 3e-3, "weight_decay": 0.05}],
    )


def _best_temperature(logits: Tensor, targets: Tensor) -> float:
    candidates = np.linspace(0.5, 3, 51)
    losses = [
        functional.binary_cross_entropy_with_logits(logits / t, targets).item() for t in candidates
    ]
    return float(candidates[np.argmin(losses)])
