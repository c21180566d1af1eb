"""The cascade's first stage: everything that might be a face, at every size."""

import itertools
import math
from collections.abc import Iterator

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.faces import Faces
from passerby.agent.inference.runtime import Network
from passerby.agent.orientation import QUARTER_TURNS

STRIDES = (8, 16, 32)
"""The network gives one map for each, with the channels below."""
SCORE_CHANNELS, BOX_CHANNELS, LANDMARK_CHANNELS = slice(0, 2), slice(2, 6), slice(6, 16)

# A tile's activations stay in the processor's cache, which is nearly twice as fast at 1080p.
_TILE_SIDE = 576
# A small face is whole in some tile; a larger one that a seam cuts is whole on the next level.
_TILE_OVERLAP = 32
# Outside this range, in a level's own pixels, a neighbouring level sees the face better.
_LEVEL_FACE_PX = (16, 128)
_SMALLEST_FACE_PX = 7
_MAX_OVERLAP = 0.4


def propose(
    network: Network, pyramid: Pyramid, min_score: float, first_level: int = 0, turn: int = 0
) -> Faces:
    """Searches `first_level` and above for faces that are upright after `turn` quarter turns."""
    first_level = min(first_level, pyramid.top)
    found = []
    for level in range(first_level, pyramid.top + 1):
        image_bgr = QUARTER_TURNS[turn].apply(pyramid[level])
        back = QUARTER_TURNS[turn].to_stored(*image_bgr.shape[1::-1])
        faces = Faces.join(_search_tiles(network, image_bgr, min_score))
        smallest = _LEVEL_FACE_PX[0] if level > first_level else _SMALLEST_FACE_PX
        largest = _LEVEL_FACE_PX[1] if level < pyramid.top else np.inf
        sizes = boxes.sizes(faces.boxes_xyxy)
        found.append(faces[(sizes >= smallest) & (sizes <= largest)].transformed(back * 2**level))
    return Faces.join(found).distinct(_MAX_OVERLAP)


def decode(maps: list[Floats], min_score: float) -> Faces:
    """Reads the network's maps for one image, each of shape (channel, row, column)."""
    found = []
    for stride, cells in zip(STRIDES, maps, strict=True):
        # A score is the geometric mean of two sigmoids, so neither can be below its square.
        lowest_logit = math.log(min_score**2 / (1 - min_score**2))
        rows, columns = np.nonzero(cells[SCORE_CHANNELS].min(axis=0) > lowest_logit)
        values = cells[:, rows, columns].T
        scores = (1 + np.exp(-values[:, SCORE_CHANNELS])).prod(axis=1) ** -0.5
        origins = np.stack([columns, rows], axis=1).astype(np.float32)
        offsets, log_extents = np.hsplit(values[:, BOX_CHANNELS], 2)
        boxes_xyxy = boxes.around(origins + offsets, np.exp(log_extents)) * stride
        landmarks = (values[:, LANDMARK_CHANNELS].reshape(-1, 5, 2) + origins[:, None]) * stride
        found.append(Faces(boxes_xyxy, scores, landmarks)[scores > min_score])
    return Faces.join(found)


def _search_tiles(network: Network, image_bgr: Pixels, min_score: float) -> Iterator[Faces]:
    height, width = image_bgr.shape[:2]
    for (top, bottom), (left, right) in itertools.product(_spans(height), _spans(width)):
        tile = image_bgr[top:bottom, left:right]
        below, beside = (-side % STRIDES[-1] for side in tile.shape[:2])
        tile = cv2.copyMakeBorder(tile, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        faces = decode([cells[0] for cells in network(tile[None])], min_score)
        yield faces.distinct(_MAX_OVERLAP).shifted(np.array([[left, top]], np.float32))


def _spans(length: int) -> list[tuple[int, int]]:
    """The fewest equal, overlapping ranges that cover a side."""
    count = max(1, math.ceil((length - _TILE_OVERLAP) / (_TILE_SIDE - _TILE_OVERLAP)))
    step = math.ceil(max(1, length - _TILE_OVERLAP) / count / STRIDES[-1]) * STRIDES[-1]
    starts = range(0, max(1, length - _TILE_OVERLAP), step)
    return [(start, min(length, start + step + _TILE_OVERLAP)) for start in starts]
