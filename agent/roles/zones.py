"""Parts of the view that an operator has marked, as polygons in shares of width and height."""

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats
from passerby.agent.faces import Faces
from passerby.agent.settings import Zones


def in_pixels(zones: Zones, size_wh: tuple[int, ...]) -> list[Floats]:
    return [np.array(zone, np.float32) * np.array(size_wh, np.float32) for zone in zones]


def stand_in(faces: Faces, zones_xy: list[Floats]) -> Flags:
    inside = [
        any(cv2.pointPolygonTest(zone, centre, False) >= 0 for zone in zones_xy)
        for centre in boxes.centres(faces.boxes_xyxy).tolist()
    ]
    return np.array(inside, bool)
