"""Joint recognition of all queries, album by album, as no edge joins two albums."""

from dataclasses import dataclass

import numpy as np

from passerby.agent.arrays import Floats, Indices
from passerby.agent.risk.crf import Array, Graph, max_product, tree_scores

_MAX_MESSAGE_NUMBERS = 200_000_000


@dataclass(frozen=True)
class Field:
    """`matches` holds a matrix of probabilities for each of `albums`, which list their nodes.

    `alpha` weighs pairs against unaries, and an edge needs a probability of `beta` to stay.
    """

    albums: list[Indices]
    matches: list[Floats]
    alpha: float
    beta: float

    def by_trees(self, unaries: Array, neighbours_unaries: Array | None = None) -> Indices:
        labels = np.zeros(len(unaries), np.intp)
        seen = unaries if neighbours_unaries is None else neighbours_unaries
        for nodes, graph in zip(self.albums, self._graphs(), strict=True):
            labels[nodes] = tree_scores(unaries[nodes], graph, seen[nodes]).argmax(1).tolist()
        return labels

    def by_max_product(self, unaries: Array) -> Indices:
        labels = np.zeros(len(unaries), np.intp)
        for nodes, graph in zip(self.albums, self._graphs(), strict=True):
            # Where the messages would not fit in memory, the least likely labels are left out.
            room = _MAX_MESSAGE_NUMBERS // graph.neighbours.size
            likeliest = (-unaries[nodes].sum(0)).argsort()[:room]
            labels[nodes] = likeliest[max_product(unaries[nodes][:, likeliest], graph)].tolist()
        return labels

    def _graphs(self) -> list[Graph]:
        """Equation 1 multiplied by the number of nodes, which leaves the unaries as they are."""
        sizes = np.array([len(nodes) for nodes in self.albums])
        scale = float(self.alpha * sizes.sum() / max(1, (sizes * (sizes - 1) // 2).sum()))
        return [Graph.of_matrix(scale * match * (match >= self.beta)) for match in self.matches]
