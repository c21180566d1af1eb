"""Clips with an exact box on every face, made from labelled photos."""

import cv2
import numpy as np

from benchmarks.hard_cases import moved
from passerby.host.evaluate.labelled_photos import boxes_of

WIDTH, HEIGHT, FRAMES = 1920, 1080, 75
_UPPER_ROW = 600
# For each half of the picture: where its window on the strip of photos begins in frame n.
MOTIONS = {
    "slow pan": lambda n: (7 * n, 7 * n),
    "fast pan": lambda n: (90 * n, 90 * n),
    "shaky": lambda n: (int(300 + 20 * n + 90 * np.sin(n * 0.9)),) * 2,
    "cuts every 7 frames": lambda n: (n // 7 * 700 + 3 * n,) * 2,
    "halves crossing": lambda n: (14 * n, 3000 - 22 * n),
}


def strip_of(photos):
    """Two rows of photos, and their labels with boxes on that strip."""
    (upper, labels), (lower, more) = (
        _row(photos[::2], _UPPER_ROW),
        _row(photos[1::2], HEIGHT - _UPPER_ROW),
    )
    width = min(upper.shape[1], lower.shape[1])
    labels += [label.model_copy(update={"y": label.y + _UPPER_ROW}) for label in more]
    return np.vstack([upper[:, :width], lower[:, :width]]), labels


def _row(photos, height):
    images, labels, left = [], [], 0
    for photo in photos:
        image = photo.read_bgr()[:height]
        images.append(
            np.pad(image, ((0, height - len(image)), (0, 0), (0, 0)), constant_values=128)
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


def clips(photos):
    """Each clip's name, and its frames with their labels."""
    for number, (name, motion) in enumerate(MOTIONS.items()):
        strip, labels = strip_of(photos[number :: len(MOTIONS)][:28])
        yield name, [frame_of(strip, labels, motion(n)) for n in range(FRAMES)]
    yield "walkers, fixed camera", list(_visitors(photos, count=30, frames_shown=30, speed=6))
    yield "faces that show for 2 frames", list(_visitors(photos, count=80, frames_shown=2, speed=0))


def _visitors(photos, count, frames_shown, speed):
    """Heads of 14 to 90 pixels that appear, move and vanish before a photo without faces."""
    rng = np.random.default_rng(0)
    emptiest = min(photos, key=lambda photo: sum(face.w * face.h for face in photo.labels))
    backdrop = cv2.resize(emptiest.read_bgr(), (WIDTH, HEIGHT))
    faces = [
        (p, f) for p in photos for f in p.labels[:2] if f.is_clear and min(f.x, f.y) > f.h > 40
    ]
    visitors = []
    for number, choice in enumerate(rng.choice(len(faces), count)):
        photo, face = faces[choice]
        x, y, w, h, margin = (int(value) for value in (face.x, face.y, face.w, face.h, face.h / 2))
        scale = min(1, 2 ** rng.uniform(3.8, 6.5) / w)
        head = photo.read_bgr()[y - margin : y + h + margin, x - margin : x + w + margin]
        head = cv2.resize(head, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        # Neighbours in time get places of their own, so that none hides another.
        place = np.array([250 + number % 3 * 520, 40 + number // 3 % 3 * 340])
        box = np.array([margin, margin, w, h]) * scale
        visitors.append(
            (number * FRAMES // count, head[:240], face, box, place, rng.uniform(-speed, speed))
        )
    for n in range(FRAMES):
        image, labels = backdrop.copy(), []
        for start, head, face, (x, y, w, h), (left, top), step in visitors:
            if start <= n < start + min(frames_shown, 9 * FRAMES // count):
                left += round(step * (n - start))
                image[top : top + len(head), left : left + head.shape[1]] = head
                labels.append(face.model_copy(update={"x": left + x, "y": top + y, "w": w, "h": h}))
        yield (image + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8), labels
