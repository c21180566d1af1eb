"""Labelled photos made harder. Each case maps a photo and its labels to new ones."""

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.faces import Faces
from passerby.host.evaluate.labelled_photos import boxes_of


def moved(labels, boxes_xyxy, size_wh):
    """The labels at new boxes, cut to the picture. One that is mostly outside stops counting."""
    inside = np.clip(boxes_xyxy, 0, np.tile(size_wh, 2))
    is_mostly_out = boxes.areas(inside) < 0.55 * boxes.areas(boxes_xyxy)
    return [
        label.model_copy(
            update={
                "x": x0,
                "y": y0,
                "w": x1 - x0,
                "h": y1 - y0,
                "invalid": label.invalid or is_out,
            }
        )
        for label, (x0, y0, x1, y1), is_out in zip(
            labels, inside.tolist(), is_mostly_out, strict=True
        )
    ]


def _turned(turns):
    def case(image, labels, rng):
        faces = Faces.frontal(boxes_of(labels))
        for _ in range(turns):
            faces = faces.transformed(np.array([[0, 1, 0], [-1, 0, image.shape[1]]]))
            image = np.rot90(image)
        return image, moved(labels, faces.boxes_xyxy, image.shape[1::-1])

    return case


def _tilted(image, labels, rng):
    size, old = image.shape[1::-1], boxes_of(labels)
    affine = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.choice([-35, 35]), 1)
    centres = boxes.mapped(boxes.centres(old), affine)
    return cv2.warpAffine(image, affine, size), moved(
        labels, boxes.around(centres, boxes.extents(old)), size
    )


def _grey(image, labels, rng):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), labels


def _infrared(image, labels, rng):
    """A stand-in: the red channel, flat and noisy, under a lamp that fades towards the edges."""
    y, x = np.ogrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j]
    lit = (40 + 215 * (image[..., 2] / 255) ** 0.7) * np.exp(-0.6 * (x * x + y * y))
    return (lit + rng.normal(0, 4, lit.shape)).clip(0, 255).astype(np.uint8), labels


def _dark(image, labels, rng):
    # The floor keeps an uncovered face from being read as black.
    return (34 + image * 0.14 + rng.normal(0, 1, image.shape)).astype(np.uint8), labels


def _masked(image, labels, rng):
    outline = np.array([(0, 0.52), (0.5, 0.46), (1, 0.52), (0.88, 0.88), (0.5, 1.02), (0.12, 0.88)])
    for label in labels:
        corners = (outline * (label.w, label.h) + (label.x, label.y)).round().astype(np.int32)
        colour = [(232, 205, 160), (240, 240, 240), (45, 42, 40)][rng.integers(3)]
        cv2.fillConvexPoly(image, corners, colour, cv2.LINE_AA)
    return image, labels


def _largest(labels):
    return max(labels, key=lambda label: label.is_clear * label.w * label.h)


def _cropped(image, labels, left, top, right, bottom, zoom=1):
    left, top = max(0, round(left)), max(0, round(top))
    image = cv2.resize(image[top : round(bottom), left : round(right)], None, fx=zoom, fy=zoom)
    return image, moved(
        labels, (boxes_of(labels) - (left, top, left, top)) * zoom, image.shape[1::-1]
    )


def _cut_by_edge(image, labels, rng):
    """Only the cut face counts. A third of it is gone."""
    face, (height, width) = _largest(labels), image.shape[:2]
    window, side = [0, 0, width, height], rng.integers(4)
    window[side] = (
        face.x + face.w / 3,
        face.y + face.h / 3,
        face.x + face.w * 2 / 3,
        face.y + face.h * 2 / 3,
    )[side]
    only = [
        label if label is face else label.model_copy(update={"invalid": True}) for label in labels
    ]
    return _cropped(image, only, *window)


def _close_up(image, labels, rng):
    face = _largest(labels)
    if face.w < 60:
        return None
    margin = 0.05 * face.w
    window = face.x - margin, face.y - margin, face.x + face.w + margin, face.y + face.h + margin
    return _cropped(image, labels, *window, zoom=1100 / face.w)


CASES = {
    "sideways": _turned(1),
    "inverted": _turned(2),
    "tilted 35°": _tilted,
    "grey": _grey,
    "infrared-like": _infrared,
    "dark": _dark,
    "drawn masks": _masked,
    "cut by the edge": _cut_by_edge,
    "frame-filling": _close_up,
}
