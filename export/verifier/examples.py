"""Crops for training the verifier: labelled faces, and what the detector mistakes for faces."""

import cv2
import numpy as np
from numpy.random import Generator

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.verifier import CROP_FACE_SIZES, CROP_PX
from passerby.agent.inference.runtime import Network
from passerby.export import augment
from passerby.export.pools import Pool, clear_of_people, face_pool, mistake_pool
from passerby.export.scenes import Scene

_FACE_PX = CROP_PX / CROP_FACE_SIZES
# Shares of a batch: faces, false proposals, and parts of animals.
_SHARES = (0.33, 0.63, 0.04)


class Examples:
    def __init__(self, scenes: list[Scene], detector: Network) -> None:
        self._scenes = scenes
        self._faces, self._mistakes = face_pool(scenes), mistake_pool(scenes, detector)
        animals = [s.animals_xyxy[clear_of_people(s, s.animals_xyxy)] for s in scenes]
        self._animals = Pool.of(animals, [boxes.sizes(found) for found in animals])

    def batch(self, count: int, rng: Generator) -> tuple[Pixels, Floats]:
        """Crops, and for each: is it a face, the four box offsets, and its quarter turns."""
        crops, targets = zip(*(self._example(rng) for _ in range(count)), strict=True)
        return np.stack(crops), np.array(targets, np.float32)

    def _example(self, rng: Generator) -> tuple[Pixels, list[float]]:
        kind = np.searchsorted(np.cumsum(_SHARES), rng.random())
        is_face = kind == 0
        if kind == 2 and len(self._animals.scenes):
            scene, animal = self._animals.draw(rng)
            centre = rng.uniform(animal[0, :2], animal[0, 2:] - boxes.extents(animal)[0] * (0, 0.3))
            box = boxes.around(
                centre[None], boxes.sizes(animal)[:, None] * rng.uniform(0.2, 0.7) * np.ones(2)
            )
        else:
            scene, box = (self._faces if is_face else self._mistakes).draw(rng)
        size = boxes.sizes(box) * np.exp(rng.normal(0, 0.17))
        shift = rng.normal(0, 0.13 if is_face else 0.06, 2)
        tilt = rng.uniform(-0.75, 0.75) if rng.random() < 0.25 else rng.normal(0, 0.08)
        centre = boxes.centres(box) - boxes.rotated(shift, tilt) * size
        pyramid = self._scenes[scene].pyramid
        crop = pyramid.crops(centre, size * CROP_FACE_SIZES, tilt, CROP_PX)[0]
        extent = boxes.extents(box)[0] / size
        crop = _damage(crop, boxes.around(shift[None], extent[None])[0], float(size[0]), rng)
        if rng.random() < 0.5:
            crop, shift = crop[:, ::-1], shift * (-1, 1)
        turns = int(rng.integers(1, 4)) if rng.random() < 0.15 else 0
        for _ in range(turns):
            crop, shift, extent = np.rot90(crop, -1), shift[::-1] * (-1, 1), extent[::-1]
        return crop, [is_face, *shift, *np.log(extent), turns]


def _damage(crop: Pixels, box_in_sizes: Floats, size_px: float, rng: Generator) -> Pixels:
    """Faces and non-faces are damaged alike, so that damage itself says nothing."""
    box = box_in_sizes * _FACE_PX + CROP_PX / 2
    if size_px > 14 and rng.random() < 0.16:
        augment.hide_part(crop, box, rng)
    # Damage happens at the resolution that the camera saw, which is made lower at times.
    if rng.random() < 0.25:
        size_px = min(size_px, rng.uniform(12, 24))
    side = round(min(size_px, _FACE_PX) * CROP_FACE_SIZES)
    if rng.random() < 0.7:
        small = augment.degrade(cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA), rng)
        crop = cv2.resize(small, (CROP_PX, CROP_PX))
    chance = rng.random()
    if chance < 0.15:
        augment.cut_off(crop, box, int(rng.integers(4)), rng.uniform(-0.3, 0.45))
    elif chance < 0.21:
        for edge in range(4):
            augment.cut_off(crop, box, edge, rng.uniform(-0.35, 0.08))
    return crop
