from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from passerby.cli import options
from passerby.cli.output import percent, print_json, print_table, progress_bar, say

_OBFUSCATIONS: Any = ("blur", "black", "white", "soft", "body")


@click.command("study")
@click.argument("manifest", type=options.PATH)
@options.output_folder("Where the report and the cache of features go.", "passerby-study")
@click.option(
    "--images",
    type=options.EXISTING_FOLDER,
    metavar="DIR",
    help="Where the photos are. Default: beside the manifest.",
)
@click.option(
    "--pretrain",
    type=options.PATH,
    metavar="FILE",
    help="A manifest of other people, to pretrain the matcher on.",
)
@click.option(
    "--obfuscation",
    "obfuscations",
    multiple=True,
    type=click.Choice(_OBFUSCATIONS, case_sensitive=False),
    help="May be repeated. Default: all.",
)
@click.option(
    "--cues",
    type=click.Choice(["host", "camera"]),
    default="host",
    show_default=True,
    help="The full backbone, or the small model of 'risk' and 'run'.",
)
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1e6),
    default=10.0,
    show_default=True,
    help="Weight of pairs against unaries. The paper: 100.",
)
@click.option(
    "--beta",
    type=click.FloatRange(0, 1),
    default=0.8,
    show_default=True,
    help="Probability that an edge needs. The paper: 0.5.",
)
@click.option(
    "--sizes-only", is_flag=True, help="Only count the graph and the chance level; needs no photos."
)
@options.device_options
@options.cluster
@options.model_options
@options.as_json
def command(
    manifest: Path, folder: Path, images: Path | None, pretrain: Path | None,
    obfuscations: Any, cues: Any, alpha: float, beta: float, sizes_only: bool, seed: int,
    device: Any, cluster: str | None, as_json: bool, **flags: Any,
) -> None:  # fmt: skip
    """Measure how well hidden people can still be recognised. Needs the 'host' extra.

    MANIFEST has the columns path,x,y,w,h,identity,album,split, or is one of PIPA's split files.
    """
    from passerby.agent.settings import load_settings
    from passerby.host.api import study_recognition
    from passerby.host.study.manifest import Problem, read_heads

    if sizes_only:
        problem = asdict(Problem.of(read_heads(manifest)))
        if as_json:
            print_json({"version": 1, "problem": problem})
        else:
            problem["chance"] = percent(problem["chance"])
            print_table([name.replace("_", " ") for name in problem], [list(problem.values())])
        return
    options.require_extra("host")
    with progress_bar("passes") as progress:
        study = study_recognition(
            manifest, folder, load_settings(**flags), progress, images=images, pretrain=pretrain,
            obfuscations=obfuscations or _OBFUSCATIONS, cues=cues, device=device, alpha=alpha,
            beta=beta, seed=seed, cluster=cluster,
        )  # fmt: skip
    if as_json:
        print_json(asdict(study))
        return
    unary = {(r.scenario, r.obfuscation): r.accuracy for r in study.results if r.method == "unary"}
    rows = [
        (
            r.scenario,
            r.obfuscation,
            *map(percent, (unary[r.scenario, r.obfuscation], r.accuracy, r.chance)),
        )
        for r in study.results
        if r.method == "crf" and r.scenario in ("S1", "S2", "S3")
    ]
    print_table(("scenario", "obfuscation", "unary", "CRF", "chance"), rows)
    say(f"Report: {folder / 'study.html'}")
