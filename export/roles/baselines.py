"""Niu et al.'s two-layer classifier (section 4.1.3), on each set of features."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from passerby.agent.arrays import Flags, Floats
from passerby.agent.errors import InputError
from passerby.export.loop import Training
from passerby.export.roles.baseline_features import BaselinePhoto
from passerby.host.evaluate.roles import RoleScores

FOLDS = 5
_EPOCHS, _BATCH = 60, 128


class TwoLayers(nn.Module):
    """Gives the log-probabilities of subject and bystander, from unscaled features."""

    mean: Tensor
    spread: Tensor

    def __init__(self, features: Floats) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(features.mean(axis=0)))
        self.register_buffer("spread", torch.tensor(features.std(axis=0) + 1e-6))
        self.layers = nn.Sequential(
            nn.Linear(features.shape[1], 128),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(128, 2),
            nn.LogSoftmax(dim=1),
        )

    def forward(self, features: Tensor) -> Tensor:
        log_probabilities: Tensor = self.layers((features - self.mean) / self.spread)
        return log_probabilities


def compare_baselines(
    photos: list[BaselinePhoto], test: list[BaselinePhoto] | None, training: Training
) -> dict[str, RoleScores]:
    """Fits and saves each variant. Without `test`, scores it by cross-validation over photos."""
    if test is None and len(photos) < FOLDS:
        raise InputError(f"cross-validation needs at least {FOLDS} photos")
    folds = training.begin().permutation(len(photos)) % FOLDS
    scores = {}
    for variant in photos[0].features:
        training.keep(f"baseline-{variant}", model := _fit(photos, variant, training))
        if test is not None:
            guesses = [_guess(model, photo.features[variant], training) for photo in test]
        else:
            parts = (
                [p for p, f in zip(photos, folds, strict=True) if f != fold]
                for fold in range(FOLDS)
            )
            models = [_fit(part, variant, training) for part in parts]
            guesses = [
                _guess(models[f], p.features[variant], training)
                for p, f in zip(photos, folds, strict=True)
            ]
        scores[variant] = RoleScores.of([photo.is_bystander for photo in test or photos], guesses)
    return scores


def _fit(photos: list[BaselinePhoto], variant: str, training: Training) -> TwoLayers:
    training.begin()
    rows = np.concatenate([photo.features[variant] for photo in photos], dtype=np.float32)
    model = TwoLayers(rows).to(training.device)
    features = training.tensor(rows)
    targets = training.tensor(np.concatenate([photo.is_bystander for photo in photos])).long()

    def loss(rng: Generator) -> Tensor:
        chosen = training.tensor(rng.integers(len(rows), size=_BATCH))
        return functional.nll_loss(model(features[chosen]), targets[chosen])

    groups = [{"params": model.parameters(), "lr": 3e-3, "weight_decay": 0.01}]
    training.fit(f"baseline-{variant}", model, loss, _EPOCHS * len(rows) // _BATCH, groups)
    return model


@torch.no_grad()
def _guess(model: TwoLayers, features: Floats, training: Training) -> Flags:
    return np.asarray(model(training.tensor(features).float()).argmax(dim=1).cpu().numpy() == 1)
