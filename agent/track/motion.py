"""Follows faces from one frame to its neighbour by optical flow."""

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Pixels
from passerby.agent.faces import Faces
from passerby.agent.source.frame import Frame

_MAX_GREY_PIXELS = 640 * 360
_PROBES = np.array([[0, 0], [-0.3, -0.2], [0.3, -0.2], [-0.2, 0.4], [0.2, 0.4]], np.float32)
_MAX_FLOW_ERROR, _SEARCH_PX, _GOOD_MATCH = 8, 20, 0.85
_PATCH_PX, _MIN_CORRELATION = 20, 0.65


class Backdrop:
    """A small grey copy of a frame, upright."""

    def __init__(self, frame: Frame) -> None:
        self.grey = frame.small_grey(_MAX_GREY_PIXELS)
        self._scale = self.grey.shape[1] / frame.upright_size[0]

    def carry(self, faces: Faces, to: "Backdrop") -> Faces:
        """Where `faces` of this frame are in the other. One that is lost stays where it was."""
        if not len(faces) or self.grey.shape != to.grey.shape:
            return faces
        extents = boxes.extents(faces.boxes_xyxy)[:, None]
        probes = (boxes.centres(faces.boxes_xyxy)[:, None] + _PROBES * extents) * self._scale
        starts = probes.astype(np.float32).reshape(-1, 2)
        ends, found, errors = cv2.calcOpticalFlowPyrLK(
            self.grey, to.grey, starts, starts.copy(), winSize=(11, 11), maxLevel=4
        )
        steps = np.median(np.where(found, ends - starts, 0).reshape(probes.shape), axis=1)
        errors = np.median(np.where(found, errors, np.inf).reshape(len(faces), -1), axis=1)
        # Flow begins on coarse levels, where a small face is lost in whatever moves behind it.
        for face in np.flatnonzero(errors > _MAX_FLOW_ERROR):
            better = self._best_match(faces.boxes_xyxy[face] * self._scale, to)
            steps[face] = steps[face] if better is None else better
        return faces.shifted(steps / self._scale)

    def _best_match(self, box_xyxy: Floats, to: "Backdrop") -> Floats | None:
        """The step to the most similar patch nearby, for a small face that has a good one."""
        left, top, right, bottom = (
            (box_xyxy + np.array([-2, -2, 2, 2])).round().clip(0).astype(int).tolist()
        )
        patch = self.grey[top:bottom, left:right]
        if min(patch.shape) < 5 or max(patch.shape) > 2 * _SEARCH_PX:
            return None
        x, y = max(0, left - _SEARCH_PX), max(0, top - _SEARCH_PX)
        nearby = to.grey[y : bottom + _SEARCH_PX, x : right + _SEARCH_PX]
        _, best, _, where = cv2.minMaxLoc(cv2.matchTemplate(nearby, patch, cv2.TM_CCOEFF_NORMED))
        return np.add(where, (x - left, y - top)) if best > _GOOD_MATCH else None

    def still_shows(self, faces: Faces, to: "Backdrop", carried: Faces) -> Flags:
        """Whether each head and its surroundings look alike in the two frames."""
        correlations = [
            cv2.matchTemplate(self._patch(here), to._patch(there), cv2.TM_CCOEFF_NORMED)[0, 0]
            for here, there in zip(faces.boxes_xyxy, carried.boxes_xyxy, strict=True)
        ]
        return np.array(correlations) >= _MIN_CORRELATION

    def _patch(self, box_xyxy: Floats) -> Pixels:
        box = box_xyxy[None] * self._scale
        side = int(np.clip(2 * boxes.sizes(box)[0], 4, max(self.grey.shape)))
        patch = cv2.getRectSubPix(self.grey, (side, side), boxes.centres(box)[0].tolist())
        return cv2.resize(patch, (_PATCH_PX, _PATCH_PX), interpolation=cv2.INTER_AREA)
