"""The features of Niu et al.'s table 2: their own, and those of Darling et al."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Floats, Pixels
from passerby.agent.roles.features import Measurements, face_patch, measure
from passerby.agent.roles.pose import head_pose
from passerby.export.roles.labelled_pixels import LabelledPixels
from passerby.host.evaluate.role_tables import FeatureRow, are_bystanders, measurements_of
from passerby.host.evaluate.tables import read_by_photo

_RESNET, _RESNET_PX = "resnet34.a1_in1k", 224
_IMAGENET_MEAN, _IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@dataclass(frozen=True)
class BaselinePhoto:
    """`features` holds a row for each face, under the name of each variant that can be computed."""

    features: dict[str, Floats]
    is_bystander: Flags


def from_table(path: Path) -> list[BaselinePhoto]:
    photos = []
    for rows in read_by_photo(path, FeatureRow).values():
        faces = measurements_of(rows)
        # The table places a face only to the nearest ninth of the photo.
        position = (np.stack(np.divmod(faces.region - 1, 3), axis=1) + 0.5) / 3
        features = _face_features(faces, np.array([row.contrast for row in rows]), position)
        photos.append(BaselinePhoto(features, are_bystanders(rows)))
    return photos


def from_pixels(photo: LabelledPixels, device: str) -> BaselinePhoto:
    image_bgr, faces = photo.image_bgr, photo.faces
    grey = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY)
    yaw, pitch, roll = head_pose(faces.landmarks_xy).T
    features = _face_features(
        replace(measure(image_bgr, faces), yaw=yaw, pitch=pitch, roll=roll),
        np.array([contrast(face_patch(grey, box)) for box in faces.boxes_xyxy])
        / (contrast(grey) + 1e-6),
        boxes.centres(faces.boxes_xyxy) / grey.shape[::-1],
    )
    features["FM"] = _feature_maps([face_patch(image_bgr, box) for box in faces.boxes_xyxy], device)
    features["FM+FF"] = np.concatenate([features["FM"], features["FF"]], axis=1)
    return BaselinePhoto(features, photo.is_bystander)


def contrast(grey: Pixels) -> float:
    """Equation 1: the mean squared difference between adjacent pixels."""
    steps = np.concatenate([np.diff(grey.astype(np.float32), axis=axis).ravel() for axis in (0, 1)])
    return float((steps**2).sum() / max(1, len(steps)))


def _face_features(faces: Measurements, contrasts: Floats, position: Floats) -> dict[str, Floats]:
    def to_largest(values: Floats) -> Floats:
        return np.asarray(values / (values.max() + 1e-12))

    each = np.ones(len(faces))
    per_region = np.bincount(faces.region.astype(int) - 1, minlength=9)
    pose = [faces.yaw, faces.pitch, faces.roll]
    niu = [
        faces.size,
        to_largest(faces.size),
        faces.region,
        each * len(faces),
        *np.outer(per_region, each),
        *pose,
        faces.focus,
        to_largest(faces.focus),
        contrasts,
        to_largest(contrasts),
    ]
    # Darling et al. also use gaze, which five landmarks cannot give.
    darling = [to_largest(faces.size), np.linalg.norm(position - 0.5, axis=1), faces.focus, *pose]
    return {"FF": np.stack(niu, axis=1), "Darling": np.stack(darling, axis=1)}


@torch.no_grad()
def _feature_maps(patches_bgr: list[Pixels], device: str) -> Floats:
    resized = np.stack(
        [cv2.resize(patch, (_RESNET_PX, _RESNET_PX))[..., ::-1] for patch in patches_bgr]
    )
    batch = torch.tensor(
        (resized / 255 - _IMAGENET_MEAN) / _IMAGENET_STD, dtype=torch.float32, device=device
    )
    return (
        torch.cat([_resnet(device)(part) for part in torch.split(batch.permute(0, 3, 1, 2), 16)])
        .cpu()
        .numpy()
    )


@functools.cache
def _resnet(device: str) -> nn.Module:
    resnet: nn.Module = timm.create_model(_RESNET, pretrained=True, num_classes=0)
    return resnet.to(device).eval()
