"""The single-person recogniser: a logistic regression for each identity, over all cues.

There are far more features than tagged heads, so everything is computed from similarities
between heads, which gives the same model at a fraction of the cost.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from passerby.agent.arrays import Indices
from passerby.host.study.features import Features

_RIDGE, _LOGISTIC_PENALTY, _SHARPNESS = 0.05, 1e-3, 12
# The penalty leaves the regression far less sure than it is right.
_TEMPERATURE = 0.5
_WEIGHING_HEADS, _WEIGHING_STEPS = 600, 15


@dataclass(frozen=True)
class Cues:
    """For each cue, a unit vector for each head."""

    vectors: list[Tensor]

    @classmethod
    def of(cls, features: Features, rows: Indices, like: Indices, device: str) -> Self:
        """The heads in `rows`, as they differ from the average of those in `like`."""

        def centred() -> Iterator[Tensor]:
            for values in features.values():
                mean = torch.as_tensor(values[like], device=device).float().mean(dim=0)
                yield torch.as_tensor(values[rows], device=device) - mean

        # A cue that is the same for everyone, such as a black head, becomes zero.
        return cls([functional.normalize(vectors, dim=1, eps=1e-3) for vectors in centred()])

    def __getitem__(self, rows: Indices) -> Self:
        return type(self)([vectors[rows] for vectors in self.vectors])

    def similarities(self, other: "Cues") -> Iterator[Tensor]:
        return (own @ theirs.T for own, theirs in zip(self.vectors, other.vectors, strict=True))


@dataclass(frozen=True)
class Answers:
    """`probabilities` are the unaries. `scores` are a linear model's, for the matcher's towers."""

    probabilities: Tensor
    scores: Tensor

    @property
    def labels(self) -> Indices:
        return self.probabilities.argmax(dim=1).cpu().numpy()


class Recogniser:
    """`tagged_scores` holds each tagged head's scores as they would be without its own tag."""

    def __init__(self, tagged: Cues, identities: Indices) -> None:
        self._tagged = tagged
        self.identities, labels = np.unique(identities, return_inverse=True)
        targets = functional.one_hot(torch.as_tensor(labels)).to(tagged.vectors[0])
        self.cue_weights = _weigh_cues(tagged, labels, targets)
        kernel = self._kernel(tagged)
        self._linear, self.tagged_scores = _ridge(kernel, targets)
        self._logistic = _logistic_regression(kernel, targets)

    def answer(self, queries: Cues) -> Answers:
        kernel = self._kernel(queries)
        return Answers(
            (kernel @ self._logistic / _TEMPERATURE).softmax(dim=1), kernel @ self._linear
        )

    def _kernel(self, heads: Cues) -> Tensor:
        pairs = zip(self.cue_weights, heads.similarities(self._tagged), strict=True)
        return torch.as_tensor(sum(weight * similarity for weight, similarity in pairs))


def _ridge(kernel: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The coefficients, and the leave-one-out predictions in closed form."""
    inverse = torch.linalg.inv(kernel + _RIDGE * torch.eye(len(kernel)).to(kernel))
    coefficients = inverse @ targets
    return coefficients, targets - coefficients / inverse.diagonal()[:, None]


def _weigh_cues(tagged: Cues, labels: Indices, targets: Tensor) -> Tensor:
    """The mix that best recognises left-out tags. This is what adapts to an obfuscation."""
    rows = np.argsort(labels, kind="stable")[:_WEIGHING_HEADS]
    similarities = torch.stack(list(tagged[rows].similarities(tagged[rows])), dim=2)
    targets = targets[rows][:, : labels[rows].max() + 1]
    # Someone with a single tag cannot be recognised once that is left out.
    counted = targets * (targets.sum(dim=0) > 1)
    logits = torch.zeros(len(tagged.vectors)).to(targets).requires_grad_()
    optimiser = torch.optim.Adam([logits], lr=0.25, betas=(0.7, 0.99))
    for _ in range(_WEIGHING_STEPS):
        _, left_out = _ridge(similarities @ logits.softmax(dim=0), targets)
        loss = functional.cross_entropy(_SHARPNESS * left_out, counted, reduction="sum")
        optimiser.zero_grad()
        torch.autograd.backward(loss + logits.square().sum())
        optimiser.step()
    return torch.softmax(logits.detach(), dim=0)


def _logistic_regression(kernel: Tensor, targets: Tensor) -> Tensor:
    """Coefficients on the kernel, fitted along its principal axes after partly whitening them."""
    variances, axes = torch.linalg.eigh(kernel)
    variances = variances.clamp(min=1e-4)
    to_features = axes * (variances * (variances + 0.5)) ** -0.5
    features = kernel @ to_features
    weights = (features.T @ targets).contiguous().requires_grad_()
    optimiser = torch.optim.LBFGS(
        [weights], max_iter=40, history_size=5, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = functional.cross_entropy(features @ weights, targets, reduction="sum")
        total += _LOGISTIC_PENALTY * weights.square().sum()
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    coefficients: Tensor = to_features @ weights.detach()
    return coefficients
