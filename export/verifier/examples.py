"""Crops for training the verifier: labelled faces, and what the detector mistakes for faces."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.proposals import propose
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.detect.verifier import CROP_FACE_SIZES, CROP_PX
from passerby.agent.faces import Faces
from passerby.agent.inference.runtime import Network
from passerby.export import augment
from passerby.export.scenes import Scene

_FACE_PX = CROP_PX / CROP_FACE_SIZES
_MINING_SCORE = 0.04
# Shares of a batch: faces, false proposals, and parts of animals.
_SHARES = (0.33, 0.63, 0.04)


@dataclass(frozen=True)
class Pool:
    """Boxes to draw from, each with its scene's index and its cumulative chance."""

    scenes: Floats
    boxes_xyxy: Floats
    cumulative: Floats

    @classmethod
    def of(cls, boxes_by_scene: list[Floats], weights_by_scene: list[Floats]) -> "Pool":
        scenes = np.repeat(np.arange(len(boxes_by_scene)), [len(b) for b in boxes_by_scene])
        return cls(
            scenes, np.concatenate(boxes_by_scene), np.concatenate(weights_by_scene).cumsum()
        )

    def draw(self, rng: Generator) -> tuple[int, Floats]:
        index = np.searchsorted(self.cumulative, rng.random() * self.cumulative[-1])
        return int(self.scenes[index]), self.boxes_xyxy[[index]]


class Examples:
    def __init__(self, scenes: list[Scene], detector: Network) -> None:
        self._scenes = scenes
        # Clear faces stand three times in the pool, and hidden or invalid ones once.
        faces = [np.concatenate([s.boxes_xyxy, s.clear_xyxy, s.clear_xyxy]) for s in scenes]
        faces = [found[boxes.sizes(found) >= 10] for found in faces]
        self._faces = Pool.of(faces, [_weights(found) for found in faces])
        mined = [
            _false_proposals(s, detector) for s in tqdm(scenes, "mining", disable=None, leave=False)
        ]
        self._mistakes = Pool.of([found for found, _ in mined], [weight for _, weight in mined])
        animals = [s.animals_xyxy[_clear_of_people(s, s.animals_xyxy)] for s in scenes]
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


def _weights(faces_xyxy: Floats) -> Floats:
    # A crowd's faces are much alike, so each counts for less. Large faces are scarce, and
    # without more weight a sharp crop would itself suggest a mistake.
    return np.asarray((len(faces_xyxy) + 30) ** -0.4 * boxes.sizes(faces_xyxy).clip(max=100) ** 0.3)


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


def _false_proposals(scene: Scene, detector: Network) -> tuple[Floats, Floats]:
    # The detector makes new mistakes at each size and turn.
    found = propose(detector, scene.pyramid, _MINING_SCORE)
    for zoom, turn in ((0.84, 0), (0.71, 0), (0.6, 0), (0.5, 1), (0.4, 2)):
        image = cv2.resize(scene.pyramid[0], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        more = propose(detector, Pyramid(image), 2 * _MINING_SCORE, turn=turn)
        found = Faces.join([found, more.transformed(np.eye(2, 3) / zoom)])
    false = boxes.overlaps(found.boxes_xyxy, scene.boxes_xyxy).max(axis=1, initial=0) < 0.15
    found = found[false & _clear_of_people(scene, found.boxes_xyxy)]
    return found.boxes_xyxy, found.scores


def _clear_of_people(scene: Scene, boxes_xyxy: Floats) -> Floats:
    shared = boxes.intersections(boxes_xyxy, scene.people_xyxy).max(axis=1, initial=0)
    return np.asarray(shared < 0.1 * boxes.areas(boxes_xyxy))
