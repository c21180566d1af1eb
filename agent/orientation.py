"""The eight ways to turn and mirror a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from passerby.agent.arrays import Floats, Pixels


@dataclass(frozen=True)
class Orientation:
    """What sets a stored picture upright: swapping its axes first, then mirroring."""

    swap_axes: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    def apply(self, image: Pixels) -> Pixels:
        """Returns `image` itself when there is nothing to do, and otherwise a copy."""
        if self.swap_axes:
            image = cv2.transpose(image)
        if self.mirror_x or self.mirror_y:
            image = cv2.flip(image, int(self.mirror_x) - 2 * (self.mirror_x and self.mirror_y))
        return image

    def then(self, other: "Orientation") -> "Orientation":
        x, y = (self.mirror_y, self.mirror_x) if other.swap_axes else (self.mirror_x, self.mirror_y)
        return Orientation(self.swap_axes ^ other.swap_axes, x ^ other.mirror_x, y ^ other.mirror_y)

    def to_stored(self, upright_width: int, upright_height: int) -> Floats:
        """The 2x3 matrix that maps points of the upright picture to the stored one."""
        x = [-1, 0, upright_width] if self.mirror_x else [1, 0, 0]
        y = [0, -1, upright_height] if self.mirror_y else [0, 1, 0]
        return np.array([y, x] if self.swap_axes else [x, y], np.float32)


UPRIGHT = Orientation()
QUARTER_TURNS = (
    UPRIGHT,
    Orientation(swap_axes=True, mirror_y=True),
    Orientation(mirror_x=True, mirror_y=True),
    Orientation(swap_axes=True, mirror_x=True),
)
"""Anticlockwise."""
EXIF_ORIENTATIONS = {
    2: Orientation(mirror_x=True),
    3: QUARTER_TURNS[2],
    4: Orientation(mirror_y=True),
    5: Orientation(swap_axes=True),
    6: QUARTER_TURNS[3],
    7: Orientation(swap_axes=True, mirror_x=True, mirror_y=True),
    8: QUARTER_TURNS[1],
}
