from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passerby.cli import options
from passerby.cli.output import complain, counted, print_json, progress_bar, say

if TYPE_CHECKING:
    from passerby.agent.jobs.results import BatchResult


@click.command("redact")
@options.inputs
@options.output_folder("Where the copies go.")
@options.cover_options
@click.option("--raw-format", metavar="jpeg|tiff", help="What camera RAW becomes. Default: jpeg.")
@click.option("--dry-run", is_flag=True, help="Say what would be saved where, and write nothing.")
@options.cluster
@options.model_options
@options.as_json
def command(
    inputs: tuple[Path, ...],
    folder: Path,
    dry_run: bool,
    cluster: str | None,
    as_json: bool,
    **flags: Any,
) -> int:
    """Cover the bystanders in photos, videos and folders."""
    from passerby.agent.jobs.batch import redact_files
    from passerby.agent.settings import load_settings

    settings = load_settings(**flags)
    with progress_bar() as progress:
        result = redact_files(inputs, folder, settings, progress, dry_run=dry_run, cluster=cluster)
    for file in result.failed:
        complain(str(file.error))
    if as_json:
        no_face = [file.path for file in result.files if file.has_no_face and not dry_run]
        print_json({"version": 1, **asdict(result), "no_face": no_face, "dry_run": dry_run})
    elif dry_run:
        _list(result)
    else:
        _summarise(result, folder)
    return int(bool(result.failed))


def _list(result: "BatchResult") -> None:
    due = [file for file in result.files if file.output and not file.skipped]
    for file in due:
        say(f"{file.path} -> {file.output}")
    done = sum(file.skipped for file in result.files)
    say(f"Would save {counted(len(due), 'file')}; {done} already done")


def _summarise(result: "BatchResult", folder: Path) -> None:
    files = result.files
    skipped = sum(file.skipped for file in files)
    earlier = f", {skipped} of them in an earlier run" if skipped else ""
    saved = len(files) - len(result.failed)
    say(f"Saved {saved} of {counted(len(files), 'file')} in {folder}{earlier}")
    say(
        f"Covered {counted(sum(file.bystanders for file in files), 'bystander')} "
        f"and {counted(sum(file.doubtful for file in files), 'doubtful face')}; "
        f"kept {counted(sum(file.subjects for file in files), 'subject')}"
    )
    if bodies := sum(face.whole_body for file in files for face in file.faces):
        say(f"Covered {bodies} of them from head to foot")
    if result.ignored:
        say(
            f"Left out {counted(len(result.ignored), 'file')}: not pictures, hidden, or old results"
        )
    for path in result.outdated:
        say(f"Still there from a run with other settings: {path}")
    for file in files:
        if file.has_no_face:
            say(f"No face found: {file.path}")
