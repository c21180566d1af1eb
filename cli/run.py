import os
from typing import Any

import click

from passerby.agent.errors import HangError
from passerby.cli import options
from passerby.cli.output import complain, counted, print_json, say
from passerby.cli.signals import stop_on_signal


@click.command("run")
@options.camera_options
@options.cover_options
@options.model_options
@options.as_json
def command(as_json: bool, **flags: Any) -> None:
    """Record a camera with its bystanders covered, and report over MQTT."""
    stop = stop_on_signal()
    from passerby.agent.jobs.camera import run_camera
    from passerby.agent.settings import load_settings

    settings = load_settings(**flags)
    try:
        result = run_camera(settings, stop)
    except HangError as error:
        complain(str(error))
        # An orderly exit would wait for the thread that hangs.
        os._exit(1)
    if as_json:
        summary = result.last_summary.model_dump(mode="json")
        print_json(
            {
                "version": 1,
                "frames": result.frames,
                "dropped_frames": result.dropped_frames,
                "last_summary": summary,
            }
        )
    else:
        examined = counted(result.frames, "frame")
        say(f"Examined {examined} and dropped {result.dropped_frames}; saved in {settings.output}")
