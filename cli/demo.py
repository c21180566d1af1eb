import logging
from pathlib import Path
from typing import Any

import click

from passerby.cli import options
from passerby.cli.output import counted, print_json, say


@click.command("demo")
@options.output_folder("Where the result goes.", "passerby-demo")
@options.cover_options
@options.model_options
@options.as_json
def command(folder: Path, as_json: bool, **flags: Any) -> None:
    """Run the camera agent on a generated scene."""
    from passerby.agent.demo.show import run_demo
    from passerby.agent.settings import load_settings

    logging.getLogger("passerby").setLevel(logging.WARNING)
    result = run_demo(load_settings(**flags), folder)
    summary = result.summary
    if as_json:
        print_json(
            {
                "version": 1,
                "video": result.video,
                "comparison": result.comparison,
                "summary": summary.model_dump(mode="json"),
            }
        )
        return
    covered, kept = (
        counted(summary.bystanders_covered, "bystander"),
        counted(summary.subjects, "subject"),
    )
    say(f"In {summary.frames} frames: covered {covered}, kept {kept}")
    say(f"Video:            {result.video}")
    say(f"Before and after: {result.comparison}")
