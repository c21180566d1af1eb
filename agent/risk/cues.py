"""What the small cue model sees of a person's clothes, and how alike two such sights are."""

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.inference.runtime import Network
from passerby.agent.risk.regions import CLOTHES, heads_of

STRIPES, STRIPE_FEATURES = 7, 64
MIN_FACE_PX = 12
_BATCH = 16
USUAL_STRANGERS = 0.38
"""The median similarity of two people in one photo of WIDER FACE's tuning split."""
# The odds are even at this share of the way from strangers to a perfect match.
_EVEN_ODDS, _SLOPE = 0.22, 9.0


class CameraCues:
    def __init__(self, network: Network) -> None:
        self._network = network

    def stripes(self, crops_bgr: Pixels) -> Floats:
        """A unit vector for each stripe of each crop of `CLOTHES`, from the shoulders down."""
        found = np.empty((len(crops_bgr), STRIPES, STRIPE_FEATURES), np.float32)
        for start in range(0, len(crops_bgr), _BATCH):
            found[start : start + _BATCH] = self._network(crops_bgr[start : start + _BATCH])[0]
        return np.asarray(found / (np.linalg.norm(found, axis=2, keepdims=True) + 1e-6))

    def describe(self, image_bgr: Pixels, faces_xyxy: Floats) -> Floats:
        """The stripes below each face. Those beyond the picture are zero."""
        heads = heads_of(faces_xyxy)
        crops = np.array([CLOTHES.crop(image_bgr, head) for head in heads], np.uint8)
        bodies = CLOTHES.around(heads)
        middles = bodies[:, 1:2] + boxes.extents(bodies)[:, 1:] * np.arange(1, 8) / (STRIPES + 1)
        return np.asarray(self.stripes(crops) * (middles < len(image_bgr))[..., None])


def evidence(first: Floats, second: Floats, strangers: float = USUAL_STRANGERS) -> Floats:
    """For every pair, the log of how much likelier its likeness is for one person than for two.

    `strangers` is the similarity of two people in this scene. Only stripes that both show are
    compared, and few of them count for less.
    """
    shown = [np.asarray(stripes.any(axis=2), np.float32) for stripes in (first, second)]
    shared = shown[0] @ shown[1].T
    width = STRIPES * STRIPE_FEATURES
    total = first.reshape(-1, width) @ second.reshape(-1, width).T
    above_even = (total - strangers * shared) / (1 - strangers) - _EVEN_ODDS * shared
    return np.asarray(_SLOPE * above_even / np.sqrt(STRIPES * shared.clip(1)))
