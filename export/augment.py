"""Random damage that cameras, weather and people do to a picture of a face."""

import cv2
import numpy as np
from numpy.random import Generator

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels


def degrade(image_bgr: Pixels, rng: Generator) -> Pixels:
    """Changes colour, exposure, sharpness and compression, but not geometry."""
    colours = np.diag(rng.uniform(0.88, 1.12, 3))
    if rng.random() < 0.15:
        # Grey by a random mix of channels; a mostly red one resembles near infrared.
        colours = np.tile(rng.dirichlet((1, 2, 3)), (3, 1))
    gain = np.exp(rng.uniform(-1.8, -0.5) if rng.random() < 0.15 else rng.normal(0, 0.15))
    image = cv2.transform(image_bgr, colours)
    curve = 255 * gain * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))
    image = cv2.LUT(image, curve.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.15:
        image = cv2.blur(image, tuple(rng.integers(1, 4, 2).tolist()))
    if rng.random() < 0.15:
        noise = rng.standard_normal(image.shape, np.float32) * rng.uniform(1, 7) * min(1, gain**0.5)
        image = (image + noise).clip(0, 255).astype(np.uint8)
    return compress(image, int(rng.integers(30, 85))) if rng.random() < 0.3 else image


def compress(image_bgr: Pixels, quality: int) -> Pixels:
    _, encoded = cv2.imencode(".jpg", image_bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def hide_part(image_bgr: Pixels, box_xyxy: Floats, rng: Generator) -> None:
    """Paints over part of a box in place: mostly the mouth and nose, as a medical mask does."""
    corner, extent = box_xyxy[:2], box_xyxy[2:] - box_xyxy[:2]
    if rng.random() < 0.6:
        centre, axes = rng.normal((0.5, 0.76), 0.03), rng.uniform((0.85, 0.45), (1.05, 0.6))
    else:
        centre, axes = rng.uniform(0, 1, 2), rng.uniform(0.25, 0.65, 2)
    colour = (rng.uniform(20, 250) + rng.normal(0, 25, 3)).clip(0, 255)
    shape = ((corner + centre * extent).tolist(), (axes * extent).tolist(), rng.normal(0, 8))
    cv2.ellipse(image_bgr, shape, colour.tolist(), cv2.FILLED, cv2.LINE_AA)


def put_in_front(image_bgr: Pixels, other_bgr: Pixels, boxes_xyxy: Floats, rng: Generator) -> None:
    """Lays a piece of another picture over one side of each box, in place, as an arm might lie."""
    pieces = np.zeros(image_bgr.shape[:2], np.uint8)
    for centre, extent in zip(boxes.centres(boxes_xyxy), boxes.extents(boxes_xyxy), strict=True):
        angle = rng.uniform(0, 2 * np.pi)
        offset = np.array([np.cos(angle), np.sin(angle)]) * extent * rng.uniform(0.35, 0.65)
        axes = extent.mean() * rng.uniform((0.3, 0.8), (0.8, 2.5))
        shape = (centre + offset).tolist(), axes.tolist(), np.degrees(angle) + rng.normal(0, 20)
        cv2.ellipse(pieces, shape, (255,), cv2.FILLED)
    cv2.copyTo(other_bgr, pieces, image_bgr)


def cut_off(
    image_bgr: Pixels, box_xyxy: Floats, side: int, depth: float, *, is_black: bool = False
) -> int:
    """Makes one side look, in place, as a crop does beyond the picture's edge, and returns where.

    `side` indexes the box, and the edge lies `depth` box extents inside it.
    """
    axis, is_far = side % 2, side > 1
    low, high = box_xyxy[axis], box_xyxy[axis + 2]
    lines = image_bgr if axis else image_bgr.swapaxes(0, 1)
    edge = high - depth * (high - low) if is_far else low + depth * (high - low)
    line = int(np.clip(edge, 0, len(lines) - 1))
    lines[slice(line, None) if is_far else slice(line)] = 0 if is_black else lines[line]
    return line
