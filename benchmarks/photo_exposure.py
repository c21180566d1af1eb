"""Exposed faces and stray cover on photos, beside deface."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.hard_cases import CASES
from benchmarks.tools import IN_BLACK, PASSERBY, arguments, deface_folder, header, row, run
from passerby.agent.pipeline import Pipeline
from passerby.agent.settings import Settings
from passerby.host.evaluate.faces import score_outputs
from passerby.host.evaluate.labelled_photos import LabelledPhoto, read_labelled_photos

BACK_ENDS = [
    (runtime, precision)
    for runtime in ("onnxruntime", "openvino")
    for precision in ("float", "int8")
]


def passerby(photos, folder, *flags):
    cost = run(
        PASSERBY, "redact", *(photo.path for photo in photos), "-o", folder, *IN_BLACK, *flags
    )
    return score_outputs(photos, folder), cost


def deface(program, photos, folder):
    cost = deface_folder(
        program, [photo.path for photo in photos], folder, "--replacewith", "solid"
    )
    return score_outputs(photos, folder), cost


def both(result):
    return f"{result.share_exposed():.2%}", f"{result.stray_cover:.2%}"


def plain(photos, options, scratch):
    results = {"deface": deface(options.deface, photos, scratch / "deface")}
    for runtime, precision in BACK_ENDS:
        flags = "--runtime", runtime, "--precision", precision
        results[f"{runtime} {precision}"] = passerby(
            photos, scratch / (runtime + precision), *flags
        )
    header(f"{len(photos)} photos", "Exposed", "Stray cover", "Seconds")
    for name, (result, cost) in results.items():
        row(name, *both(result), f"{cost.seconds:.1f}")
    peer, ours = results["deface"][0], results["onnxruntime float"][0]
    header("Group", "Faces", "Passerby", "deface")
    for group in ["all", *ours.groups]:
        row(
            group,
            ours.faces[group],
            f"{ours.share_exposed(group):.1%}",
            f"{peer.share_exposed(group):.1%}",
        )


def hard(photos, options, scratch):
    header("Case", "Faces", "Passerby exposed", "stray", "deface exposed", "stray")
    for number, (name, case) in enumerate(CASES.items()):
        (folder := scratch / f"case{number}").mkdir()
        rng, made = np.random.default_rng(0), []
        for photo in photos[:: max(1, len(photos) // 70)]:
            if result := case(photo.read_bgr(), photo.labels, rng):
                cv2.imwrite(str(folder / photo.path.name), result[0])
                made.append(LabelledPhoto(folder / photo.path.name, result[1]))
        ours, _ = passerby(made, folder / "ours")
        peer = (
            both(deface(options.deface, made, folder / "peer")[0]) if options.deface else ("-", "-")
        )
        row(name, ours.faces["all"], *both(ours), *peer)


def animals(options):
    """COCO photos outside the training split. An animal counts if a face is found on it."""
    from passerby.agent import boxes
    from passerby.export.scenes import coco_scenes

    scenes = [s for split in ("tune", "test") for s in coco_scenes(options.data / "coco", split)]
    detector, total, covered, empty, marked = Pipeline(Settings()).detector, 0, 0, 0, 0
    for scene in scenes:
        found = detector.search_photo(scene.pyramid[0]).boxes_xyxy
        on_people = boxes.intersections(found, scene.people_xyxy).max(axis=1, initial=0)
        found = found[on_people < 0.5 * boxes.areas(found)]
        on_animals = boxes.intersections(scene.animals_xyxy, found) > 0.5 * boxes.areas(found)
        total, covered = total + len(scene.animals_xyxy), covered + on_animals.any(axis=1).sum()
        empty += not len(scene.people_xyxy)
        marked += not len(scene.people_xyxy) and len(found) > 0
    print(f"\nAnimals with a cover on them: {covered} of {total}")
    print(f"Photos without people that get any cover: {marked} of {empty}")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--split", default="test")
    parser.add_argument("--only", choices=["plain", "hard", "animals"])
    options = parser.parse_args()
    photos = read_labelled_photos(options.data / "wider", options.split)
    with tempfile.TemporaryDirectory() as scratch:
        for part in (plain, hard):
            if options.only in (None, part.__name__):
                part(photos, options, Path(scratch))
    if options.only in (None, "animals"):
        animals(options)


if __name__ == "__main__":
    main()
