import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.agent.risk.crf import Graph, max_product, objective, tree_scores
from tests.support.needs import package

seeds = st.integers(0, 2**32)


def random_field(seed, *, is_tree=False, nodes=6, labels=3):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.random((nodes, nodes)) * (rng.random((nodes, nodes)) < 0.6), 1)
    if is_tree:
        weights = np.zeros((nodes, nodes))
        weights[rng.integers(np.arange(1, nodes)), np.arange(1, nodes)] = rng.random(nodes - 1)
    return rng.dirichlet(np.full(labels, 0.5), nodes), (weights + weights.T) * 0.6


def brute_force(unaries, weights):
    """Every labelling, and the value of equation 1 for each."""
    nodes, labels = unaries.shape
    every = np.array(list(itertools.product(range(labels), repeat=nodes)))
    agreement = (weights * (every[:, :, None] == every[:, None])).sum(axis=(1, 2)) / 2
    return every, unaries[np.arange(nodes), every].sum(axis=1) + agreement


@given(seeds)
def test_tree_scores_are_the_exact_max_marginals_of_each_node_s_star(seed):
    unaries, weights = random_field(seed)
    as_neighbours = random_field(seed + 1)[0]
    scores = tree_scores(unaries, Graph.of_matrix(weights), as_neighbours)
    for node in range(len(unaries)):
        star, seen = np.zeros_like(weights), as_neighbours.copy()
        star[node], star[:, node], seen[node] = weights[node], weights[node], unaries[node]
        every, values = brute_force(seen, star)
        exact = np.array([values[every[:, node] == label].max() for label in range(3)])
        assert scores[node] - scores[node, 0] == pytest.approx(exact - exact[0])


@given(seeds)
def test_max_product_is_exact_on_trees(seed):
    unaries, weights = random_field(seed, is_tree=True)
    graph = Graph.of_matrix(weights)
    found = objective(unaries, graph, max_product(unaries, graph))
    assert found == pytest.approx(brute_force(unaries, weights)[1].max(), abs=1e-3)


def test_max_product_nearly_always_finds_the_best_on_graphs_with_loops():
    is_best = []
    for unaries, weights in map(random_field, range(100)):
        graph = Graph.of_matrix(weights)
        found = objective(unaries, graph, max_product(unaries, graph))
        assert found >= objective(unaries, graph, unaries.argmax(axis=1))
        is_best.append(found > brute_force(unaries, weights)[1].max() - 1e-6)
    assert np.mean(is_best) >= 0.95


def test_torch_gives_what_numpy_gives():
    package("torch")
    import torch

    unaries, weights = random_field(0, nodes=30, labels=7)
    graph, tensor = Graph.of_matrix(weights / 4), torch.as_tensor(unaries)
    assert tree_scores(tensor, graph).numpy() == pytest.approx(tree_scores(unaries, graph))
    assert max_product(tensor, graph).tolist() == max_product(unaries, graph).tolist()
