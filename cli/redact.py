from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passerby.cli import options
from passerby.cli.output import complain, counted, print_json, progress_bar, say

if TYPE_CHECKING:
    from passerby.agent.jobs.batch import BatchResult


@click.command("redact")
@click.argument("inputs", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=options.PATH,
    metavar="DIR",
    help="Where the copies go.",
)
@options.cover_options
@options.model_options
@options.as_json
def command(inputs: tuple[Path, ...], folder: Path, as_json: bool, **flags: Any) -> int:
    """Cover the bystanders in photos, videos and folders."""
    from passerby.agent.jobs.batch import redact_files
    from passerby.agent.settings import load_settings

    settings = load_settings(**flags)
    with progress_bar() as progress:
        result = redact_files(inputs, folder, settings, progress)
    for file in result.failed:
        complain(str(file.error))
    if as_json:
        no_face = [file.path for file in result.files if file.has_no_face]
        print_json({"version": 1, **asdict(result), "no_face": no_face})
    else:
        _summarise(result, folder)
    return int(bool(result.failed))


def _summarise(result: "BatchResult", folder: Path) -> None:
    files = result.files
    say(f"Saved {len(files) - len(result.failed)} of {counted(len(files), 'file')} in {folder}")
    say(
        f"Covered {counted(sum(file.bystanders for file in files), 'bystander')} "
        f"and {counted(sum(file.doubtful for file in files), 'doubtful face')}; "
        f"kept {counted(sum(file.subjects for file in files), 'subject')}"
    )
    if result.ignored:
        say(f"Left out {counted(len(result.ignored), 'file')}: not pictures, or earlier results")
    for file in files:
        if file.has_no_face:
            say(f"No face found: {file.path}")
