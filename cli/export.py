from dataclasses import asdict
from pathlib import Path

import click

from passerby.cli import options
from passerby.cli.output import print_json, print_table, say


@click.command("export")
@options.output_folder("The models folder to write.")
@options.checkpoints
@click.option(
    "--faces",
    type=options.EXISTING_FOLDER,
    metavar="DIR",
    help="Export each trained image model, calibrated and checked on these photos.",
)
@click.option(
    "--roles",
    "table",
    type=options.PATH,
    metavar="CSV",
    help="Export the role classifier, calibrated and checked on this table.",
)
@click.option("--onnx-only", is_flag=True, help="Check OpenVINO's own format, but do not keep it.")
@options.as_json
def command(
    folder: Path,
    checkpoints: Path,
    faces: Path | None,
    table: Path | None,
    onnx_only: bool,
    as_json: bool,
) -> None:
    """Write checkpoints as ONNX and OpenVINO, float and int8. Needs the 'train' extra."""
    if not faces and not table:
        raise click.UsageError("give --faces, --roles or both")
    options.require_extra("train")
    from passerby.export.bundle import write_bundle
    from passerby.export.recipes import recipes

    checks = write_bundle(recipes(checkpoints, faces, table), folder, onnx_only=onnx_only)
    if as_json:
        print_json({"version": 1, "parity": [asdict(check) for check in checks]})
        return
    rows = [(check.model, check.precision, check.runtime, f"{check.error:.6f}") for check in checks]
    print_table(("model", "precision", "runtime", "difference from torch"), rows)
    say(f"Use them with --models {folder}")
