import shutil
import sys
from pathlib import Path
from typing import Any

import click

from passerby.cli import options
from passerby.cli.output import complain, counted, print_table, progress_bar, say


@click.command("audit")
@options.inputs
@options.output_folder("Where the report goes.", "passerby-audit")
@click.option(
    "--exclude", type=options.PATH, metavar="FILE", help="Photos to leave out, one to a line."
)
@click.option(
    "--exclude-portraits", type=options.EXISTING_FOLDER, metavar="DIR", help="People not to count."
)
@click.option(
    "--groups",
    type=options.PATH,
    metavar="CSV",
    help="A column 'uploader', and one for each grouping to test.",
)
@click.option(
    "--scene-model",
    type=options.PATH,
    metavar="ONNX",
    help="A scene classifier, to warn of sensitive venues.",
)
@click.option(
    "--fetch-embedder",
    is_flag=True,
    help="Download the face embedder if it is absent, to tell people apart.",
)
@click.option("--clear-thumbnails", is_flag=True, help="Do not cover the faces in the report.")
@click.option(
    "--fail-on",
    type=click.Choice(["low", "medium", "high"], case_sensitive=False),
    help="Exit with 1 on a warning of this level or above.",
)
@options.model_options
@options.as_json
def command(
    inputs: tuple[Path, ...], folder: Path, exclude: Path | None, exclude_portraits: Path | None,
    groups: Path | None, scene_model: Path | None, fetch_embedder: bool, clear_thumbnails: bool,
    fail_on: Any, as_json: bool, **flags: Any,
) -> int:  # fmt: skip
    """Report what a collection gives away. Each subfolder is one uploader's."""
    from passerby.agent.settings import load_settings
    from passerby.host.api import AuditOptions, audit_collection
    from passerby.host.audit.results import AUDIT_FILE

    chosen = AuditOptions(
        exclude, exclude_portraits, groups, scene_model, fetch_embedder, clear_thumbnails
    )
    with progress_bar() as progress:
        totals = audit_collection(inputs, folder, load_settings(**flags), progress, chosen)
    for file in totals.failed:
        complain(file["error"])
    if as_json:
        with (folder / AUDIT_FILE).open() as saved:
            shutil.copyfileobj(saved, sys.stdout)
    else:
        findings = totals.findings.worst_first()
        photos, warnings = counted(totals.counts.photos, "photo"), counted(len(findings), "warning")
        say(f"Examined {photos}: {warnings}")
        if findings:
            print_table(
                ("", "level", "photos"), [(f.title, f.level, len(f.photos)) for f in findings]
            )
        say(f"Report: {folder / 'audit.html'}")
    if is_stopped := bool(fail_on and totals.findings.reach(fail_on)):
        complain(f"there are warnings of level {fail_on} or above")
    return int(is_stopped or bool(totals.failed))
