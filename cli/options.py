"""Flags that several commands share. Their values are checked by the settings model."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
EXISTING_FOLDER = click.Path(path_type=Path, exists=True, file_okay=False)

as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object."
)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


config_option = click.option(
    "--config", "config_file", type=PATH, metavar="FILE", help="Settings in TOML."
)
model_options = _together(
    config_option,
    click.option(
        "--models",
        type=EXISTING_FOLDER,
        metavar="DIR",
        help="Your own models, as 'passerby export' writes them.",
    ),
    click.option("--runtime", metavar="onnxruntime|openvino", help="Default: onnxruntime."),
    click.option("--precision", metavar="float|int8", help="Default: float."),
)
cover_options = _together(
    click.option("--cover", metavar="bystanders|all", help="Whom to cover. Default: bystanders."),
    click.option(
        "--style",
        metavar="soft|black|white|blur|pixelate",
        help="Default: soft. Blur and pixelate can be reversed.",
    ),
)
broker_option = click.option(
    "--mqtt", metavar="URL", help="mqtt://[user[:password]@]host[:port], or mqtts://."
)
camera_options = _together(
    click.option(
        "--source",
        metavar="S",
        help="/dev/videoN, picamera, rtsp://..., a video file or a folder to watch.",
    ),
    click.option("-o", "--output", type=PATH, metavar="DIR", help="Default: recordings."),
    click.option("--name", metavar="N", help="The camera's name. Default: the host's."),
    broker_option,
)
checkpoints = click.option(
    "--checkpoints", type=PATH, default="checkpoints", show_default=True, metavar="DIR"
)


def require_train_extra() -> None:
    if missing := [name for name in ("torch", "timm", "onnx", "onnxscript") if not find_spec(name)]:
        raise click.UsageError(f"{', '.join(missing)} not installed; install the 'train' extra")
