"""Real faces, to be pasted over others."""

import numpy as np
from numpy.random import Generator

from passerby.agent import boxes
from passerby.agent.arrays import Pixels
from passerby.export.scenes import Scene

_MIN_SIZE_PX, _CROP_PX = 48, 96


class Donors:
    def __init__(self, scenes: list[Scene]) -> None:
        self._faces = [
            (scene.pyramid, box[None])
            for scene in scenes
            for box in scene.clear_xyxy[boxes.sizes(scene.clear_xyxy) > _MIN_SIZE_PX]
        ]

    def draw(self, rng: Generator) -> Pixels:
        pyramid, box = self._faces[rng.integers(len(self._faces))]
        side = boxes.sizes(box) * rng.uniform(1.1, 1.7)
        return np.asarray(pyramid.crops(boxes.centres(box), side, rng.normal(0, 0.2), _CROP_PX)[0])
