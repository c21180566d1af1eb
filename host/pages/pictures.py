"""Pictures as pages show them."""

import base64

import cv2
import numpy as np

from passerby.agent.arrays import Pixels
from passerby.agent.cover.paint import paint
from passerby.agent.detect.pyramid import halve
from passerby.agent.faces import Faces
from passerby.agent.source.plane import Plane


def fitted(image_bgr: Pixels, longest_side: int) -> Pixels:
    """The picture itself if it is small enough."""
    while max(image_bgr.shape) >= 2 * longest_side and min(image_bgr.shape[:2]) > 1:
        image_bgr = halve(image_bgr)
    scale = longest_side / max(image_bgr.shape[:2])
    size = [max(1, round(side * scale)) for side in image_bgr.shape[1::-1]]
    return image_bgr if scale >= 1 else cv2.resize(image_bgr, size, interpolation=cv2.INTER_AREA)


def covered_copy(image_bgr: Pixels, faces: Faces, longest_side: int) -> Pixels:
    small = fitted(image_bgr, longest_side).copy()
    faces = faces.transformed(np.eye(2, 3) * max(small.shape[:2]) / max(image_bgr.shape[:2]))
    paint([Plane(small, (0,) * 3, (255,) * 3, 255)], faces, faces[:0], "soft")
    return small


def as_jpeg(image_bgr: Pixels, quality: int = 88) -> bytes:
    return cv2.imencode(".jpg", image_bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def as_data_url(image_bgr: Pixels) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(as_jpeg(image_bgr, 72)).decode()}"
