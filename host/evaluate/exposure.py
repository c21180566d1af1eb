"""The two measures of a cover: faces left exposed, and picture covered in vain."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from passerby.agent.arrays import Flags, Floats, Pixels
from passerby.host.evaluate.labelled_photos import FaceLabel, boxes_of

MIN_FACE_PX = 12
_MIN_FILLED_SHARE = 0.9
# Compression leaves a black fill a little above zero.
_BLACK, _CLEARLY_NOT_BLACK = 24, 48
_SIZE_GROUPS = ((16, "12-15"), (24, "16-23"), (48, "24-47"), (128, "48-127"), (np.inf, "128+"))
_ATTRIBUTE_GROUPS = {
    "blur": ("none", "some", "heavy"),
    "occlusion": ("none", "partial"),
    "pose": ("typical", "atypical"),
    "illumination": ("normal", "extreme"),
}


@dataclass
class Exposure:
    """Totals over pictures. `faces` and `exposed` are keyed by group, and by "all"."""

    pictures: int = 0
    faces: Counter[str] = field(default_factory=Counter)
    exposed: Counter[str] = field(default_factory=Counter)
    stray_sum: float = 0
    covered_sum: float = 0

    def add(self, original_bgr: Pixels, redacted_bgr: Pixels, labels: list[FaceLabel]) -> None:
        """`redacted_bgr` is read back from a file that was covered in black."""
        filled = _brightest(redacted_bgr) <= _BLACK
        painted = filled & (_brightest(original_bgr) > _CLEARLY_NOT_BLACK)
        self.pictures += 1
        self.covered_sum += float(painted.mean())
        for label, box in zip(labels, boxes_of(labels), strict=True):
            _part(painted, box + max(label.w, label.h) * np.array([-1, -1, 1, 1]))[:] = False
            core = _part(filled, label.core_xyxy)
            if label.is_clear and min(label.w, label.h) >= MIN_FACE_PX and core.size:
                groups = _groups(label)
                self.faces.update(groups)
                self.exposed.update(groups if core.mean() < _MIN_FILLED_SHARE else [])
        self.stray_sum += float(painted.mean())

    def share_exposed(self, group: str = "all") -> float | None:
        return self.exposed[group] / self.faces[group] if self.faces[group] else None

    @property
    def stray_cover(self) -> float:
        return self.stray_sum / max(1, self.pictures)

    @property
    def covered_area(self) -> float:
        return self.covered_sum / max(1, self.pictures)

    @property
    def groups(self) -> list[str]:
        names = [f"size {name}" for _, name in _SIZE_GROUPS]
        names += [f"{key} {level}" for key, levels in _ATTRIBUTE_GROUPS.items() for level in levels]
        return [name for name in names if self.faces[name]]


def _brightest(image_bgr: Pixels) -> Pixels:
    return np.maximum(np.maximum(image_bgr[..., 0], image_bgr[..., 1]), image_bgr[..., 2])


def _part(mask: Flags, box_xyxy: Floats) -> Flags:
    left, top, right, bottom = box_xyxy.round().clip(0).astype(int)
    return mask[top:bottom, left:right]


def _groups(label: FaceLabel) -> list[str]:
    size = next(name for limit, name in _SIZE_GROUPS if min(label.w, label.h) < limit)
    levels = (f"{key} {names[getattr(label, key)]}" for key, names in _ATTRIBUTE_GROUPS.items())
    return ["all", f"size {size}", *levels]
