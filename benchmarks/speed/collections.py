"""The jobs that take a whole collection, on one and on ten times as many photos."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import time
from urllib.request import urlopen

import cv2

from benchmarks.identities import lfw_manifest
from benchmarks.speed.photos import mosaic, seconds, unseen_photos
from benchmarks.tools import PASSERBY, header, median_run, row, run
from passerby.host.api import assess_risk, audit_collection


def collection(photos, count, folder, side=None):
    """So many names for the same photos, a hundred to a subfolder."""
    (kept := folder.with_suffix(".photos")).mkdir()
    for photo in photos[:count]:
        if side is None:
            shutil.copy(photo.path, kept)
        else:
            image = photo.read_bgr()
            scale = side / max(image.shape)
            cv2.imwrite(
                str(kept / photo.path.name),
                cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
            )
    for number, path in zip(range(count), itertools.cycle(sorted(kept.iterdir())), strict=False):
        (folder / str(number // 100)).mkdir(parents=True, exist_ok=True)
        os.link(path, folder / str(number // 100) / f"{number}.jpg")
    return folder


def jobs(options, scratch):
    photos, output = unseen_photos(options), scratch / "out"
    header(
        "Photos",
        "`redact`",
        "again",
        "`--body-cover risky`",
        "`risk`",
        "`assess_risk`",
        "`audit`",
        "`audit_collection`",
    )
    for count in (20, 200):
        folder = collection(photos, count, scratch / str(count))
        first = median_run(PASSERBY, "redact", folder, "-o", output, repeats=1)
        costs = [first, run(PASSERBY, "redact", folder, "-o", output)]
        costs.append(
            median_run(PASSERBY, "redact", folder, "-o", output, "--body-cover", "risky", repeats=1)
        )
        for command, function in (("risk", assess_risk), ("audit", audit_collection)):
            costs += [
                run(PASSERBY, command, folder, "-o", scratch / command),
                f"{seconds(function, folder, scratch / command):.2f} s",
            ]
        row(count, *costs)
    header("Photos of 256 pixels", "`audit`", "`redact`")
    for count in (1000, 10_000):
        folder = collection(photos, count, scratch / str(count), 256)
        redact = (
            median_run(PASSERBY, "redact", folder, "-o", output, repeats=1) if count == 1000 else ""
        )
        row(f"{count:,}", run(PASSERBY, "audit", folder, "-o", scratch / "audit"), redact)


def review(options, scratch):
    photos = unseen_photos(options)
    (scratch / "large").mkdir()
    mosaic(photos, 6, 5, scratch / "large" / "a.jpg")
    cases = {
        f"{n:,} of 256 pixels": collection(photos, n, scratch / str(n), 256) for n in (200, 2000)
    }
    header("`review`", "Start", "List", "First look at a photo", "Thumbnail", "Flip and save")
    for name, folder in {**cases, "1 of 24 megapixels": scratch / "large"}.items():
        median_run(PASSERBY, "redact", folder, "-o", scratch / "out", repeats=1)
        started = time.perf_counter()
        with subprocess.Popen(
            [PASSERBY, "review", scratch / "out", "--json"], stdout=subprocess.PIPE
        ) as server:
            page = json.loads(server.stdout.readline())
            start_s, shown = time.perf_counter() - started, range(min(9, page["photos"]))

            def wait_ms(path, body=None, url=page["url"], shown=shown):
                waits = [
                    seconds(lambda n=n: urlopen(url + path.format(n), body).read()) for n in shown
                ]
                return f"{1000 * statistics.median(waits):.0f} ms"

            waits = [
                wait_ms(path) for path in ("overview", "photos/{}/result", "photos/{}/thumbnail")
            ]
            row(name, f"{start_s:.2f} s", *waits, wait_ms("photos/{}", b'{"action": "flip"}'))
            server.terminate()


def study(options, scratch):
    lines = lfw_manifest(options.data / "lfw", scratch / "lfw.csv").read_text().splitlines()
    header("`study --obfuscation black`", "Cost", "From its cache")
    for count in (120, 1200):
        (manifest := scratch / f"{count}.csv").write_text("\n".join(lines[: count + 1]))
        command = PASSERBY, "study", manifest, "-o", scratch / str(count), "--obfuscation", "black"
        row(f"{count:,} heads", run(*command), run(*command))
