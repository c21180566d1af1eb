from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passerby.cli import options
from passerby.cli.output import counted, percent, print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from passerby.host.evaluate.labelled_photos import Split

_split = click.option(
    "--split",
    type=click.Choice(["test", "tune", "train", "all"]),
    default="all",
    show_default=True,
    help="Which photos; 'test' is the third that training never reads.",
)


@click.group("evaluate")
def command() -> None:
    """Score the models on labelled data."""


@command.command()
@click.argument("folder", type=options.EXISTING_FOLDER)
@_split
@click.option(
    "--outputs",
    type=options.EXISTING_FOLDER,
    metavar="DIR",
    help="Score another tool's black-covered copies instead.",
)
@options.model_options
@options.as_json
def faces(folder: Path, split: "Split", outputs: Path | None, as_json: bool, **flags: Any) -> None:
    """Exposed faces and stray cover. FOLDER holds faces.csv and images/."""
    from passerby.agent.settings import load_settings
    from passerby.host.evaluate.faces import evaluate_faces, score_outputs
    from passerby.host.evaluate.labelled_photos import read_labelled_photos

    settings, photos = load_settings(**flags), read_labelled_photos(folder, split)
    with progress_bar() as progress:
        result = (
            score_outputs(photos, outputs)
            if outputs
            else evaluate_faces(photos, settings, progress)
        )
    groups = {
        name: {"faces": result.faces[name], "exposed": result.share_exposed(name)}
        for name in ["all", *result.groups]
    }
    if as_json:
        totals = {"photos": result.pictures, **groups.pop("all"), "stray_cover": result.stray_cover}
        print_json({"version": 1, **totals, "groups": groups})
        return
    print_table(
        ("", "faces", "exposed"),
        [(name, row["faces"], percent(row["exposed"])) for name, row in groups.items()],
    )
    say(f"Stray cover {percent(result.stray_cover)} on {counted(result.pictures, 'photo')}")


@command.command()
@click.argument("table", type=options.PATH)
@click.option(
    "--images",
    type=options.EXISTING_FOLDER,
    metavar="DIR",
    help="TABLE has boxes in these photos; run the whole pipeline on them.",
)
@click.option(
    "--min-size", default=0, metavar="PIXELS", help="With --images: count only faces this large."
)
@click.option("--boxes-only", is_flag=True, help="TABLE has boxes, and the photos are not at hand.")
@_split
@options.model_options
@options.as_json
def roles(
    table: Path,
    images: Path | None,
    min_size: int,
    boxes_only: bool,
    split: "Split",
    as_json: bool,
    **flags: Any,
) -> None:
    """Subjects against bystanders. TABLE is a feature table in Niu et al.'s columns."""
    from passerby.agent.settings import load_settings
    from passerby.host.evaluate.role_tables import read_feature_table
    from passerby.host.evaluate.roles import evaluate_pixels, evaluate_table, read_box_table

    settings = load_settings(**flags)
    if (images and boxes_only) or (split != "all" and not images):
        raise click.UsageError("--split needs --images, and --boxes-only excludes it")
    if images:
        scores, calibration_error = evaluate_pixels(table, images, settings, split, min_size), None
    else:
        photos = read_box_table(table) if boxes_only else read_feature_table(table)
        scores, calibration_error = evaluate_table(photos, settings)
    result = {**asdict(scores), "calibration_error": calibration_error}
    if as_json:
        print_json({"version": 1, **result})
        return
    say(f"{counted(result.pop('faces'), 'face')}; bystander is the positive class")
    by_subjects = result.pop("accuracy_by_subjects")
    print_table(
        [name.replace("_", " ") for name in result], [[percent(value) for value in result.values()]]
    )
    print_table(["subjects", *by_subjects], [["accuracy", *map(percent, by_subjects.values())]])


@command.command()
@click.argument("folder", type=options.EXISTING_FOLDER)
@options.model_options
@options.as_json
def identities(folder: Path, as_json: bool, **flags: Any) -> None:
    """False and true matches of the face embedder. FOLDER has a subfolder for each person."""
    from passerby.agent.settings import load_settings
    from passerby.host.evaluate.identities import evaluate_identities

    scores = evaluate_identities(folder, load_settings(**flags))
    if as_json:
        print_json({"version": 1, **asdict(scores)})
        return
    say(f"{counted(scores.portraits, 'portrait')}; {scores.unusable} had no single face")
    print_table(
        ("", "similarity", "false matches", "true matches"),
        [
            (name, at.similarity, f"{at.false_matches:.4%}", percent(at.true_matches))
            for name, at in scores.thresholds.items()
        ],
    )
