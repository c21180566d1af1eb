"""Arranges a study's results as the paper's tables and plots."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from passerby.host.pages.reports import write_json, write_page
from passerby.host.study.run import Findings, Study
from passerby.host.study.scenarios import TAG_RATES

Table = tuple[Sequence[str], list[Sequence[str]]]
_METHODS = {
    "unary": "Unary", "crf": "Trees", "crf-max-product": "Max-product", "crf-unpruned": "Unpruned",
    "crf-oracle": "Oracle",
}  # fmt: skip
_TAG_PLACES = [index / (len(TAG_RATES) - 1) for index in range(len(TAG_RATES))]


def write_study(study: Study, folder: Path) -> None:
    sheets = [("As the manifest splits them", _Sheet(study))]
    if study.across_events is not None:
        sheets.append(
            ("Across events: tags and queries from different albums", _Sheet(study.across_events))
        )
    write_json(folder / "study.json", asdict(study))
    write_page(folder / "study.html", "study.html", study=study, sheets=sheets)


@dataclass(frozen=True)
class _Sheet:
    findings: Findings

    def headlines(self) -> list[tuple[str, str]]:
        cases = [
            (self._cell("S1", "none"), "every head visible"),
            (self._cell("S3", "black"), "every head black"),
            (self._cell("S3", "soft"), "every head under the soft cover"),
            (self._cell("S3", "body"), "every whole body covered"),
            (self._chance, "chance"),
        ]
        return [case for case in cases if case[0]]

    def scenario_bars(self) -> list[tuple[str, list[float | None]]]:
        return [
            (_name(*case), [self._accuracy(*case, method) for method in ("unary", "crf")])
            for case in self._cases
        ]

    def tag_ticks(self) -> list[tuple[float, float]]:
        return list(zip(_TAG_PLACES, TAG_RATES, strict=True))

    def tag_curves(self) -> list[tuple[str, list[tuple[float, float | None]]]]:
        return [
            (
                kind,
                [(x, self._accuracy(_at(kind, rate), kind, "crf")) for x, rate in self.tag_ticks()],
            )
            for kind in ["none", *self._hidden]
        ]

    def tag_table(self) -> Table:
        rows = [
            [
                f"{kind}, {method}",
                *(self._cell(_at(kind, rate), kind, method) for rate in TAG_RATES),
                self._chance,
            ]
            for kind in ["none", *self._hidden]
            for method in ("unary", "crf")
        ]
        tags = {r.scenario: f"{r.tags:g}" for r in self.findings.results}
        return ["", *(tags[_at("none", rate)] for rate in TAG_RATES), "Chance"], [*rows]

    def adaptation_table(self) -> Table:
        columns = (("S3'", "unary-unadapted"), ("S3''", "unary-unadapted"), ("S3", "unary"))
        return ["Unary", "S3' raw", "S3'' raw", "Adapted", "Chance"], [
            [
                kind,
                *(self._cell(scenario, kind, method) for scenario, method in columns),
                self._chance,
            ]
            for kind in self._hidden
        ]

    def inference_table(self) -> Table:
        return ["", *_METHODS.values(), "Chance"], [
            [_name(*case), *(self._cell(*case, method) for method in _METHODS), self._chance]
            for case in self._cases
        ]

    def roc_curves(self) -> list[tuple[str, list[tuple[float, float]]]]:
        shown = [m for m in self.findings.matching if m.obfuscation in ("none", *self._hidden[:1])]
        return [(f"{m.pairs} ({m.obfuscation}), {m.method}", m.roc) for m in shown[:6]]

    def matching_table(self) -> Table:
        eers = {(m.pairs, m.obfuscation, m.method): f"{m.eer:.1%}" for m in self.findings.matching}
        methods = list(dict.fromkeys(method for *_, method in eers))
        return ["Pairs", *methods], [
            [f"{pairs} ({kind})", *(eers.get((pairs, kind, method), "") for method in methods)]
            for pairs, kind in dict.fromkeys(key[:2] for key in eers)
        ]

    @property
    def _hidden(self) -> list[str]:
        return list(
            dict.fromkeys(r.obfuscation for r in self.findings.results if r.scenario == "S3")
        )

    @property
    def _cases(self) -> list[tuple[str, str]]:
        return [("S1", "none"), *((s, kind) for kind in self._hidden for s in ("S2", "S3"))]

    @property
    def _chance(self) -> str:
        return f"{self.findings.problem.chance:.1%}"

    def _accuracy(self, scenario: str, obfuscation: str, method: str) -> float | None:
        wanted = scenario, obfuscation, method
        found = (
            r for r in self.findings.results if (r.scenario, r.obfuscation, r.method) == wanted
        )
        return next((result.accuracy for result in found), None)

    def _cell(self, scenario: str, obfuscation: str, method: str = "crf") -> str:
        accuracy = self._accuracy(scenario, obfuscation, method)
        return "" if accuracy is None else f"{accuracy:.1%}"


def _name(scenario: str, obfuscation: str) -> str:
    return scenario if obfuscation == "none" else f"{scenario} {obfuscation}"


def _at(obfuscation: str, rate: float) -> str:
    return f"{'S1' if obfuscation == 'none' else 'S3'}@{rate:g}"
