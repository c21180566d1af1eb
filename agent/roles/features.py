"""What the role classifier knows about a photo's faces, in training and in use.

`measure` turns pixels into the columns of Niu et al.'s feature table, and `encode` turns
those columns, from pixels or from a table, into the network's input.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import cv2
import numpy as np

from passerby.agent.arrays import Flags, Floats, Indices, Pixels
from passerby.agent.faces import Faces
from passerby.agent.roles.pose import head_pose

_STRIP_ROWS = 512


@dataclass(frozen=True)
class Measurements:
    """One entry for each face of a photo. NaN means not measured.

    `size`, `focus` and `brightness` are ratios of face to photo. `region` is the cell, 1 to 9
    row by row, that holds the point between the eyes. Angles are in degrees.
    """

    size: Floats
    focus: Floats
    region: Floats
    brightness: Floats
    yaw: Floats
    pitch: Floats
    roll: Floats

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, chosen: Flags | Indices) -> Self:
        return type(self)(*(getattr(self, column.name)[chosen] for column in fields(self)))


def measure(image_bgr: Pixels, faces: Faces) -> Measurements:
    grey = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY)
    height, width = grey.shape
    patches = [face_patch(grey, box) for box in faces.boxes_xyxy]
    # A small face's angles are noisy, but without them any distant crowd would seem to pose.
    yaw, _, roll = head_pose(faces.landmarks_xy).T
    return Measurements(
        size=np.array([patch.size for patch in patches]) / grey.size,
        focus=np.array([sharpness(patch) for patch in patches]) / (sharpness(grey) + 1e-3),
        region=regions(faces.landmarks_xy[:, :2].mean(axis=1) / (width, height)),
        brightness=np.array([patch.mean() for patch in patches]) / (cv2.mean(grey)[0] + 1e-3),
        yaw=yaw,
        # Five landmarks give a pitch that barely correlates with the table's.
        pitch=np.full(len(faces), np.nan),
        roll=roll,
    )


def with_stand_ins(faces: Measurements, is_hidden: Flags) -> Measurements:
    """Gives hidden faces the looks of a typical clear one, or none if all are hidden."""

    def filled(values: Floats) -> Floats:
        typical = np.nan if is_hidden.all() else np.median(values[~is_hidden])
        return np.where(is_hidden, typical, values)

    looks = ("focus", "brightness", "yaw", "roll")
    return replace(faces, **{name: filled(getattr(faces, name)) for name in looks})


def face_patch(image: Pixels, box_xyxy: Floats) -> Pixels:
    """The part of the box that lies in the picture; never empty."""
    last = np.array(image.shape[1::-1]) - 1
    left, top = np.clip(box_xyxy[:2].round(), 0, last).astype(int)
    right, bottom = box_xyxy[2:].round().astype(int)
    return image[top : max(bottom, top + 1), left : max(right, left + 1)]


def sharpness(grey: Pixels) -> float:
    """Variance of the Laplacian, whose mean is as good as zero; in strips to bound memory."""
    strips = (grey[top : top + _STRIP_ROWS] for top in range(0, len(grey), _STRIP_ROWS))
    return sum(cv2.norm(cv2.Laplacian(s, cv2.CV_16S), cv2.NORM_L2SQR) for s in strips) / grey.size


def regions(relative_xy: Floats) -> Floats:
    column, row = np.clip(relative_xy * 3, 0, 2).astype(int).T
    return np.asarray(3 * row + column + 1)


def encode(faces: Measurements) -> Floats:
    """A row of features for each face. Column 0 is its log size and 1 to 6 give its cell."""
    log_size = np.log(np.maximum(faces.size, 1e-6))
    log_focus = np.log(faces.focus + 0.01)
    log_brightness = np.log(faces.brightness + 0.05)
    cell = faces.region.astype(int) - 1
    largest = np.argmax(log_size)
    gaps = log_size - log_size[:, None]
    columns = [
        (log_size + 5.5) / 1.5,
        *(cell // 3 == row for row in range(3)),
        *(cell % 3 == column for column in range(3)),
        (log_size - log_size[largest]) / 1.5,
        np.exp(log_size - log_size[largest]),
        log_size - np.median(log_size),
        np.log1p((gaps > 0).sum(axis=1)) / 2,
        np.log((np.abs(gaps) < 0.4).sum(axis=1)) / 2,
        np.full(len(faces), np.log(len(faces)) / 2),
        np.log(np.bincount(cell)[cell]) / 2,
        log_focus / 1.5,
        (log_focus - log_focus.max()) / 1.5,
        (log_focus - log_focus[largest]) / 1.5,
        log_brightness * 2,
        (log_brightness - log_brightness[largest]) * 2,
        faces.yaw / 30,
        np.log1p(np.abs(faces.yaw)) / 2,
        np.abs(faces.yaw) / 30,
        faces.pitch / 12,
        np.log1p(np.abs(faces.pitch)) / 2,
        faces.roll / 12,
        np.log1p(np.abs(faces.roll)),
        np.isnan(faces.pitch),
        np.isnan(faces.focus),
    ]
    return np.nan_to_num(np.stack(columns, axis=1)).clip(-6, 6).astype(np.float32)
