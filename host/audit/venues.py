"""Tells sensitive venues, with a scene classifier that the user supplies."""

import re
from pathlib import Path

import cv2
import numpy as np

from passerby.agent.arrays import Pixels
from passerby.agent.errors import ModelError
from passerby.agent.inference.runtime import Runtime, load_network
from passerby.host.evaluate.tables import read_lines
from passerby.host.pages.pictures import fitted

_SENSITIVE = re.compile(
    r"\b(hospital|operating room|nursing home|pharmacy|drugstore|clinic|church|cathedral|chapel|"
    r"mosque|synagogue|temple|monastery|army base|barracks|jail|prison|youth hostel)\b"
)
_SIDE_PX, _MIN_PROBABILITY = 224, 0.3
_MEAN_RGB, _SPREAD_RGB = np.array([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], np.float32)


class Venues:
    """The model takes one ImageNet-normalised picture and gives a logit for each class.

    A text file of the same stem names the classes, one to a line, as Places365's list does.
    """

    def __init__(self, model: Path, runtime: Runtime) -> None:
        lines = filter(str.strip, read_lines(model.with_suffix(".txt")))
        self._names = [
            re.sub(r"^/./|\s+\d+\s*$", "", line).replace("_", " ").lower() for line in lines
        ]
        self._network, self._model = load_network(model, runtime), model

    def sensitive_venue(self, image_bgr: Pixels) -> str | None:
        small = cv2.resize(
            fitted(image_bgr, 2 * _SIDE_PX), (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA
        )
        pixels = ((small[..., ::-1] - _MEAN_RGB) / _SPREAD_RGB).transpose(2, 0, 1)
        logits = self._network(np.ascontiguousarray(pixels[None]))[0].ravel()
        if len(logits) != len(self._names):
            raise ModelError(
                f"{self._model}: has {len(logits)} classes, and its list {len(self._names)}"
            )
        name, is_sure = (
            self._names[logits.argmax()],
            1 / np.exp(logits - logits.max()).sum() > _MIN_PROBABILITY,
        )
        return name if is_sure and _SENSITIVE.search(name) else None
