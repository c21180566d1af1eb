"""A generated street with figures cut from one public-domain portrait (see NOTICE)."""

import functools
from collections.abc import Generator
from dataclasses import dataclass
from fractions import Fraction
from importlib import resources

import av
import cv2
import numpy as np

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.source.frame import Frame, to_encodable

_PORTRAIT_FACE_XYXY = np.array([158, 64, 252, 180])
# Heights as shares of the picture. Those who pass do so behind the hedge.
_HORIZON, _HEDGE = 0.42, 0.56


@dataclass(frozen=True)
class Figure:
    """Position, face height and speeds are in shares of the picture, each second."""

    x: float
    y: float
    face_height: float
    speed: float = 0
    growth: float = 0
    hue_deg: int = 0


POSING = Figure(0.47, 0.54, 0.25)
PASSING = (
    Figure(0.04, 0.425, 0.075, speed=0.06, hue_deg=200),
    Figure(0.95, 0.438, 0.068, speed=-0.045, hue_deg=100),
    Figure(0.74, 0.496, 0.036, speed=-0.025, hue_deg=250),
)


@dataclass(frozen=True)
class Scene:
    figures: tuple[Figure, ...] = (*PASSING, POSING)
    size_wh: tuple[int, int] = (1280, 720)
    fps: int = 25

    def face_boxes(self, time_s: float) -> Floats:
        """Where each figure's face is."""
        width, height = self.size_wh
        shape = np.diff(_PORTRAIT_FACE_XYXY.reshape(2, 2), axis=0)[0]
        rows = []
        for figure in self.figures:
            centre = np.array([(figure.x + figure.speed * time_s) * width, figure.y * height])
            extent = shape / shape[1] * (figure.face_height + figure.growth * time_s) * height
            rows.append([*(centre - extent / 2), *(centre + extent / 2)])
        return np.array(rows).reshape(-1, 4)

    def image_bgr(self, time_s: float) -> Pixels:
        street = _street(*self.size_wh)
        image = street.copy()
        for figure, box in zip(self.figures, self.face_boxes(time_s), strict=True):
            _draw(image, figure, box)
            if figure.face_height < 0.1 and figure.y < _HEDGE:
                hedge = slice(int(_HEDGE * len(image)), None)
                image[hedge] = street[hedge]
        return image

    def frames(self, duration_s: float) -> Generator[Frame, None, None]:
        for index in range(round(duration_s * self.fps)):
            picture = to_encodable(
                av.VideoFrame.from_ndarray(self.image_bgr(index / self.fps), "bgr24")
            )
            picture.pts, picture.time_base = index, Fraction(1, self.fps)
            yield Frame(picture)


def _draw(image: Pixels, figure: Figure, face_xyxy: Floats) -> None:
    scale = (face_xyxy[3] - face_xyxy[1]) / (_PORTRAIT_FACE_XYXY[3] - _PORTRAIT_FACE_XYXY[1])
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    sprite = cv2.resize(
        _portrait(figure.hue_deg), None, fx=scale, fy=scale, interpolation=interpolation
    )
    left, top = (face_xyxy[:2] - _PORTRAIT_FACE_XYXY[:2] * scale).round().astype(int)
    window = image[
        max(0, top) : max(0, top + len(sprite)), max(0, left) : max(0, left + sprite.shape[1])
    ]
    sprite = sprite[max(0, -top) :, max(0, -left) :][: window.shape[0], : window.shape[1]]
    if window.size:
        opacity = sprite[..., 3].astype(np.float32) / 255
        window[:] = cv2.blendLinear(sprite[..., :3], window, opacity, 1 - opacity)


@functools.cache
def _portrait(hue_deg: int) -> Pixels:
    """BGRA, with the colours below the neck turned by `hue_deg`."""
    encoded = resources.files(__package__).joinpath("portrait.webp").read_bytes()
    portrait = np.asarray(cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED))
    clothes = cv2.cvtColor(portrait[194:, :, :3], cv2.COLOR_BGR2HSV)
    clothes[..., 0] = (clothes[..., 0].astype(int) + hue_deg // 2) % 180
    portrait[194:, :, :3] = cv2.cvtColor(clothes, cv2.COLOR_HSV2BGR)
    return portrait


@functools.cache
def _street(width: int, height: int) -> Pixels:
    rng = np.random.default_rng(4)
    sky = np.array([[[232, 196, 150]], [[240, 236, 228]], [[240, 236, 228]]], np.uint8)
    image = cv2.resize(sky, (1280, 720))
    left = -30
    while left < 1280:
        right, top = left + int(rng.integers(130, 220)), int(rng.integers(50, 220))
        wall = np.array([186, 184, 178]) + rng.integers(-30, 30) + rng.integers(-7, 7, 3)
        cv2.rectangle(image, (left, top), (right - 6, 720), wall.tolist(), cv2.FILLED)
        for y in range(top + 22, int(720 * _HORIZON) + 60, 52):
            for x in range(left + 16, right - 36, 40):
                cv2.rectangle(image, (x, y), (x + 20, y + 30), (wall * 0.72).tolist(), cv2.FILLED)
        left = right
    hedge = image[int(720 * _HEDGE) :]
    leaves = cv2.resize(
        rng.normal(1, 0.13, (45, 180)), hedge.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    hedge[:] = (leaves[..., None] * (66, 118, 78)).clip(0, 255)
    return cv2.resize(cv2.GaussianBlur(image, (0, 0), 1.5), (width, height))
