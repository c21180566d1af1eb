"""The paper's privacy scenarios, for one division of heads into tagged and queried."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from passerby.agent.arrays import Flags, Floats, Indices
from passerby.host.study.features import Features
from passerby.host.study.inference import Field
from passerby.host.study.manifest import Heads, Problem
from passerby.host.study.matcher import (
    Matcher,
    Side,
    accuracy_at_equal_errors,
    entropy_baseline,
    roc,
)
from passerby.host.study.obfuscation import Obfuscation
from passerby.host.study.recogniser import Answers, Cues, Recogniser

TAG_RATES = (1.25, 2.5, 5, 10)
_PRETRAINING_HEADS = 3000
_ROC_POINTS = np.concatenate([[0], np.geomspace(0.002, 1, 30)])


@dataclass(frozen=True)
class Result:
    """`tags` is the mean number for each identity; `chance` is that of the naive baseline."""

    scenario: str
    obfuscation: Obfuscation
    method: str
    accuracy: float
    chance: float
    tags: float


@dataclass(frozen=True)
class Matching:
    """`eer` is the accuracy where both kinds of error are equally likely, as in the paper."""

    pairs: str
    obfuscation: Obfuscation
    method: str
    eer: float
    roc: list[tuple[float, float]]


@dataclass(frozen=True)
class Options:
    device: str
    alpha: float
    beta: float
    seed: int


@dataclass(frozen=True)
class _Model:
    """A recogniser adapted to one obfuscation, and its answers for heads that are so hidden."""

    features: Features
    rows: Indices
    heads: Heads
    device: str

    def cues(self, rows: Indices) -> Cues:
        return Cues.of(self.features, rows, self.rows, self.device)

    @cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self._tagged_cues, self.heads.identities[self.rows])

    @cached_property
    def answers(self) -> Answers:
        return self.recogniser.answer(self.query_cues)

    @cached_property
    def query_cues(self) -> Cues:
        return self.cues(np.flatnonzero(self.heads.is_query))

    @cached_property
    def _tagged_cues(self) -> Cues:
        return self.cues(self.rows)

    @property
    def tagged(self) -> Side:
        return Side(self._tagged_cues, self.recogniser.tagged_scores)

    @property
    def queries(self) -> Side:
        return Side(self.query_cues, self.answers.scores)


@dataclass
class Experiment:
    """Collects results as it is given each obfuscation's features, the visible ones first."""

    heads: Heads
    options: Options
    results: list[Result] = field(default_factory=list)
    matching: list[Matching] = field(default_factory=list)

    @cached_property
    def problem(self) -> Problem:
        return Problem.of(self.heads)

    def add(self, obfuscation: Obfuscation, features: Features) -> None:
        torch.manual_seed(self.options.seed)
        model = self._model(features, self.heads.is_tagged)
        if obfuscation == "none":
            self._visible = model
            self._all_tagged()
            self._record("S1", obfuscation, model, self._methods(model, obfuscation))
        else:
            self._obfuscated(obfuscation, model)
        for rate in TAG_RATES:
            fewer = self.heads.with_tags(rate, np.random.default_rng(self.options.seed))
            is_same = np.array_equal(fewer.is_tagged, self.heads.is_tagged)
            sparse = model if is_same else self._model(features, fewer.is_tagged)
            unaries = sparse.answers.probabilities
            guesses = {"unary": sparse.answers.labels}
            guesses["crf"] = self._field(sparse, sparse).by_trees(unaries)
            scenario = "S1" if obfuscation == "none" else "S3"
            self._record(f"{scenario}@{rate:g}", obfuscation, sparse, guesses)

    def _all_tagged(self) -> None:
        """Every head bears its name, which the recogniser has only to read."""
        truth, problem = self.heads.identities[self.heads.is_query], self.problem
        tags = (problem.tagged + problem.nodes) / problem.classes
        self.results.append(
            Result("S0", "none", "tag", self._accuracy(truth), problem.chance, tags)
        )

    def _obfuscated(self, obfuscation: Obfuscation, hidden: _Model) -> None:
        visible, unaries = self._visible, hidden.answers.probabilities
        everywhere = self._methods(hidden, obfuscation)
        mixed = self._field(hidden, visible, ("mixed", obfuscation))
        seen = visible.answers.probabilities
        alone = {
            "unary": everywhere["unary"],
            "crf": mixed.by_trees(unaries, seen),
            "crf-unpruned": replace(mixed, beta=0).by_trees(unaries, seen),
            "crf-oracle": self._oracle().by_trees(unaries, seen),
        }
        self._record("S2", obfuscation, hidden, alone)
        self._record("S3", obfuscation, hidden, everywhere)
        # An attacker hides the visible heads alike, and so turns these two into S3.
        for scenario, taught, asked in (("S3'", hidden, visible), ("S3''", visible, hidden)):
            queries = np.flatnonzero(self.heads.is_query)
            raw = taught.recogniser.answer(asked.cues(queries)).labels
            guesses = {"unary-unadapted": raw, **{m: everywhere[m] for m in ("unary", "crf")}}
            self._record(scenario, obfuscation, hidden, guesses)

    def _methods(self, model: _Model, obfuscation: Obfuscation) -> dict[str, Indices]:
        unaries = model.answers.probabilities
        pairs = "visible" if obfuscation == "none" else "obfuscated"
        crf = self._field(model, model, (pairs, obfuscation))
        baseline = [entropy_baseline(unaries[nodes]) for nodes in crf.albums]
        self._score_matches(baseline, pairs, obfuscation, "entropy baseline")
        return {
            "unary": model.answers.labels,
            "crf": crf.by_trees(unaries),
            "crf-max-product": crf.by_max_product(unaries),
            "crf-unpruned": replace(crf, beta=0).by_trees(unaries),
            "crf-oracle": self._oracle().by_trees(unaries),
        }

    def _field(
        self, first: _Model, second: _Model, scored_as: tuple[str, Obfuscation] | None = None
    ) -> Field:
        heads, albums = self.heads, self.heads.query_albums()

        def matches(matcher: Matcher) -> list[Floats]:
            found = [matcher.match(first.queries[nodes], second.queries[nodes]) for nodes in albums]
            return [(match + match.T) / 2 for match in found] if first is second else found

        pretrained = self._pretrained(first, second)
        tuned = copy.deepcopy(pretrained)
        rows = first.rows
        tuned.teach(first.tagged, second.tagged, heads.identities[rows], heads.albums[rows])
        crf = Field(albums, matches(tuned), self.options.alpha, self.options.beta)
        if scored_as is not None:
            self._score_matches(crf.matches, *scored_as, "fine-tuned")
            if pretrained.is_trained:
                self._score_matches(matches(pretrained), *scored_as, "pretrained")
        return crf

    def _pretrained(self, first: _Model, second: _Model) -> Matcher:
        matcher, heads = Matcher(), self.heads
        rows = np.flatnonzero(heads.is_train)[:_PRETRAINING_HEADS]
        if len(rows):
            own = replace(first, rows=rows).tagged
            other = own if first is second else replace(second, rows=rows).tagged
            matcher.teach(own, other, heads.identities[rows], heads.albums[rows])
        return matcher

    def _oracle(self) -> Field:
        matches = [same.astype(np.float32) for same in self._true_matches()]
        return Field(self.heads.query_albums(), matches, self.options.alpha, 0)

    def _true_matches(self) -> Iterator[Flags]:
        truth = self.heads.identities[self.heads.is_query]
        return (truth[nodes] == truth[nodes, None] for nodes in self.heads.query_albums())

    def _score_matches(
        self, matches: list[Floats], pairs: str, obfuscation: Obfuscation, method: str
    ) -> None:
        scores, same = (
            np.concatenate([matrix[~np.eye(len(matrix), dtype=bool)] for matrix in matrices])
            for matrices in (matches, self._true_matches())
        )
        if same.any() and not same.all():
            curve = roc(scores, same)
            points = np.stack([_ROC_POINTS, np.interp(_ROC_POINTS, *curve)], axis=1).round(4)
            eer = accuracy_at_equal_errors(*curve)
            self.matching.append(Matching(pairs, obfuscation, method, eer, points.tolist()))

    def _model(self, features: Features, is_tagged: Flags) -> _Model:
        return _Model(features, np.flatnonzero(is_tagged), self.heads, self.options.device)

    def _record(
        self, scenario: str, obfuscation: Obfuscation, model: _Model, guesses: dict[str, Indices]
    ) -> None:
        known = model.recogniser.identities
        tags, chance = round(len(model.rows) / len(known), 2), self.problem.chance
        self.results += [
            Result(scenario, obfuscation, method, self._accuracy(known[labels]), chance, tags)
            for method, labels in guesses.items()
        ]

    def _accuracy(self, identities: Indices) -> float:
        return float((identities == self.heads.identities[self.heads.is_query]).mean())
