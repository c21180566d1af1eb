"""The cascade's first stage: everything that might be a face, at every size."""

import functools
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
from passerby.agent.threads import Mapper

STRIDES = (8, 16, 32)
"""The network gives one map for each, with the channels below."""
SCORE_CHANNELS, BOX_CHANNELS, LANDMARK_CHANNELS = slice(0, 2), slice(2, 6), slice(6, 16)

# A tile's activations stay in the processor's cache, which is nearly twice as fast at 1080p.
_TILE_SIDE = 576
# A small face is whole in some tile; a larger one that a seam cuts is whole on the next level.
_TILE_OVERLAP = 32
# Outside this range, in a level's own pixels, a neighbouring level sees the face better.
_LEVEL_FACE_PX = (16, 128)
_MAX_OVERLAP = 0.4
# In a smaller region, the finest level sees any face that fits.
_COARSE_REGION_PX = 160
EVERY_LEVEL = slice(None)
_Tile = tuple[Pixels, int, int]


def propose(
    network: Network,
    pyramid: Pyramid,
    min_score: float,
    levels: slice = EVERY_LEVEL,
    turn: int = 0,
    mapper: Mapper = map,
    regions: Floats | None = None,
) -> Faces:
    """Searches `levels`, and the top one, for faces upright after `turn` quarter turns.

    With `regions`, only faces in or around those are sought.
    """
    searched = [*range(pyramid.top)[levels], pyramid.top]
    found = []
    for level in searched:
        image_bgr = QUARTER_TURNS[turn].apply(pyramid[level])
        back = QUARTER_TURNS[turn].to_stored(*image_bgr.shape[1::-1]) * 2**level
        parts = _parts(image_bgr, level, regions, back)
        if not parts:
            continue
        tiles = (tile for part in parts for tile in _tiles(image_bgr, *part))
        cells = mapper(functools.partial(_likely_cells, network, min_score), tiles)
        faces = _decode(np.concatenate(list(cells)))
        smallest = _LEVEL_FACE_PX[0] if level > searched[0] else 0
        largest = _LEVEL_FACE_PX[1] if level < pyramid.top else np.inf
        sizes = boxes.sizes(faces.boxes_xyxy)
        faces = faces[(faces.scores > min_score) & (sizes >= smallest) & (sizes <= largest)]
        found.append(faces.transformed(back))
    return Faces.join(found).distinct(_MAX_OVERLAP)


def _parts(image_bgr: Pixels, level: int, regions: Floats | None, back: Floats) -> list[list[int]]:
    """Where to search a level. The coarse ones are small, and are searched whole or not at all."""
    if regions is not None and level < 2:
        here = boxes.transformed(regions, cv2.invertAffineTransform(back))
        return list(here.clip(0).astype(int).tolist())
    is_needed = regions is None or boxes.extents(regions).max() > _COARSE_REGION_PX
    return [[0, 0, *image_bgr.shape[1::-1]]] if is_needed else []


def _tiles(image_bgr: Pixels, x0: int, y0: int, x1: int, y1: int) -> Iterator[_Tile]:
    part = image_bgr[y0:y1, x0:x1]
    for (top, bottom), (left, right) in itertools.product(*map(_spans, part.shape[:2])):
        yield part[top:bottom, left:right], x0 + left, y0 + top


def _likely_cells(network: Network, min_score: float, tile: _Tile) -> Floats:
    """Rows of a cell's channels, followed by its x and y in the image and its stride."""
    # A score is the geometric mean of two sigmoids, so neither can be below its square.
    lowest_logit = math.log(min_score**2 / (1 - min_score**2))
    pixels, left, top = tile
    below, beside = (-side % STRIDES[-1] for side in pixels.shape[:2])
    pixels = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_CONSTANT)
    found = []
    for stride, (cells,) in zip(STRIDES, network(pixels[None]), strict=True):
        rows, columns = np.nonzero(np.minimum(*cells[SCORE_CHANNELS]) > lowest_logit)
        place = [left + columns * stride, top + rows * stride, np.full(len(rows), stride)]
        found.append(np.concatenate([cells[:, rows, columns], place], dtype=np.float32).T)
    return np.concatenate(found)


def _decode(cells: Floats) -> Faces:
    origins, strides = cells[:, -3:-1], cells[:, -1:]
    scores = (1 + np.exp(-cells[:, SCORE_CHANNELS])).prod(axis=1) ** -0.5
    box = cells[:, BOX_CHANNELS]
    boxes_xyxy = boxes.around(origins + box[:, :2] * strides, np.exp(box[:, 2:]) * strides)
    landmarks = (cells[:, LANDMARK_CHANNELS] * strides).reshape(-1, 5, 2) + origins[:, None]
    return Faces(boxes_xyxy, scores, landmarks)


def _spans(length: int) -> list[tuple[int, int]]:
    """The fewest equal, overlapping ranges that cover a side."""
    count = max(1, math.ceil((length - _TILE_OVERLAP) / (_TILE_SIDE - _TILE_OVERLAP)))
    step = math.ceil(max(1, length - _TILE_OVERLAP) / count / STRIDES[-1]) * STRIDES[-1]
    starts = range(0, max(1, length - _TILE_OVERLAP), step)
    return [(start, min(length, start + step + _TILE_OVERLAP)) for start in starts]
