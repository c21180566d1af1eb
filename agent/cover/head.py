"""The shape of a whole head, with hair and ears, or of a whole body, from its face."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats
from passerby.agent.faces import Faces

_ANGLES = (np.arange(32) + 0.5) * 2 * np.pi / 32
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


@dataclass(frozen=True)
class Ovals:
    """Each is the unit circle under a 2x2 matrix, whose rows are its half axes, and a shift.

    With a `power` above 2 the circle is a superellipse, which comes closer to a square.
    """

    centres_xy: Floats
    axes: Floats
    power: int = 2

    @classmethod
    def of_heads(cls, faces: Faces) -> Self:
        down = faces.downward_xy
        across = down[:, ::-1] * (1, -1)
        centres, extents = boxes.centres(faces.boxes_xyxy), boxes.extents(faces.boxes_xyxy)
        width, height = (
            np.linalg.norm(extents * axis, axis=1, keepdims=True) for axis in (across, down)
        )
        # In profile the box holds only the front of the head, so the oval grows backwards.
        nose = ((faces.landmarks_xy[:, 2] - centres) * across).sum(axis=1, keepdims=True) / width
        backwards = np.clip((np.abs(nose) - 0.06) * 0.55, 0, 0.15) * height
        half_width = np.maximum(0.82 * width, 0.58 * height) + backwards
        half_height = 0.86 * np.maximum(height, width)
        centres = centres - 0.14 * height * down - np.sign(nose) * backwards * across
        return cls(centres, np.stack([half_width * across, half_height * down], axis=1))

    @classmethod
    def of_bodies(cls, faces: Faces) -> Self:
        """Room for someone who stands or strides, from the chin down."""
        down, (width, height) = body_axes(faces)
        across = down[:, ::-1] * (1, -1)
        centres = boxes.centres(faces.boxes_xyxy) + 4.4 * height * down
        return cls(centres, np.stack([2.5 * width * across, 4.4 * height * down], axis=1), 6)

    @classmethod
    def inside(cls, boxes_xyxy: Floats) -> Self:
        return cls(boxes.centres(boxes_xyxy), boxes.extents(boxes_xyxy)[:, None] * np.eye(2) / 2)

    def __getitem__(self, chosen: slice) -> Self:
        return type(self)(self.centres_xy[chosen], self.axes[chosen], self.power)

    def scaled(self, factors_xy: Floats) -> Self:
        return type(self)(self.centres_xy * factors_xy, self.axes * factors_xy, self.power)

    def outlines(self) -> Floats:
        """Polygons of shape (oval, corner, xy)."""
        corners = _CIRCLE / np.linalg.norm(_CIRCLE, self.power, axis=1, keepdims=True)
        return np.asarray(self.centres_xy[:, None] + corners @ self.axes)

    def bounds(self, radius: float) -> Floats:
        """The box around each oval when it is `radius` times as large."""
        return boxes.around(self.centres_xy, 2 * radius * np.linalg.norm(self.axes, axis=1))

    def radii(self, xs: Floats, ys: Floats) -> Floats:
        """How far out, 1 being the edge, each point of each oval's own lattice lies."""
        inverse = np.linalg.inv(self.axes).astype(np.float32)[..., None, None]
        x = (xs - self.centres_xy[:, :1]).astype(np.float32)[:, None, :]
        y = (ys - self.centres_xy[:, 1:]).astype(np.float32)[:, :, None]
        u, v = (x * inverse[:, 0, axis] + y * inverse[:, 1, axis] for axis in (0, 1))
        if self.power == 2:
            return np.asarray(np.sqrt(u * u + v * v))
        return np.asarray(np.linalg.norm([u, v], self.power, axis=0), np.float32)


def body_axes(faces: Faces) -> tuple[Floats, Floats]:
    """The direction of each body, and the width and height of an average face of that size.

    A head leans while its body does not, so the direction is one of the picture's own four.
    A profile's box is narrow, so the longer side alone gives the size.
    """
    quarters = np.round(np.arctan2(*faces.downward_xy.T[::-1]) / (np.pi / 2))
    down = boxes.rotated(np.array([1.0, 0.0]), quarters * np.pi / 2).round()
    height = boxes.extents(faces.boxes_xyxy).max(axis=1, keepdims=True)
    return down, np.stack([0.78 * height, height])


def lattices(windows_xyxy: Floats, cells: int) -> tuple[Floats, Floats]:
    """For each window, the x and the y of the centres of so many equal cells a side."""
    steps = (np.arange(cells) + 0.5) / cells
    xs, ys = (windows_xyxy[:, :2, None] + boxes.extents(windows_xyxy)[..., None] * steps).swapaxes(
        0, 1
    )
    return xs, ys
