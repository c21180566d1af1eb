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
inputs = click.argument("inputs", nargs=-1, required=True, type=PATH)
cluster = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers see the same files."
)
role_options = _together(
    click.option("--cover", metavar="bystanders|all", help="Whom to cover. Default: bystanders."),
    click.option("--keep", type=PATH, metavar="DIR", help="Portraits of people to leave clear."),
    click.option("--hide", type=PATH, metavar="DIR", help="Portraits of people to cover always."),
)
cover_options = _together(
    role_options,
    click.option(
        "--style",
        metavar="soft|black|white|blur|pixelate",
        help="Default: soft. Blur and pixelate can be reversed.",
    ),
    click.option(
        "--body-cover",
        metavar="never|risky|always",
        help="Whom to cover from head to foot. Default: risky on a camera, otherwise never.",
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


device_options = _together(
    click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True),
    click.option(
        "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
    ),
)
_EXTRAS = {"host": ("torch", "timm"), "train": ("torch", "timm", "onnx", "onnxscript")}


def output_folder(
    help: str, default: str | None = None, *, required: bool = True
) -> Callable[[Command], Command]:
    given = (
        {"required": required} if default is None else {"default": default, "show_default": True}
    )
    return click.option("-o", "--output", "folder", type=PATH, metavar="DIR", help=help, **given)


def require_extra(extra: str) -> None:
    if missing := [name for name in _EXTRAS[extra] if not find_spec(name)]:
        raise click.UsageError(f"{', '.join(missing)} not installed; install the '{extra}' extra")
