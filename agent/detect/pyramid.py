"""A picture at its own size and at each half of that."""

import math

import cv2
import numpy as np

from passerby.agent.arrays import Floats, Pixels

# The top level is so small that a face which fills the picture is an ordinary one there.
_TOP_SIDE = 96
_MIN_GAIN, _MAX_GAIN = 1.7, 6


class Pyramid:
    """Level n is the picture reduced by 2**n. Levels are made when first asked for."""

    def __init__(self, image_bgr: Pixels) -> None:
        self._levels = [image_bgr]
        self.height, self.width = image_bgr.shape[:2]
        self.top = max(0, math.ceil(math.log2(min(self.height, self.width) / _TOP_SIDE)))

    def __getitem__(self, level: int) -> Pixels:
        while len(self._levels) <= level:
            self._levels.append(halve(self._levels[-1]))
        return self._levels[level]

    def level_within(self, pixels: int) -> int:
        """The first level that has at most so many pixels, or the top one."""
        return min(self.top, max(0, math.ceil(math.log(self.height * self.width / pixels, 4))))

    def stretched(self) -> "Pyramid":
        """This, or for a dark or hazy picture a copy with more contrast."""
        darkest, brightest = cv2.minMaxLoc(self[self.top].ravel())[:2]
        gain = min(_MAX_GAIN, 220 / (brightest - darkest + 1))
        if gain < _MIN_GAIN:
            return self
        return Pyramid(
            cv2.LUT(self[0], ((np.arange(256) - darkest) * gain + 8).clip(0, 255).astype(np.uint8))
        )

    def crops(
        self,
        centres_xy: Floats,
        sides: Floats,
        angle_rad: float,
        side_px: int,
        border: int = cv2.BORDER_REPLICATE,
    ) -> Pixels:
        """Square crops with their x axes at the given angle."""
        steps = sides / side_px
        levels = np.clip(np.log2(steps) + 0.3, 0, self.top).astype(int)
        scales = 0.5**levels
        cos, sin = steps * scales * np.cos(angle_rad), steps * scales * np.sin(angle_rad)
        middle = (side_px - 1) / 2
        x, y = (centres_xy * scales[:, None] - 0.5).T
        rows = [cos, -sin, x - middle * (cos - sin), sin, cos, y - middle * (sin + cos)]
        affines = np.stack(rows, axis=1).reshape(-1, 2, 3)
        crops = np.empty((len(sides), side_px, side_px, 3), np.uint8)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        for crop, level, affine in zip(crops, levels, affines, strict=True):
            cv2.warpAffine(self[level], affine, (side_px, side_px), crop, flags, border)
        return crops


def halve(image: Pixels) -> Pixels:
    # An exact half takes OpenCV's fast path, so an odd last row or column is left out.
    height, width = image.shape[0] // 2, image.shape[1] // 2
    even = image[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
