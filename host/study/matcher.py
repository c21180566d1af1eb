"""The pairwise term: the probability that two heads are the same person.

It is a siamese network, as in the paper: both heads pass through the recogniser, and three fully
connected layers judge how the two sides compare.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from passerby.agent.arrays import Floats, Indices
from passerby.host.study.recogniser import Cues

_WIDTH, _STEPS, _BATCH = 32, 200, 1024
_MIN_MATCHES, _MAX_GROUP = 30, 500


@dataclass(frozen=True)
class Side:
    """What one tower gives for some heads: their cues, and their scores for each identity."""

    cues: Cues
    scores: Tensor

    def __getitem__(self, rows: Indices) -> "Side":
        return Side(self.cues[rows], self.scores[rows])


def compare(first: Side, second: Side) -> Tensor:
    """The layers' input for every pair, in the shape (first, second, feature)."""
    by_identity = functional.normalize(first.scores) @ functional.normalize(second.scores).T
    return 3 * torch.stack([*first.cues.similarities(second.cues), by_identity], dim=2)


class Matcher:
    """Until it has been taught a matching pair, it gives every pair the probability 0."""

    def __init__(self) -> None:
        self._layers: nn.Module | None = None

    @property
    def is_trained(self) -> bool:
        return self._layers is not None

    def teach(self, first: Side, second: Side, identities: Indices, albums: Indices) -> None:
        """Learns from pairs within albums, as those are the graph's edges, if enough match."""
        pairs, matches = _labelled_pairs(first, second, identities, albums)
        if matches.sum() < _MIN_MATCHES:
            pairs, matches = _labelled_pairs(first, second, identities, np.zeros_like(albums))
        if not matches.any():
            return
        self._layers = layers = self._layers or nn.Sequential(
            nn.Linear(pairs.shape[1], _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(),
            nn.Linear(_WIDTH, 1),
        ).to(pairs.device)  # fmt: skip
        optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.1)
        for step in range(_STEPS):
            optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / _STEPS)
            batch = torch.randint(len(pairs), (_BATCH,))
            optimiser.zero_grad()
            logits = layers(pairs[batch])[:, 0]
            torch.autograd.backward(
                functional.binary_cross_entropy_with_logits(logits, matches[batch])
            )
            optimiser.step()

    @torch.no_grad()
    def match(self, first: Side, second: Side) -> Floats:
        if self._layers is None:
            return np.zeros((len(first.scores), len(second.scores)), np.float32)
        blocks = np.array_split(np.arange(len(first.scores)), 1 + len(first.scores) // 256)
        logits = torch.cat([self._layers(compare(first[rows], second)) for rows in blocks])
        return logits[..., 0].sigmoid().cpu().numpy()


def _labelled_pairs(
    first: Side, second: Side, identities: Indices, albums: Indices
) -> tuple[Tensor, Tensor]:
    pairs, matches = [], []
    for album in np.unique(albums):
        rows = np.flatnonzero(albums == album)
        rows = rows[np.argsort(identities[rows], kind="stable")][:_MAX_GROUP]
        others = ~np.eye(len(rows), dtype=bool)
        pairs.append(compare(first[rows], second[rows])[torch.as_tensor(others)])
        matches.append((identities[rows] == identities[rows, None])[others])
    return torch.cat(pairs), torch.as_tensor(np.concatenate(matches)).to(pairs[0])


def entropy_baseline(probabilities: Tensor) -> Floats:
    """The supplement's match probability from unaries alone, for every pair."""
    entropy = torch.special.entr(probabilities).sum(dim=1)
    # Divided by its largest value, so that the halves of the range cannot cross.
    half_mean = (entropy + entropy[:, None]) / (4 * np.log(probabilities.shape[1]))
    guesses = probabilities.argmax(dim=1)
    return torch.where(guesses == guesses[:, None], 1 - half_mean, half_mean).cpu().numpy()


def roc(scores: Floats, matches: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates, as the threshold falls."""
    order = np.argsort(-scores)
    last_of_ties = np.append(np.diff(scores[order]) != 0, True)
    true, false = (np.cumsum(kind[order])[last_of_ties] for kind in (matches, ~matches))
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def accuracy_at_equal_errors(false_rates: Floats, true_rates: Floats) -> float:
    """What the paper calls the EER."""
    return float(np.interp(1, false_rates + true_rates, true_rates))
