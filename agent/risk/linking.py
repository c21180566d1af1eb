"""How surely each covered person can be linked, by their clothes, to an uncovered appearance."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from passerby.agent.arrays import Flags, Floats, Indices
from passerby.agent.risk.crf import Graph, tree_scores
from passerby.agent.risk.cues import USUAL_STRANGERS, evidence

Level = Literal["low", "medium", "high"]
MEDIUM, HIGH = 0.3, 0.6

_BEST, _ROWS_AT_ONCE = 3, 256
_STRANGER_PAIRS, _PRIOR_STRIPES, _MAX_STRANGERS = 2000, 14, 0.7
_NEVER = -50.0
# Appearances of one person share their errors, so a neighbour counts for less than its own face.
_NEIGHBOUR_SHARE = 1 / _BEST


@dataclass(frozen=True)
class Appearances:
    """Two whose `spans` overlap were seen together, and so are two people.

    A span is a start and an end: in time, or in the numbers of photos.
    """

    stripes: Floats
    spans: Floats
    strangers: float = USUAL_STRANGERS

    @classmethod
    def of(cls, stripes: Floats, spans: Floats) -> Self:
        """Learns how alike strangers look here, as in uniform, from neighbours seen together."""
        together = np.flatnonzero((spans[1:, 0] < spans[:-1, 1]) & (spans[:-1, 0] < spans[1:, 1]))
        sample = together[:: 1 + len(together) // _STRANGER_PAIRS]
        likeness = (stripes[sample] * stripes[sample + 1]).sum(axis=2)
        known = np.append(likeness[likeness != 0], [USUAL_STRANGERS] * _PRIOR_STRIPES)
        return cls(stripes, spans, float(known.mean().clip(USUAL_STRANGERS, _MAX_STRANGERS)))

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, chosen: Flags | Indices | slice) -> Self:
        return type(self)(self.stripes[chosen], self.spans[chosen], self.strangers)


@dataclass(frozen=True)
class Matches:
    """For each appearance: the log-odds that it is among the others, and the likeliest of those."""

    logits: Floats
    best: Indices
    best_logits: Floats

    @property
    def probabilities(self) -> Floats:
        return np.asarray(1 / (1 + np.exp(-self.logits)))


def level_of(probability: float) -> Level:
    return "high" if probability >= HIGH else "medium" if probability >= MEDIUM else "low"


def match(sought: Appearances, others: Appearances) -> Matches:
    """Before looking, the odds are even that a person is among the others at all."""
    count = min(_BEST, len(others))
    logits = np.full(len(sought), _NEVER)
    best, best_logits = np.zeros((len(sought), count), np.intp), np.zeros((len(sought), count))
    for start in range(0, len(sought) if count else 0, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        starts, ends = sought.spans[rows].T[..., None]
        is_apart = (ends <= others.spans[:, 0]) | (others.spans[:, 1] <= starts)
        prior = np.log(is_apart.sum(axis=1, keepdims=True).clip(1), dtype=np.float32)
        each = np.where(
            is_apart,
            evidence(sought.stripes[rows], others.stripes, sought.strangers) - prior,
            _NEVER,
        )
        logits[rows] = np.log(np.exp(each).sum(axis=1))
        top = np.argpartition(-each, count - 1, axis=1)[:, :count]
        best[rows] = np.take_along_axis(top, np.argsort(-np.take_along_axis(each, top, 1)), 1)
        best_logits[rows] = np.take_along_axis(each, best[rows], 1)
    return Matches(logits, best, best_logits)


def link(covered: Appearances, uncovered: Appearances) -> Matches:
    """Covered appearances that match each other pool their evidence, in the paper's CRF.

    Its two labels are 'appears uncovered' and 'does not'. Pooling never lowers anyone's risk.
    """
    direct, among = match(covered, uncovered), match(covered, covered)
    if not len(covered):
        return direct
    unaries = np.stack([np.zeros(len(covered)), direct.logits], axis=1)
    graph = Graph(among.best, _NEIGHBOUR_SHARE * among.best_logits.clip(0))
    unlinked, linked = tree_scores(unaries, graph, _NEIGHBOUR_SHARE * unaries).T
    return Matches(np.maximum(direct.logits, linked - unlinked), direct.best, direct.best_logits)
