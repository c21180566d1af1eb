"""Follows faces from one frame to its neighbour by optical flow."""

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Pixels
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.faces import Faces

_MAX_GREY_PIXELS = 640 * 360
_PROBES = np.array([[0, 0], [-0.3, -0.2], [0.3, -0.2], [-0.2, 0.4], [0.2, 0.4]], np.float32)
_PATCH_PX, _MIN_CORRELATION = 20, 0.65


class Backdrop:
    """A small grey copy of a frame. `full_width` is the width that faces' coordinates refer to."""

    def __init__(self, pyramid: Pyramid, full_width: int) -> None:
        level = pyramid.level_within(_MAX_GREY_PIXELS)
        self._grey = cv2.cvtColor(pyramid[level], cv2.COLOR_BGR2GRAY)
        self._scale = self._grey.shape[1] / full_width

    def carry(self, faces: Faces, to: "Backdrop") -> Faces:
        """Where `faces` of this frame are in the other. One that is lost stays where it was."""
        if not len(faces) or self._grey.shape != to._grey.shape:
            return faces
        extents = boxes.extents(faces.boxes_xyxy)[:, None]
        probes = (boxes.centres(faces.boxes_xyxy)[:, None] + _PROBES * extents) * self._scale
        starts = probes.astype(np.float32).reshape(-1, 2)
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            self._grey, to._grey, starts, starts.copy(), winSize=(11, 11), maxLevel=4
        )
        steps = np.where(found, ends - starts, np.nan).reshape(probes.shape)
        steps[np.isnan(steps).all(axis=(1, 2))] = 0
        return faces.shifted(np.nanmedian(steps, axis=1) / self._scale)

    def still_shows(self, faces: Faces, to: "Backdrop", carried: Faces) -> Flags:
        """Whether each head and its surroundings look alike in the two frames."""
        correlations = [
            cv2.matchTemplate(self._patch(here), to._patch(there), cv2.TM_CCOEFF_NORMED)[0, 0]
            for here, there in zip(faces.boxes_xyxy, carried.boxes_xyxy, strict=True)
        ]
        return np.array(correlations) >= _MIN_CORRELATION

    def _patch(self, box_xyxy: Floats) -> Pixels:
        box = box_xyxy[None] * self._scale
        side = int(np.clip(2 * boxes.sizes(box)[0], 4, max(self._grey.shape)))
        patch = cv2.getRectSubPix(self._grey, (side, side), boxes.centres(box)[0].tolist())
        return cv2.resize(patch, (_PATCH_PX, _PATCH_PX), interpolation=cv2.INTER_AREA)
