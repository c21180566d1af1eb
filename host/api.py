"""The workstation jobs, for Python. Other modules of this package may change between releases."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from passerby.agent.jobs.batch import AnyPath, as_paths
from passerby.agent.progress import Progress, no_progress
from passerby.agent.settings import Settings
from passerby.host.audit.report import write_audit
from passerby.host.audit.run import Audit, AuditOptions, Totals
from passerby.host.risk.assess import AlbumRisk, Assessor
from passerby.host.risk.report import write_risk
from passerby.host.study.manifest import read_heads
from passerby.host.study.obfuscation import OBFUSCATIONS, Obfuscation

if TYPE_CHECKING:
    from passerby.host.study.run import Study

__all__ = [
    "AlbumRisk",
    "AuditOptions",
    "Totals",
    "assess_risk",
    "audit_collection",
    "study_recognition",
]


def assess_risk(
    inputs: AnyPath | Iterable[AnyPath],
    report: AnyPath | None = None,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    *,
    as_is: bool = False,
) -> AlbumRisk:
    """With `report`, also writes `risk.html` and `risk.json` into that folder."""
    assessor = Assessor(settings or Settings(), as_is=as_is)
    risk = assessor.assess(as_paths(inputs), progress)
    if report is not None:
        write_risk(risk, assessor.faces, Path(report))
    return risk


def audit_collection(
    inputs: AnyPath | Iterable[AnyPath],
    report: AnyPath,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    options: AuditOptions | None = None,
) -> Totals:
    """Each photo's faces are in `audit.json` in the report's folder, and not in the result."""
    audit = Audit(as_paths(inputs), options or AuditOptions(), settings or Settings())
    write_audit(audit, Path(report), progress)
    return audit.totals


def study_recognition(
    manifest: AnyPath,
    report: AnyPath,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    *,
    images: Path | None = None,
    pretrain: Path | None = None,
    obfuscations: Sequence[Obfuscation] = OBFUSCATIONS,
    cues: Literal["host", "camera"] = "host",
    device: Literal["auto", "cpu", "cuda"] = "auto",
    alpha: float = 10,
    beta: float = 0.8,
    seed: int = 0,
    cluster: str | None = None,
) -> "Study":
    """Needs the `host` extra. Writes `study.html`, `study.json` and a cache into `report`."""
    heads = read_heads(Path(manifest), images, pretrain)
    heads.check_photos()
    from passerby.host.study.device import choose_device
    from passerby.host.study.features import Describer
    from passerby.host.study.report import write_study
    from passerby.host.study.run import run_study
    from passerby.host.study.scenarios import Options

    describer = Describer(cues, device, (settings or Settings()).model_store)
    options, cache = Options(choose_device(device), alpha, beta, seed), Path(report, "cache")
    study = run_study(heads, describer, options, cache, obfuscations, cluster, progress)
    write_study(study, Path(report))
    return study
