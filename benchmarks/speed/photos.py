"""`redact` on photos, beside deface or a bare decode and encode."""

import itertools
import time

import cv2
import numpy as np
import pillow_heif
from PIL import Image

from benchmarks.hard_cases import moved
from benchmarks.tools import IN_BLACK, PASSERBY, deface_folder, header, median_run, row, run
from passerby.agent.api import Redactor, redact_files
from passerby.host.evaluate.exposure import Exposure
from passerby.host.evaluate.labelled_photos import boxes_of, read_labelled_photos

_TILE_WH = (1000, 800)


def unseen_photos(options):
    return read_labelled_photos(options.data / "wider", "test")


def mosaic(photos, columns, rows, path):
    """Photos at their own scale, cut or padded to one size. Returns the labels."""
    width, height = _TILE_WH
    image, labels = np.full((rows * height, columns * width, 3), 128, np.uint8), []
    for (y, x), photo in zip(np.ndindex(rows, columns), itertools.cycle(photos), strict=False):
        tile = photo.read_bgr()[:height, :width]
        image[y * height :, x * width :][: len(tile), : tile.shape[1]] = tile
        for label in moved(photo.labels, boxes_of(photo.labels), tile.shape[1::-1]):
            labels.append(
                label.model_copy(update={"x": label.x + x * width, "y": label.y + y * height})
            )
    cv2.imwrite(str(path), image, [cv2.IMWRITE_JPEG_QUALITY, 92])
    return labels


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def recode(path):
    Image.open(path).save(path.with_stem("floor"))


def beside_deface(options, scratch):
    photos = unseen_photos(options)
    paths, large = [photo.path for photo in photos], [scratch / f"{n}.jpg" for n in range(7)]
    labels = [mosaic(photos[n :: len(large)], 6, 5, path) for n, path in enumerate(large)]
    header("Photos", "`redact`", "`redact_files`", "deface", "Ratio")
    cases = {"1": paths[:1], "20": paths[:20], f"{len(paths)}": paths}
    cases |= {"1 of 24 megapixels": large[:1], f"{len(large)} of 24 megapixels": large}
    for name, inputs in cases.items():
        ours = median_run(PASSERBY, "redact", *inputs, "-o", scratch / "out")
        in_python = seconds(redact_files, inputs, scratch / f"python {name}")
        peer = deface_folder(
            options.deface, inputs, scratch / name, *["--replacewith", "solid"] * (inputs is large)
        )
        row(name, ours, f"{in_python:.2f} s", peer, f"{peer.seconds / ours.seconds:.1f}")
    run(PASSERBY, "redact", *large, "-o", scratch / "black", *IN_BLACK)
    header(
        "Those mosaics", "Faces of 24 px and up", "Exposed", "All faces", "Exposed", "Stray cover"
    )
    for tool, folder in (("Passerby", "black"), ("deface", name)):
        found = Exposure()
        for path, faces in zip(large, labels, strict=True):
            found.add(cv2.imread(str(path)), cv2.imread(str(scratch / folder / path.name)), faces)
        big = [
            sum(count[f"size {size}"] for size in ("24-47", "48-127", "128+"))
            for count in (found.faces, found.exposed)
        ]
        row(tool, *big, found.faces["all"], found.exposed["all"], f"{found.stray_cover:.2%}")
    redactor, images = Redactor(), [photo.read_bgr() for photo in photos[:50]]
    each_s = np.mean([seconds(redactor.redact, image) for image in images])
    print(f"\nRedactor.redact: {1000 * each_s:.0f} ms a photo")


def large(options, scratch):
    photos, path = unseen_photos(options), scratch / "a.jpg"
    header("One photo", "`redact`", "Faces found", "Pillow's decode and encode")

    def measure(name):
        cost = median_run(PASSERBY, "redact", path, "-o", scratch / "out", repeats=1)
        [file] = redact_files(path, scratch / "out").files
        row(name, cost, file.subjects + file.bystanders, f"{seconds(recode, path):.2f} s")

    for name, (columns, rows) in {"10 megapixels": (4, 3), "100 megapixels": (12, 11)}.items():
        mosaic(photos, columns, rows, path)
        measure(name)
    portraits = [
        cv2.resize(cv2.imread(str(p)), (100, 100))
        for p in sorted(options.data.glob("lfw/*/*"))[:1000]
    ]
    for count, rows in ((100, 10), (1000, 25)):
        cv2.imwrite(str(path), np.vstack([np.hstack(portraits[y:count:rows]) for y in range(rows)]))
        measure(f"a crowd of {count:,} portraits")


def choices(options, scratch):
    pillow_heif.register_heif_opener()
    mosaic(unseen_photos(options), 4, 4, jpeg := scratch / "a.jpg")
    header("13 megapixels", "`redact`", "Pillow's decode and encode")
    for flags in [
        f"--style {style}" for style in ("soft", "black", "white", "blur", "pixelate")
    ] + ["--runtime openvino"]:
        row(
            f"JPEG, `{flags}`",
            median_run(PASSERBY, "redact", jpeg, "-o", scratch / "out", *flags.split()),
            f"{seconds(recode, jpeg):.2f} s",
        )
    for suffix in ("png", "tif", "webp", "avif", "heic", "gif"):
        Image.open(jpeg).save(path := scratch / f"a.{suffix}")
        row(
            suffix.upper(),
            run(PASSERBY, "redact", path, "-o", scratch / "out"),
            f"{seconds(recode, path):.2f} s",
        )
    row(
        "DNG of 2 megapixels",
        run(PASSERBY, "redact", options.data / "formats/colorchart.dng", "-o", scratch / "out"),
        "",
    )


def commands(options, scratch):
    header("Command", "Cost")
    table = options.data / "roles" / "dataset1-valid.csv"
    doctor = "doctor", "--source", options.video, "-o", scratch / "recordings"
    for command in (
        ["--help"],
        ["demo", "-o", scratch / "demo"],
        doctor,
        ["evaluate", "roles", table],
    ):
        row(f"`{command[0]}`", median_run(PASSERBY, *command))
