"""Exposed face-frames beside deface, on clips with exact boxes: pans over labelled photos."""

import tempfile
from pathlib import Path

from benchmarks.moving_clips import clips
from benchmarks.tools import IN_BLACK, PASSERBY, arguments, header, row, run
from passerby.host.evaluate.exposure import Exposure
from passerby.host.evaluate.labelled_photos import read_labelled_photos
from tests.support.media import read_clip, write_clip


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
        for name, frames in clips(photos):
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
