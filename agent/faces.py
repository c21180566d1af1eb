"""The faces of one picture, as parallel arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Indices

CERTAIN_FACE = 0.5
"""Below this score a detection is doubtful: it is covered, but not counted as a person."""

# Where the landmarks of an upright, frontal face lie, in box extents from the box's centre.
_FRONTAL_LANDMARKS = np.array(
    [[-0.23, -0.11], [0.23, -0.11], [0, 0.09], [-0.18, 0.24], [0.18, 0.24]], np.float32
)


@dataclass(frozen=True)
class Faces:
    """Landmarks run: eye on the picture's left, other eye, nose tip, then the mouth's corners."""

    boxes_xyxy: Floats
    scores: Floats
    landmarks_xy: Floats

    def __post_init__(self) -> None:
        count = len(self.scores)
        if self.boxes_xyxy.shape != (count, 4) or self.landmarks_xy.shape != (count, 5, 2):
            raise ValueError(f"{count} faces need {count}x4 boxes and {count}x5x2 landmarks")

    @classmethod
    def frontal(cls, boxes_xyxy: Floats, turns: Indices | int = 0) -> Self:
        """Certain faces for boxes without landmarks, leaning clockwise by quarter `turns`."""
        boxes_xyxy = np.asarray(boxes_xyxy, np.float32).reshape(-1, 4)
        offsets = boxes.rotated(_FRONTAL_LANDMARKS, np.reshape(turns, (-1, 1)) * np.pi / 2)
        offsets = offsets * boxes.extents(boxes_xyxy)[:, None]
        landmarks = boxes.centres(boxes_xyxy)[:, None] + offsets
        return cls(boxes_xyxy, np.ones(len(boxes_xyxy), np.float32), landmarks)

    @classmethod
    def join(cls, groups: Iterable["Faces"]) -> Self:
        parts = list(groups) or [cls.frontal(np.empty((0, 4)))]
        return cls(
            np.concatenate([part.boxes_xyxy for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.landmarks_xy for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Flags | Indices | list[int] | slice) -> Self:
        return type(self)(self.boxes_xyxy[chosen], self.scores[chosen], self.landmarks_xy[chosen])

    @property
    def downward_xy(self) -> Floats:
        """Unit vectors from forehead to chin.

        The eye line alone fails in profile, where both eyes nearly coincide, so it is
        summed with the line from the eyes to the mouth.
        """
        eyes, mouth = self.landmarks_xy[:, :2], self.landmarks_xy[:, 3:]
        across = eyes[:, 1] - eyes[:, 0]
        down = mouth.mean(axis=1) - eyes.mean(axis=1) + across[:, ::-1] * (-1, 1) + (0, 1e-6)
        return np.asarray(down / np.linalg.norm(down, axis=1, keepdims=True))

    def transformed(self, affine: Floats) -> Self:
        landmarks = boxes.mapped(self.landmarks_xy, affine)
        return type(self)(boxes.transformed(self.boxes_xyxy, affine), self.scores, landmarks)

    def shifted(self, offsets_xy: Floats) -> Self:
        """Moves each face by its own row of offsets."""
        moved = self.boxes_xyxy + np.tile(offsets_xy, 2)
        return type(self)(moved, self.scores, self.landmarks_xy + offsets_xy[:, None])

    def distinct(self, max_overlap: float) -> Self:
        return self[boxes.suppress(self.boxes_xyxy, self.scores, max_overlap)]
