"""Boxes to draw training crops from: labelled faces, and a network's false proposals."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from passerby.agent import boxes
from passerby.agent.arrays import Floats
from passerby.agent.detect.proposals import propose
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.faces import Faces
from passerby.agent.inference.runtime import Network
from passerby.export.scenes import Scene

_MINING_SCORE = 0.04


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

    def favouring_large(self, power: float) -> "Pool":
        factors = boxes.sizes(self.boxes_xyxy).clip(max=100) ** power
        return replace(self, cumulative=(np.diff(self.cumulative, prepend=0) * factors).cumsum())

    def draw(self, rng: Generator) -> tuple[int, Floats]:
        index = np.searchsorted(self.cumulative, rng.random() * self.cumulative[-1])
        return int(self.scenes[index]), self.boxes_xyxy[[index]]


def face_pool(scenes: list[Scene]) -> Pool:
    # Clear faces stand three times in the pool, and hidden or invalid ones once.
    faces = [np.concatenate([s.boxes_xyxy, s.clear_xyxy, s.clear_xyxy]) for s in scenes]
    faces = [found[boxes.sizes(found) >= 10] for found in faces]
    return Pool.of(faces, [_weights(found) for found in faces])


def mistake_pool(scenes: list[Scene], detector: Network) -> Pool:
    mined = [
        _false_proposals(s, detector) for s in tqdm(scenes, "mining", disable=None, leave=False)
    ]
    return Pool.of([found for found, _ in mined], [weight for _, weight in mined])


def _weights(faces_xyxy: Floats) -> Floats:
    # A crowd's faces are much alike, so each counts for less. Large faces are scarce, and
    # without more weight a sharp crop would itself suggest a mistake.
    return np.asarray((len(faces_xyxy) + 30) ** -0.4 * boxes.sizes(faces_xyxy).clip(max=100) ** 0.3)


def _false_proposals(scene: Scene, detector: Network) -> tuple[Floats, Floats]:
    # The detector makes new mistakes at each size and turn.
    found = propose(detector, scene.pyramid, _MINING_SCORE)
    for zoom, turn in ((0.84, 0), (0.71, 0), (0.6, 0), (0.5, 1), (0.4, 2)):
        image = cv2.resize(scene.pyramid[0], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        more = propose(detector, Pyramid(image), 2 * _MINING_SCORE, turn=turn)
        found = Faces.join([found, more.transformed(np.eye(2, 3) / zoom)])
    false = boxes.overlaps(found.boxes_xyxy, scene.boxes_xyxy).max(axis=1, initial=0) < 0.15
    found = found[false & clear_of_people(scene, found.boxes_xyxy)]
    return found.boxes_xyxy, found.scores


def clear_of_people(scene: Scene, boxes_xyxy: Floats) -> Floats:
    shared = boxes.intersections(boxes_xyxy, scene.people_xyxy).max(axis=1, initial=0)
    return np.asarray(shared < 0.1 * boxes.areas(boxes_xyxy))
