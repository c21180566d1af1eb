import functools
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passerby.cli import options
from passerby.cli.output import percent, print_json, print_table, say

if TYPE_CHECKING:
    from passerby.export.loop import Training


@click.group("train")
def command() -> None:
    """Train a model into a checkpoint. Needs the 'train' extra."""


def _subcommand(function: Callable[..., None]) -> click.Command:
    @command.command()
    @options.checkpoints
    @options.device_options
    @click.option(
        "--effort",
        type=click.FloatRange(0, min_open=True),
        default=1.0,
        show_default=True,
        help="Scales the number of steps.",
    )
    @functools.wraps(function)
    def with_training(
        checkpoints: Path, seed: int, device: str, effort: float, **rest: Any
    ) -> None:
        options.require_extra("train")
        from passerby.export.loop import Training
        from passerby.host.study.device import choose_device

        function(Training(checkpoints, seed, choose_device(device), effort), **rest)

    return with_training


_faces = click.argument("faces", type=options.EXISTING_FOLDER)
_negatives = click.option(
    "--coco",
    type=options.EXISTING_FOLDER,
    metavar="DIR",
    help="instances.json and images/, as negatives.",
)
_photos = click.option(
    "--photos", type=(options.PATH, options.EXISTING_FOLDER), metavar="BOXES.csv DIR",
    help="Your own photos, and a table of photo,x,y,w,h,role.",
)  # fmt: skip


@_subcommand
@_faces
@_negatives
def detector(training: "Training", faces: Path, coco: Path | None) -> None:
    """Fine-tune YuNet. FACES holds faces.csv and images/."""
    from passerby.export.detector.train import train_detector
    from passerby.export.scenes import training_scenes

    labelled = [scene for scene in training_scenes(faces, coco) if not len(scene.people_xyxy)]
    say(f"Saved {training.keep('detector', train_detector(labelled, training))}")


@_subcommand
@_faces
@_negatives
def verifier(training: "Training", faces: Path, coco: Path | None) -> None:
    """Train the verifier on the trained detector's mistakes."""
    from passerby.export.scenes import training_scenes
    from passerby.export.verifier.train import train_verifier

    say(
        f"Saved {training.keep('verifier', train_verifier(training_scenes(faces, coco), training))}"
    )


@_subcommand
@_faces
@_negatives
def referee(training: "Training", faces: Path, coco: Path | None) -> None:
    """Train the referee of doubtful faces, also on the trained detector's mistakes."""
    from passerby.export.referee.train import train_referee
    from passerby.export.scenes import training_scenes

    say(f"Saved {training.keep('referee', train_referee(training_scenes(faces, coco), training))}")


@_subcommand
@_faces
@_negatives
def finder(training: "Training", faces: Path, coco: Path | None) -> None:
    """Train the audit's finder of covered heads, on covers that are made up."""
    from passerby.export.covers.finder import train_finder
    from passerby.export.scenes import training_scenes

    say(f"Saved {training.keep('finder', train_finder(training_scenes(faces, coco), training))}")


@_subcommand
@_faces
@_negatives
def inspector(training: "Training", faces: Path, coco: Path | None) -> None:
    """Train the audit's inspector of covers, also on the trained finder's mistakes."""
    from passerby.export.covers.inspector import train_inspector
    from passerby.export.scenes import training_scenes

    model = train_inspector(training_scenes(faces, coco), training)
    say(f"Saved {training.keep('inspector', model)}")


@_subcommand
@_faces
def cues(training: "Training", faces: Path) -> None:
    """Distil the study's body cues into a model for cameras."""
    from passerby.export.cues.train import train_cues
    from passerby.export.scenes import face_scenes

    say(f"Saved {training.keep('cues', train_cues(face_scenes(faces, 'train'), training))}")


@_subcommand
@click.argument("tables", nargs=-1, type=options.PATH)
@_photos
@click.option(
    "--leave-out", type=options.PATH, metavar="CSV", help="Skip the photos that this table names."
)
def roles(
    training: "Training",
    tables: tuple[Path, ...],
    photos: tuple[Path, Path] | None,
    leave_out: Path | None,
) -> None:
    """Train the role classifier on feature tables, labelled photos, or both."""
    from passerby.export.roles.labelled_pixels import read_labelled_pixels
    from passerby.export.roles.train import train_roles
    from passerby.host.evaluate.role_tables import read_feature_table
    from passerby.host.evaluate.tables import PhotoRow, read_by_photo

    labelled = [photo for table in tables for photo in read_feature_table(table)]
    labelled += [photo.measured() for photo in read_labelled_pixels(*photos)] if photos else []
    skipped = read_by_photo(leave_out, PhotoRow) if leave_out else {}
    model = train_roles([photo for photo in labelled if photo.name not in skipped], training)
    say(f"Saved {training.keep('roles', model)}")


@_subcommand
@click.argument("table", required=False, type=options.PATH)
@click.option(
    "--test", type=options.PATH, metavar="CSV", help="Score on this table, not by cross-validation."
)
@_photos
@options.as_json
def baselines(
    training: "Training",
    table: Path | None,
    test: Path | None,
    photos: tuple[Path, Path] | None,
    as_json: bool,
) -> None:
    """Fit and score FF and Darling et al.'s features; with --photos, FM and FM+FF too."""
    from passerby.export.roles.baseline_features import from_pixels, from_table
    from passerby.export.roles.baselines import compare_baselines
    from passerby.export.roles.labelled_pixels import read_labelled_pixels

    if table and not photos:
        labelled = from_table(table)
    elif photos and not table and not test:
        labelled = [from_pixels(photo, training.device) for photo in read_labelled_pixels(*photos)]
    else:
        raise click.UsageError("give either TABLE, with or without --test, or --photos")
    scores = compare_baselines(labelled, from_table(test) if test else None, training)
    results = {variant: asdict(score) for variant, score in scores.items()}
    if as_json:
        print_json({"version": 1, "results": results})
        return
    measures = ("accuracy", "precision", "recall", "f1", "fpr")
    print_table(
        ("", *measures),
        [(variant, *(percent(row[m]) for m in measures)) for variant, row in results.items()],
    )
