"""Exposed face-frames beside deface, on clips with exact boxes: pans over labelled photos."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.hard_cases import moved
from benchmarks.tools import IN_BLACK, PASSERBY, arguments, header, row, run
from passerby.host.evaluate.exposure import Exposure
from passerby.host.evaluate.labelled_photos import boxes_of, read_labelled_photos
from tests.support.media import read_clip, write_clip

WIDTH, HEIGHT, FRAMES = 1280, 720, 90
# For each half of the picture: where its window on the strip of photos begins in frame n.
MOTIONS = {
    "slow pan": lambda n: (7 * n, 7 * n),
    "fast pan": lambda n: (70 * n, 70 * n),
    "shaky": lambda n: (int(300 + 20 * n + 90 * np.sin(n * 0.9)),) * 2,
    "cuts every 7 frames": lambda n: (n // 7 * 1100 + 3 * n,) * 2,
    "halves crossing": lambda n: (14 * n, 3000 - 22 * n),
}


def strip_of(photos):
    """The photos side by side, and their labels with boxes on that strip."""
    images, labels, left = [], [], 0
    for photo in photos:
        image = photo.read_bgr()[:HEIGHT]
        images.append(
            np.pad(image, ((0, HEIGHT - len(image)), (0, 0), (0, 0)), constant_values=128)
        )
        labels += moved(
            photo.labels, boxes_of(photo.labels) + np.array([left, 0] * 2), (10**6, len(image))
        )
        left += image.shape[1]
    return np.hstack(images), labels


def frame_of(strip, labels, lefts):
    """Where the halves move apart, faces that the line between them cuts are left out."""
    bands = [(0, HEIGHT)] if lefts[0] == lefts[1] else [(0, HEIGHT // 2), (HEIGHT // 2, HEIGHT)]
    rows, shown = [], []
    for left, (top, bottom) in zip(lefts, bands, strict=False):
        rows.append(strip[top:bottom, left : left + WIDTH])
        in_band = moved(labels, boxes_of(labels) - (left, top, left, top), (WIDTH, bottom - top))
        shown += [
            label.model_copy(update={"y": label.y + top}) for label in in_band if label.w * label.h
        ]
    return np.vstack(rows), shown


def score(frames, path, totals):
    exposure = Exposure()
    for (original, labels), (_, saved) in zip(frames, read_clip(path), strict=True):
        exposure.add(original, saved, labels)
        totals.add(original, saved, labels)
    return exposure


def show(name, results):
    cells = [f"{result.share_exposed():.2%} / {result.covered_area:.1%}" for result in results]
    row(name, results[0].faces["all"], *cells)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    photos = read_labelled_photos(options.data / "wider", options.split)
    totals = [Exposure() for _ in range(3 if options.deface else 2)]
    header(
        "Exposed / covered area",
        "Face-frames",
        "Passerby",
        "Passerby, sweeping every frame",
        "deface",
    )
    with tempfile.TemporaryDirectory() as folder:
        clip, output, config = (
            Path(folder, "clip.mp4"),
            Path(folder, "out"),
            Path(folder, "every.toml"),
        )
        config.write_text("sweep_interval_s = 0")
        commands = [
            (PASSERBY, "redact", clip, "-o", output, *IN_BLACK),
            (PASSERBY, "redact", clip, "-o", output, *IN_BLACK, "--config", config),
            (options.deface, clip, "-o", output / clip.name, "--replacewith", "solid"),
        ]
        for number, (name, motion) in enumerate(MOTIONS.items()):
            strip, labels = strip_of(photos[number :: len(MOTIONS)][:16])
            frames = [frame_of(strip, labels, motion(n)) for n in range(FRAMES)]
            write_clip(clip, [image for image, _ in frames])
            results = []
            for command, total in zip(commands, totals, strict=False):
                run(*command)
                results.append(score(frames, output / clip.name, total))
                (output / clip.name).unlink()
            show(name, results)
    show("all", totals)


if __name__ == "__main__":
    main()
