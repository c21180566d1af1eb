"""Inference in the conditional random field of Oh et al. (2016), equation 1.

It maximises the sum of each node's unary, plus each edge's weight where both ends take the same
label. Weights are not negative, so a message costs one pass over the labels. Unaries may be
NumPy arrays or torch tensors on any device: only what both libraries spell alike is used.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from passerby.agent.arrays import Floats, Indices

Array = Any
_NUMBERS_AT_ONCE = 1 << 20
_MAX_ROUNDS, _DAMPING, _SETTLED = 30, 0.5, 1e-3


@dataclass(frozen=True)
class Graph:
    """Each node's neighbours and the weights to them. Short rows are filled with weight 0."""

    neighbours: Indices
    weights: Floats

    @classmethod
    def of_matrix(cls, weights: Floats) -> Self:
        """Row i holds the weights by which the others pull node i. The diagonal is ignored."""
        weights = weights * ~np.eye(len(weights), dtype=bool)
        degree = max(1, int((weights > 0).sum(axis=1).max(initial=0)))
        neighbours = np.argsort(-weights, axis=1)[:, :degree]
        return cls(neighbours, np.take_along_axis(weights, neighbours, axis=1))

    def places_seen_from_neighbours(self) -> Indices:
        """For each edge of a symmetric graph, its place in the row of its other end."""
        nodes, places = np.indices(self.neighbours.shape)
        place_of = np.zeros((len(self.neighbours),) * 2, np.intp)
        place_of[nodes, self.neighbours] = places
        return np.asarray(place_of[self.neighbours, nodes])


def tree_scores(unaries: Array, graph: Graph, neighbours_unaries: Array | None = None) -> Array:
    """The paper's approximation: each node's scores on the star of its own edges, exactly.

    A node may look different as a neighbour, as when it is covered only while it is the query.
    """
    xp, (neighbours, weights) = _library(unaries), _beside(unaries, graph.neighbours, graph.weights)
    shortfalls = _shortfalls(unaries if neighbours_unaries is None else neighbours_unaries)
    scores = xp.zeros_like(unaries)
    for rows in _row_blocks(graph, unaries.shape[1]):
        scores[rows] = unaries[rows] + _message(weights[rows], shortfalls[neighbours[rows]]).sum(1)
    return scores


def max_product(unaries: Array, graph: Graph) -> Array:
    """The best labelling met in loopy belief propagation. The graph must be symmetric."""
    xp = _library(unaries)
    neighbours, weights, places = _beside(
        unaries, graph.neighbours, graph.weights, graph.places_seen_from_neighbours()
    )
    shape = (*graph.neighbours.shape, unaries.shape[1])
    incoming = xp.zeros(shape, dtype=unaries.dtype, device=unaries.device)
    beliefs, best = unaries, unaries.argmax(1)
    for _ in range(_MAX_ROUNDS):
        change = 0.0
        for rows in _row_blocks(graph, unaries.shape[1]):
            senders = neighbours[rows]
            without_echo = beliefs[senders] - incoming[senders, places[rows]]
            step = _message(weights[rows], _shortfalls(without_echo)) - incoming[rows]
            incoming[rows] += _DAMPING * step
            change = max(change, float(abs(step).max()))
        beliefs = unaries + incoming.sum(1)
        best = max(beliefs.argmax(1), best, key=lambda labels: objective(unaries, graph, labels))
        if change < _SETTLED:
            break
    return best


def objective(unaries: Array, graph: Graph, labels: Array) -> float:
    nodes, neighbours, weights = _beside(
        unaries, np.arange(len(labels)), graph.neighbours, graph.weights
    )
    agreement = (weights * (labels[neighbours] == labels[:, None])).sum() / 2
    return float(unaries[nodes, labels].sum() + agreement)


def _shortfalls(scores: Array) -> Array:
    return _library(scores).amax(scores, axis=-1, keepdims=True) - scores


def _message(weights: Array, shortfalls: Array) -> Array:
    """A neighbour either keeps its own best label, or agrees and earns the edge's weight."""
    return (weights[..., None] - shortfalls).clip(min=0)


def _row_blocks(graph: Graph, labels: int) -> Iterator[slice]:
    nodes, degree = graph.neighbours.shape
    step = max(1, _NUMBERS_AT_ONCE // max(1, degree * labels))
    return (slice(start, start + step) for start in range(0, nodes, step))


def _beside(like: Array, *arrays: Floats) -> list[Array]:
    return [_library(like).asarray(array, device=like.device) for array in arrays]


def _library(array: Array) -> Any:
    return sys.modules[type(array).__module__.partition(".")[0]]
