"""Geometry on arrays of boxes, each row being left, top, right and bottom in pixels."""

import cv2
import numpy as np

from passerby.agent.arrays import Floats, Indices


def centres(boxes_xyxy: Floats) -> Floats:
    return boxes_xyxy[:, :2] + extents(boxes_xyxy) / 2


def extents(boxes_xyxy: Floats) -> Floats:
    """Width and height of each box."""
    return boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]


def areas(boxes_xyxy: Floats) -> Floats:
    return np.asarray(extents(boxes_xyxy).prod(axis=1))


def sizes(boxes_xyxy: Floats) -> Floats:
    """The side of the square with each box's area."""
    return np.sqrt(areas(boxes_xyxy))


def around(centres_xy: Floats, extents_wh: Floats) -> Floats:
    return np.concatenate([centres_xy - extents_wh / 2, centres_xy + extents_wh / 2], axis=1)


def as_xywh(boxes_xyxy: Floats) -> list[tuple[int, int, int, int]]:
    """Whole pixels, as results give them."""
    return [
        (x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes_xyxy.round().astype(int).tolist()
    ]


def mapped(points_xy: Floats, affine: Floats) -> Floats:
    return np.asarray(points_xy @ affine[:, :2].T + affine[:, 2])


def transformed(boxes_xyxy: Floats, affine: Floats) -> Floats:
    """Maps boxes by a 2x3 matrix that keeps the axes aligned."""
    return np.sort(mapped(boxes_xyxy.reshape(-1, 2, 2), affine), axis=1).reshape(-1, 4)


def rotated(points_xy: Floats, angle_rad: float | Floats) -> Floats:
    """Turns points about the origin, clockwise as a picture is seen."""
    turned = (points_xy[..., 0] + 1j * points_xy[..., 1]) * np.exp(1j * angle_rad)
    return np.stack([turned.real, turned.imag], axis=-1)


def intersections(first_xyxy: Floats, second_xyxy: Floats) -> Floats:
    """The area shared by every pair, with a row for each of the first boxes."""
    first, second = first_xyxy.T[:, :, None], second_xyxy.T[:, None, :]
    width = np.minimum(first[2], second[2]) - np.maximum(first[0], second[0])
    height = np.minimum(first[3], second[3]) - np.maximum(first[1], second[1])
    return np.asarray(width.clip(0) * height.clip(0))


def overlaps(first_xyxy: Floats, second_xyxy: Floats) -> Floats:
    """Intersection over union of every pair."""
    shared = intersections(first_xyxy, second_xyxy)
    union = areas(first_xyxy)[:, None] + areas(second_xyxy) - shared
    return np.asarray(shared / np.maximum(union, 1e-6))


def match(first_xyxy: Floats, second_xyxy: Floats, min_overlap: float) -> dict[int, int]:
    """Pairs boxes one to one, best overlap first; maps first index to second index."""
    overlap = overlaps(first_xyxy, second_xyxy)
    candidates = np.argwhere(overlap >= min_overlap)
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for first, second in candidates[np.argsort(-overlap[tuple(candidates.T)])].tolist():
        if first not in pairs and second not in taken:
            pairs[first] = second
            taken.add(second)
    return pairs


def suppress(boxes_xyxy: Floats, scores: Floats, max_overlap: float) -> Indices:
    """Non-maximum suppression: the boxes to keep, best first."""
    boxes_xywh = np.concatenate([boxes_xyxy[:, :2], extents(boxes_xyxy)], axis=1)
    kept = cv2.dnn.NMSBoxes(boxes_xywh.tolist(), scores.tolist(), 0, max_overlap)
    return np.asarray(kept, np.intp)
