"""How often the audit gives the right level, on covers that its training code did not make."""

import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.tools import PASSERBY, arguments, deface_folder, header, row, run
from passerby.agent import boxes
from passerby.host.evaluate.labelled_photos import boxes_of, read_labelled_photos

_FOUND_OVERLAP = 0.25
_SIZES = (24, 12)


def counted(photo):
    return [face for face in photo.labels if face.is_clear and min(face.w, face.h) >= _SIZES[-1]]


def mixed(photos, folder):
    """Each face is left clear, barred or blurred, in turn; Pillow does the work."""
    folder.mkdir()
    truth, turn = {}, 0
    for photo in photos:
        image, truth[photo.path.name] = Image.open(photo.path).convert("RGB"), []
        for face in counted(photo):
            x, y, w, h, turn = face.x, face.y, face.w, face.h, turn + 1
            level = ("none", "partial", "full")[turn % 3]
            if level == "partial":
                ImageDraw.Draw(image).rectangle((x, y + 0.25 * h, x + w, y + 0.5 * h), "black")
            elif level == "full":
                head = np.array([x - 0.2 * w, y - 0.25 * h, x + 1.2 * w, y + 1.1 * h])
                head = head.clip(0, image.size * 2).astype(int).tolist()
                image.paste(image.crop(head).filter(ImageFilter.GaussianBlur(w / 5)), head)
            truth[photo.path.name].append(level)
        image.save(folder / photo.path.name, quality=85)
    return truth


def audited(folder):
    command = [PASSERBY, "audit", folder, "-o", folder.with_suffix(".report"), "--json"]
    photos = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["photos"]
    return {Path(photo["path"]).name: photo for photo in photos}


def answers(photo, audit):
    """The audit's face for each labelled one, or None, and its covered faces on no label."""
    faces = audit[photo.path.name]["faces"]
    found = np.array([(x, y, x + w, y + h) for x, y, w, h in (f["box"] for f in faces)]).reshape(
        -1, 4
    )
    pairs = boxes.match(boxes_of(counted(photo)), found, _FOUND_OVERLAP)
    is_stray = ~boxes.intersections(found, boxes_of(photo.labels)).any(axis=1)
    stray = sum(
        is_off and face["anonymisation"] != "none"
        for face, is_off in zip(faces, is_stray, strict=True)
    )
    return [faces[pairs[n]] if n in pairs else None for n in range(len(counted(photo)))], stray


def report(name, photos, audit, wanted):
    """`wanted` gives a photo's right levels; None for a face that does not count."""
    tally, strays = {size: Counter() for size in _SIZES}, 0
    for photo in photos:
        faces, stray = answers(photo, audit)
        strays += stray
        for label, face, level in zip(counted(photo), faces, wanted(photo), strict=True):
            for size in _SIZES:
                if level and min(label.w, label.h) >= size:
                    tally[size].update([level, (level, face and face["anonymisation"])])
    for size, count in tally.items():
        levels = ("none", "partial", "full")
        total, right = (
            sum(count[key] for key in keys) for keys in (levels, zip(levels, levels, strict=True))
        )
        each = [
            f"{count[level, level] / count[level]:.1%}" if count[level] else "" for level in levels
        ]
        missed = sum(count[level, None] for level in levels)
        row(
            name,
            size,
            total,
            f"{right / total:.1%}",
            *each,
            f"{missed / total:.1%}",
            f"{strays / len(photos):.2f}",
        )


def changed_by(folder):
    def levels(photo):
        before, after = (
            np.asarray(Image.open(p).convert("L"), int)
            for p in (photo.path, folder / photo.path.name)
        )
        cores = (face.core_xyxy.clip(0).astype(int) for face in counted(photo))
        changes = (np.abs(after[y0:y1, x0:x1] - before[y0:y1, x0:x1]) for x0, y0, x1, y1 in cores)
        return ["full" if change.size and change.mean() > 7 else None for change in changes]

    return levels


def main():
    parser = arguments(__doc__)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    photos = read_labelled_photos(options.data / "wider", options.split)
    header(
        "Photos",
        "From px",
        "Faces",
        "Right",
        "Clear",
        "Bar",
        "Covered",
        "Not found",
        "False covers a photo",
    )
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        truth = mixed(photos, scratch / "mixed")
        report(
            "clear, barred and blurred",
            photos,
            audited(scratch / "mixed"),
            lambda p: truth[p.path.name],
        )
        (scratch / "clear").mkdir()
        for photo in photos:
            shutil.copy(photo.path, scratch / "clear")
        report(
            "untouched", photos, audited(scratch / "clear"), lambda p: ["none"] * len(counted(p))
        )
        some = photos[::3]
        paths = [photo.path for photo in some]
        run(PASSERBY, "redact", *paths, "-o", scratch / "Passerby soft", "--cover", "all")
        for method in ("blur", "solid", "mosaic"):
            deface_folder(
                options.deface, paths, scratch / f"deface {method}", "--replacewith", method
            )
        for tool in ("Passerby soft", "deface blur", "deface solid", "deface mosaic"):
            report(tool, some, audited(scratch / tool), changed_by(scratch / tool))


if __name__ == "__main__":
    main()
