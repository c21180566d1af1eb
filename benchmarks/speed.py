"""Whole-process time and memory with default settings, beside deface and a bare transcode."""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.tools import (
    PASSERBY,
    arguments,
    deface_folder,
    header,
    median_run,
    row,
    run,
    transcode,
)
from passerby.agent.api import Redactor
from passerby.host.evaluate.labelled_photos import read_labelled_photos


def cells(cost):
    return f"{cost.seconds:.2f} s, {cost.peak_mb:.0f} MB"


def videos(options, scratch):
    header("Video", "`redact`", "deface", "Ratio", "x264 veryfast", "`run`", "x264 ultrafast")
    for clip in options.video:
        ours = median_run(PASSERBY, "redact", clip, "-o", scratch / "out")
        peer = run(options.deface, clip, "-o", scratch / "peer.mp4")
        agent = median_run(PASSERBY, "run", "--source", clip, "-o", scratch / "recorded")
        slow, fast = (
            median_run(*transcode(clip, scratch / "floor.mp4", p))
            for p in ("veryfast", "ultrafast")
        )
        ratio = f"{peer.seconds / ours.seconds:.1f}"
        row(
            clip.name,
            cells(ours),
            cells(peer),
            ratio,
            f"{slow.seconds:.2f} s",
            cells(agent),
            f"{fast.seconds:.2f} s",
        )


def back_ends(options, scratch):
    header(f"`redact` {options.video[0].name}", "float", "int8")
    for runtime in ("onnxruntime", "openvino"):
        command = PASSERBY, "redact", options.video[0], "-o", scratch / "out", "--runtime", runtime
        row(runtime, *(cells(median_run(*command, "--precision", p)) for p in ("float", "int8")))


def photos(options, scratch):
    paths = [photo.path for photo in read_labelled_photos(options.data / "wider", "test")]
    tiles = [cv2.resize(cv2.imread(str(path)), (1000, 800)) for path in paths[:30]]
    cv2.imwrite(
        str(mosaic := scratch / "mosaic.jpg"), np.vstack([np.hstack(tiles[i::5]) for i in range(5)])
    )
    header("Photos", "`redact`", "deface", "Ratio")
    for name, inputs in {
        "one": paths[:1],
        f"{len(paths)}": paths,
        "one of 24 megapixels": [mosaic],
    }.items():
        ours = median_run(PASSERBY, "redact", *inputs, "-o", scratch / "out")
        peer = deface_folder(options.deface, inputs, scratch / name)
        row(name, cells(ours), cells(peer), f"{peer.seconds / ours.seconds:.1f}")
    redactor, images = Redactor(), [cv2.imread(str(path)) for path in paths[:50]]
    started = time.perf_counter()
    for image in images:
        redactor.redact(image)
    print(
        f"\nRedactor.redact: {(time.perf_counter() - started) / len(images) * 1000:.0f} ms a photo"
    )


def commands(options, scratch):
    header("Command", "Cost")
    table = options.data / "roles" / "dataset1-valid.csv"
    for command in (["--help"], ["demo", "-o", scratch / "demo"], ["evaluate", "roles", table]):
        row(command[0], cells(median_run(PASSERBY, *command)))


def main():
    parts = {part.__name__: part for part in (videos, back_ends, photos, commands)}
    parser = arguments(__doc__)
    parser.add_argument(
        "--video", type=Path, nargs="+", required=True, help="1080p, with several faces"
    )
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            parts[name](options, Path(scratch))


if __name__ == "__main__":
    main()
