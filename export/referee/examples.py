"""Views for training the referee and its teacher, with what each of their cells should answer."""

import cv2
import numpy as np
from numpy.random import Generator

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.referee import BOX_UNIT_PX, FACE_PX
from passerby.agent.inference.runtime import Network
from passerby.export import augment
from passerby.export.pools import face_pool, mistake_pool
from passerby.export.referee.network import STRIDE
from passerby.export.scenes import Scene, View

VIEW_PX = 128
VIEW_CELLS = VIEW_PX // STRIDE
FACE_WEIGHT, BOX_WEIGHT = 5, 6
"""A cell's targets are the network's five answers, followed by these weights."""

_CELLS_XY = (np.indices((VIEW_CELLS,) * 2)[::-1].reshape(2, -1).T + 0.5) * STRIDE
# Shares of a batch that lie around a face and around a false proposal. The rest lie anywhere.
_SHARES = (0.55, 0.3)
_MAX_ZOOM, _TAUGHT_FACE_PX = 2.6, (11, 80)
# A smaller face is hard enough as it is.
_MIN_HIDDEN_PX = 14


class Examples:
    def __init__(self, scenes: list[Scene], detector: Network) -> None:
        self._scenes = scenes
        self._pools = face_pool(scenes), mistake_pool(scenes, detector).favouring_large(0.8)

    def batch(self, count: int, rng: Generator) -> tuple[Pixels, Floats]:
        """Views, and targets of shape (view, channel, row, column)."""
        images, targets = zip(*(self._example(rng) for _ in range(count)), strict=True)
        return np.stack(images), np.array(targets, np.float32)

    def _example(self, rng: Generator) -> tuple[Pixels, Floats]:
        kind = int(np.searchsorted(np.cumsum(_SHARES), rng.random()))
        if kind < len(self._pools) and len(self._pools[kind].scenes):
            index, box = self._pools[kind].draw(rng)
            scene = self._scenes[index]
            zoom = min(_MAX_ZOOM, FACE_PX * 2 ** rng.uniform(-0.5, 0.9) / boxes.sizes(box)[0])
            centre = boxes.centres(box)[0] + rng.uniform(-0.33, 0.33, 2) * VIEW_PX / zoom
            view = _random_view(centre, zoom, rng)
        else:
            scene, view = self._anywhere(rng)
        image, faces = view.of(scene.pyramid), view.seen(scene.boxes_xyxy)
        self._hide_parts(image, faces[boxes.sizes(faces) > _MIN_HIDDEN_PX * max(1, view.zoom)], rng)
        if len(faces) and rng.random() < 0.06:
            faces = _cut_by_edge(image, faces, rng)
        if view.zoom < 1.3 and rng.random() < 0.15:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 1.9))
        image = augment.degrade(image, rng) if rng.random() < 0.7 else image
        targets = _targets(faces, view.seen(scene.people_xyxy))
        return image, targets.T.reshape(-1, VIEW_CELLS, VIEW_CELLS)

    def _anywhere(self, rng: Generator) -> tuple[Scene, View]:
        scene = self._scenes[rng.integers(len(self._scenes))]
        centre = rng.uniform((0, 0), (scene.pyramid.width, scene.pyramid.height))
        return scene, _random_view(centre, 2 ** rng.uniform(-2, 1), rng)

    def _hide_parts(self, image_bgr: Pixels, faces_xyxy: Floats, rng: Generator) -> None:
        for face in faces_xyxy[rng.random(len(faces_xyxy)) < 0.08]:
            augment.hide_part(image_bgr, face, rng)
        if len(faces_xyxy) and rng.random() < 0.35:
            scene, view = self._anywhere(rng)
            hidden = faces_xyxy[rng.random(len(faces_xyxy)) < 0.6]
            augment.put_in_front(image_bgr, view.of(scene.pyramid), hidden, rng)


def _random_view(centre_xy: Floats, zoom: float, rng: Generator) -> View:
    angles = rng.normal(0, 0.1), rng.uniform(-1, 1), rng.uniform(-np.pi, np.pi)
    angle = rng.choice(angles, p=(0.7, 0.24, 0.06))
    return View(centre_xy, zoom, angle, VIEW_PX, is_mirrored=rng.random() < 0.5)


def _cut_by_edge(image_bgr: Pixels, faces_xyxy: Floats, rng: Generator) -> Floats:
    """Ends the picture at one of its faces, in place, and returns the faces that remain."""
    face, side = faces_xyxy[rng.integers(len(faces_xyxy))], int(rng.integers(4))
    line = augment.cut_off(image_bgr, face, side, rng.uniform(-0.2, 0.45), is_black=True)
    return np.asarray(faces_xyxy[(boxes.centres(faces_xyxy)[:, side % 2] < line) == (side > 1)])


def _targets(faces_xyxy: Floats, unlabelled_xyxy: Floats) -> Floats:
    targets = np.zeros((len(_CELLS_XY), BOX_WEIGHT + 1))
    gaps = np.abs(_CELLS_XY[:, None] - boxes.centres(unlabelled_xyxy))
    targets[:, FACE_WEIGHT] = ~(gaps < 0.6 * boxes.extents(unlabelled_xyxy)).all(axis=2).any(axis=1)
    if not len(faces_xyxy):
        return targets
    offsets, extents = boxes.centres(faces_xyxy) - _CELLS_XY[:, None], boxes.extents(faces_xyxy)
    distances = ((offsets / np.maximum(0.22 * extents, STRIDE / 2)) ** 2).sum(axis=2)
    cells, nearest = np.arange(len(_CELLS_XY)), distances.argmin(axis=1)
    # A bell on each face, raised so that its best cell reaches 1.
    bell = np.exp((distances.min(axis=0).clip(max=2)[nearest] - distances[cells, nearest]) / 2)
    sizes = boxes.sizes(faces_xyxy)[nearest]
    is_taught = sizes == sizes.clip(*_TAUGHT_FACE_PX)
    targets[:, 0] = bell * (bell > 0.05)
    targets[:, 1:3] = offsets[cells, nearest] / BOX_UNIT_PX
    targets[:, 3:5] = np.log(extents[nearest] / BOX_UNIT_PX)
    # A large face has more cells, and each of them counts for less.
    targets[:, FACE_WEIGHT] *= np.where(bell > 0.05, is_taught * (16 / sizes).clip(max=1) ** 0.7, 1)
    middle = bell * (bell > 0.15) * is_taught
    targets[:, BOX_WEIGHT] = middle / np.bincount(nearest, middle)[nearest].clip(1)
    return targets
