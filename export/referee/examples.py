"""Views for training the referee, with what each of their cells should answer."""

import numpy as np
from numpy.random import Generator

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.referee import FACE_PX
from passerby.agent.inference.runtime import Network
from passerby.export import augment
from passerby.export.pools import face_pool, mistake_pool
from passerby.export.referee.network import STRIDE
from passerby.export.scenes import Scene, View

_VIEW_PX = 128
_CELLS_XY = (np.indices((_VIEW_PX // STRIDE,) * 2)[::-1].reshape(2, -1).T + 0.5) * STRIDE
# Shares of a batch that lie around a face and around a false proposal. The rest lie anywhere.
_SHARES = (0.6, 0.25)
_MAX_ZOOM, _TAUGHT_FACE_PX = 2.2, (13, 90)


class Examples:
    def __init__(self, scenes: list[Scene], detector: Network) -> None:
        self._scenes = scenes
        # The referee is asked about the larger faces only.
        self._pools = (
            face_pool(scenes).favouring_large(0.3),
            mistake_pool(scenes, detector).favouring_large(1),
        )

    def batch(self, count: int, rng: Generator) -> tuple[Pixels, Floats]:
        """Views, and for each cell: five answers, then the weights of the first and of the rest."""
        images, targets = zip(*(self._example(rng) for _ in range(count)), strict=True)
        return np.stack(images), np.array(targets, np.float32)

    def _example(self, rng: Generator) -> tuple[Pixels, Floats]:
        kind = int(np.searchsorted(np.cumsum(_SHARES), rng.random()))
        if kind < len(self._pools) and len(self._pools[kind].scenes):
            index, box = self._pools[kind].draw(rng)
            scene = self._scenes[index]
            zoom = min(_MAX_ZOOM, FACE_PX * 2 ** rng.uniform(-0.75, 0.65) / boxes.sizes(box)[0])
            centre = boxes.centres(box)[0] + rng.uniform(-0.35, 0.35, 2) * _VIEW_PX / zoom
        else:
            scene, zoom = self._scenes[rng.integers(len(self._scenes))], 2 ** rng.uniform(-2, 0.5)
            centre = rng.uniform((0, 0), (scene.pyramid.width, scene.pyramid.height))
        angles = rng.normal(0, 0.1), rng.uniform(-1, 1), rng.uniform(-np.pi, np.pi)
        angle = rng.choice(angles, p=(0.63, 0.27, 0.1))
        view = View(centre, zoom, angle, _VIEW_PX, is_mirrored=rng.random() < 0.5)
        image, faces = view.of(scene.pyramid), view.seen(scene.boxes_xyxy)
        for face in faces[rng.random(len(faces)) < 0.2]:
            augment.hide_part(image, face, rng)
        image = augment.degrade(image, rng) if rng.random() < 0.8 else image
        return image, _targets(faces, view.seen(scene.people_xyxy))


def _targets(faces_xyxy: Floats, unlabelled_xyxy: Floats) -> Floats:
    targets = np.zeros((len(_CELLS_XY), 7))
    gaps = np.abs(_CELLS_XY[:, None] - boxes.centres(unlabelled_xyxy))
    targets[:, 5] = ~(gaps < 0.6 * boxes.extents(unlabelled_xyxy)).all(axis=2).any(axis=1)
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
    targets[:, 1:3] = offsets[cells, nearest] / FACE_PX
    targets[:, 3:5] = np.log(extents[nearest] / FACE_PX)
    # A large face has more cells, and each of them counts for less.
    targets[:, 5] *= np.where(bell > 0.05, is_taught * (16 / sizes).clip(max=1) ** 0.7, 1)
    middle = bell * (bell > 0.15) * is_taught
    targets[:, 6] = middle / np.bincount(nearest, middle)[nearest].clip(1)
    return targets
