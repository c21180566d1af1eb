"""Turns faces into vectors that are alike for one person. They are never written anywhere."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Pixels
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.errors import UsageError
from passerby.agent.faces import Faces
from passerby.agent.inference.hub import HubFile
from passerby.agent.inference.runtime import Network, load_network
from passerby.agent.inference.store import OWN_EMBEDDER, SFACE_FILE
from passerby.agent.settings import Settings

SFACE = HubFile(
    "opencv/face_recognition_sface",
    SFACE_FILE,
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)
# OpenCV publishes 0.363 as SFace's even-handed threshold. A wrong keep leaks and a wrong hide
# does not, so the two lie on either side of it.
_SFACE_KEEP, _SFACE_HIDE = 0.55, 0.3
_MIN_SCORE, _MIN_SIZE_PX = 0.9, 32

_CROP_PX = 112
# Where SFace, like ArcFace, expects the five landmarks.
_TEMPLATE_XY = np.array(
    [[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]
)


@dataclass(frozen=True)
class Embedder:
    """Two faces are surely one person from `keep_similarity`, and may be from `hide_similarity`."""

    network: Network
    keep_similarity: float
    hide_similarity: float

    @classmethod
    def load(cls, settings: Settings, *, is_on_trial: bool = False) -> Self:
        """Fetches SFace if there is no embedder. Others need thresholds, unless on trial."""
        path = find_embedder(settings) or SFACE.fetch()
        keep, hide = settings.keep_similarity, settings.hide_similarity
        if path.name == OWN_EMBEDDER and None in (keep, hide) and not is_on_trial:
            raise UsageError(
                f"{path}: set keep_similarity and hide_similarity for this embedder; "
                "'passerby evaluate identities' measures them"
            )
        network = load_network(path, settings.runtime)
        return cls(network, keep or _SFACE_KEEP, hide or _SFACE_HIDE)

    def embed(self, image_bgr: Pixels, faces: Faces) -> list[Floats]:
        pyramid = Pyramid(image_bgr)
        # SFace takes one face at a time, as RGB from 0 to 255.
        blobs = (
            cv2.dnn.blobFromImage(aligned(pyramid, landmarks), swapRB=True)
            for landmarks in faces.landmarks_xy
        )
        vectors = [self.network(blob)[0].ravel() for blob in blobs]
        return [vector / (np.linalg.norm(vector) + 1e-9) for vector in vectors]


def find_embedder(settings: Settings) -> Path | None:
    if settings.models is not None and (settings.models / OWN_EMBEDDER).is_file():
        return settings.models / OWN_EMBEDDER
    return SFACE.find(settings.models)


def is_recognisable(faces: Faces) -> Flags:
    """Tiny faces and false detections all look alike to an embedder."""
    return np.asarray(
        (faces.scores >= _MIN_SCORE) & (boxes.sizes(faces.boxes_xyxy) >= _MIN_SIZE_PX)
    )


def aligned(pyramid: Pyramid, landmarks_xy: Floats) -> Pixels:
    """By the shift, turn and scale that fit best; as complex numbers, that is a straight line."""
    template, found = (points @ (1, 1j) for points in (_TEMPLATE_XY, landmarks_xy))
    step, centre = np.polyfit(template - _CROP_PX / 2 * (1 + 1j), found, 1)
    centre_xy, side = (
        np.array([[centre.real, centre.imag]]),
        np.array([abs(step) * _CROP_PX + 1e-3]),
    )
    return np.asarray(
        pyramid.crops(centre_xy, side, np.angle(step), _CROP_PX, cv2.BORDER_CONSTANT)[0]
    )
