"""One upright picture at its own depth, and the file that it came from."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image

from passerby.agent.arrays import Pixels
from passerby.agent.source.metadata import Metadata
from passerby.agent.source.plane import Plane

StillFormat = Literal["JPEG", "PNG", "GIF", "WEBP", "AVIF", "HEIF", "TIFF"]

MAX_PIXELS, MAX_SIDE = 250_000_000, 65_500
MAX_PICTURES, MAX_ANIMATION_PIXELS = 10_000, 1_000_000_000


@dataclass(frozen=True)
class Photo:
    """`pixels` has the shape (row, column, channel), with a channel for each letter of `mode`.

    `encoding` holds what the format's writer needs in order to match the original.
    """

    pixels: Pixels
    mode: str
    metadata: Metadata = field(default_factory=Metadata)
    encoding: dict[str, Any] = field(default_factory=dict)
    duration_ms: float = 0

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def bgr(self) -> Pixels:
        """Eight-bit colours for the models, including any that alpha hides."""
        pixels = self.pixels
        if pixels.dtype == np.uint16:
            pixels = cv2.convertScaleAbs(pixels, alpha=1 / 257).reshape(pixels.shape)
        if self.mode == "CMYK":
            pixels = np.asarray(Image.fromarray(pixels, "CMYK").convert("RGB"))
        if self.mode in ("L", "LA"):
            return cv2.cvtColor(pixels[..., 0], cv2.COLOR_GRAY2BGR)
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)

    def painting(self) -> AbstractContextManager[list[Plane]]:
        return nullcontext(self.planes())

    def planes(self) -> list[Plane]:
        full = int(np.iinfo(self.pixels.dtype).max)
        if self.mode == "CMYK":
            return [Plane(self.pixels, (full,) * 4, (0,) * 4, full)]
        black = tuple(full if channel == "A" else 0 for channel in self.mode)
        return [Plane(self.pixels, black, (full,) * len(black), full, has_alpha="A" in self.mode)]


@dataclass(frozen=True)
class Still:
    """An open file of one picture, several pages or an animation. They are decoded on demand.

    `format` is the one to write, and `pixels` the most that this holds in memory at once.
    """

    format: StillFormat
    pictures: Iterator[Photo]
    pixels: int
    count: int = 1
    is_animation: bool = False


class UnsupportedError(Exception):
    """A sound file that cannot be taken. The message says why, and lacks the file's name."""


def check_size(width: int, height: int, count: int = 1) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        limits = f"{MAX_PIXELS // 10**6} megapixels or {MAX_SIDE} pixels a side"
        raise UnsupportedError(f"larger than the limit of {limits}")
    if count > MAX_PICTURES:
        raise UnsupportedError(f"more than the limit of {MAX_PICTURES} pages or frames")


def swap_red_and_blue(pixels: Pixels) -> Pixels:
    return pixels.take([2, 1, 0, 3][: pixels.shape[2]], axis=2)
