"""Pearson's chi-square test, and agreement between coders."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from passerby.agent.arrays import Floats

_MIN_EXPECTED = 5


@dataclass(frozen=True)
class ChiSquare:
    """It is reliable if every cell expects five cases or more."""

    chi_square: float
    degrees_of_freedom: int
    p: float
    is_reliable: bool


def chi_square(counts: Floats) -> ChiSquare | None:
    """None where only one row or column has any cases."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return None
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    value = float(((counts - expected) ** 2 / expected).sum())
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return ChiSquare(
        value, freedom, _upper_tail(value / 2, freedom), bool(expected.min() >= _MIN_EXPECTED)
    )


def _upper_tail(half: float, freedom: int) -> float:
    """A finite sum for whole degrees of freedom, which spares the base install SciPy."""
    if half <= 0:
        return 1.0
    powers = np.arange(freedom % 2 / 2, freedom / 2)
    terms = sum(math.exp(k * math.log(half) - half - math.lgamma(k + 1)) for k in powers)
    return min(1.0, terms + freedom % 2 * math.erfc(math.sqrt(half)))


def kappa(ratings: Sequence[Sequence[Hashable]]) -> float | None:
    """Cohen's for two coders and Fleiss' for more, with a row for each item.

    None where there are no items, or everyone always gave the one same answer.
    """
    answers = list(dict.fromkeys(answer for row in ratings for answer in row))
    if len(answers) < 2:
        return None
    chosen = np.array(
        [[[answer == option for option in answers] for answer in row] for row in ratings]
    )
    coders, votes, habits = chosen.shape[1], chosen.sum(axis=1), chosen.mean(axis=0)
    observed = (votes * (votes - 1)).sum(axis=1).mean() / (coders * (coders - 1))
    by_chance = habits[0] @ habits[1] if coders == 2 else (habits.mean(axis=0) ** 2).sum()
    return float((observed - by_chance) / (1 - by_chance))
