"""A whole study: every obfuscation, within and across events."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby.agent.progress import Progress, no_progress
from passerby.host.study.features import Describer, describe_heads
from passerby.host.study.manifest import Heads, Problem
from passerby.host.study.obfuscation import OBFUSCATIONS, Obfuscation
from passerby.host.study.scenarios import Experiment, Matching, Options, Result


@dataclass(frozen=True)
class Findings:
    problem: Problem
    results: list[Result]
    matching: list[Matching]


@dataclass(frozen=True)
class Study(Findings):
    """Its own findings are for the manifest's split. Across events, albums are split anew."""

    across_events: Findings | None
    cues: str
    device: str
    version: int = 1


def run_study(
    heads: Heads,
    describer: Describer,
    options: Options,
    cache: Path,
    obfuscations: Sequence[Obfuscation] = OBFUSCATIONS,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> Study:
    across = heads.across_albums(np.random.default_rng(options.seed))
    has_events = len(np.unique(across.identities[across.is_query])) > 1
    experiments = [Experiment(split, options) for split in (heads, across)[: 1 + has_events]]
    wanted = [kind for kind in OBFUSCATIONS if kind == "none" or kind in obfuscations]
    for done, obfuscation in enumerate(wanted):

        def advance(share: float, done: int = done) -> None:
            progress(done + 0.7 * share, len(wanted))

        features = describe_heads(heads, obfuscation, describer, cache, cluster, advance)
        for experiment in experiments:
            experiment.add(obfuscation, features)
        progress(done + 1, len(wanted))
    within, *rest = (Findings(e.problem, e.results, e.matching) for e in experiments)
    return Study(
        within.problem, within.results, within.matching, next(iter(rest), None), describer.cues,
        options.device,
    )  # fmt: skip
