"""Exposed face-frames and time beside deface, on 1080p clips with exact boxes."""

import tempfile
from pathlib import Path

import cv2

from benchmarks.moving_clips import clips
from benchmarks.tools import IN_BLACK, PASSERBY, arguments, header, row, run, transcode
from passerby.host.evaluate.exposure import Exposure
from passerby.host.evaluate.labelled_photos import read_labelled_photos
from tests.support.media import read_clip, write_clip


def score(frames, folder, totals):
    exposure = Exposure()
    for (original, labels), (_, saved) in zip(
        frames, read_clip(*sorted(folder.glob("*.mp4"))), strict=True
    ):
        # deface stretches 1080 lines to 1088.
        exposure.add(original, cv2.resize(saved, original.shape[1::-1]), labels)
    for total in ("pictures", "faces", "exposed", "covered_sum"):
        setattr(totals, total, getattr(totals, total) + getattr(exposure, total))
    return exposure


def cell(exposure, seconds):
    return f"{exposure.share_exposed():.2%} / {exposure.covered_area:.1%} / {seconds:.1f} s"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--split", default="test")
    parser.add_argument("--other", type=Path, help="another release's command, to compare with")
    options = parser.parse_args()
    photos = read_labelled_photos(options.data / "wider", options.split)
    with tempfile.TemporaryDirectory() as name:
        clip, output, config = (Path(name, file) for file in ("clip.mp4", "out", "every.toml"))
        config.write_text("sweep_interval_s = 0")
        ours = "run", "--source", clip, "-o", output, *IN_BLACK
        commands = {
            "Passerby": (PASSERBY, *ours),
            "Sweeping every frame": (PASSERBY, *ours, "--config", config),
            **({"Other release": (options.other, *ours)} if options.other else {}),
            "deface": (options.deface, clip, "-o", output / clip.name, "--replacewith", "solid"),
        }
        totals, seconds = {tool: Exposure() for tool in commands}, dict.fromkeys(commands, 0)
        header("Exposed / covered area / time", "Face-frames", *commands, "x264 ultrafast")
        for motion, frames in clips(photos):
            write_clip(clip, [image for image, _ in frames])
            cells = []
            for tool, command in commands.items():
                output.mkdir(exist_ok=True)
                cost = run(*command)
                seconds[tool] += cost.seconds
                cells.append(cell(exposure := score(frames, output, totals[tool]), cost.seconds))
                next(output.glob("*.mp4")).unlink()
            floor = run(*transcode(clip, Path(name, "floor.mp4"), "ultrafast"))
            row(motion, exposure.faces["all"], *cells, f"{floor.seconds:.1f} s")
    row("all", totals["deface"].faces["all"], *(cell(totals[t], seconds[t]) for t in commands), "")


if __name__ == "__main__":
    main()
