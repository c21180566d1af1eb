"""Training photos, held in memory with what is known about each."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.errors import InputError
from passerby.agent.source.stills import read_photo
from passerby.host.evaluate.labelled_photos import Split, boxes_of, read_labelled_photos, split_of


def _no_boxes() -> Floats:
    return np.empty((0, 4), np.float32)


@dataclass(frozen=True)
class Scene:
    """`boxes_xyxy` holds every face outside `people_xyxy`, where faces were not labelled.

    `clear_xyxy` holds those that are valid and not heavily occluded.
    """

    pyramid: Pyramid
    boxes_xyxy: Floats = field(default_factory=_no_boxes)
    clear_xyxy: Floats = field(default_factory=_no_boxes)
    people_xyxy: Floats = field(default_factory=_no_boxes)
    animals_xyxy: Floats = field(default_factory=_no_boxes)


@dataclass(frozen=True)
class View:
    """A square crop of a scene, at any zoom and angle."""

    centre_xy: Floats
    zoom: float
    angle_rad: float
    side_px: int
    is_mirrored: bool

    def of(self, pyramid: Pyramid) -> Pixels:
        side = np.array([self.side_px / self.zoom])
        [crop] = pyramid.crops(
            self.centre_xy[None], side, self.angle_rad, self.side_px, cv2.BORDER_CONSTANT
        )
        return np.ascontiguousarray(crop[:, ::-1] if self.is_mirrored else crop)

    def seen(self, boxes_xyxy: Floats) -> Floats:
        """Those of the scene's boxes that the crop touches, in its pixels."""
        centres = boxes.rotated(boxes.centres(boxes_xyxy) - self.centre_xy, -self.angle_rad)
        centres = centres * (-1 if self.is_mirrored else 1, 1)
        extents = boxes.extents(boxes_xyxy)
        # Only well past a tilt does a face's box lie on its side.
        extents = extents[:, ::-1] if abs(np.cos(self.angle_rad)) < 0.6 else extents
        found = boxes.around(centres * self.zoom + self.side_px / 2, extents * self.zoom)
        whole = np.array([[0, 0, self.side_px, self.side_px]])
        return found[boxes.intersections(found, whole)[:, 0] > 0]


def training_scenes(faces: Path, coco: Path | None) -> list[Scene]:
    return face_scenes(faces, "train") + (coco_scenes(coco, "train") if coco else [])


def face_scenes(folder: Path, split: Split) -> list[Scene]:
    scenes = []
    for photo in read_labelled_photos(folder, split):
        faces = boxes_of(photo.labels)
        clear = boxes_of([label for label in photo.labels if label.is_clear])
        scenes.append(
            Scene(Pyramid(photo.read_bgr()), faces[boxes.extents(faces).min(axis=1) > 1], clear)
        )
    return scenes


def coco_scenes(folder: Path, split: Split) -> list[Scene]:
    """Reads `instances.json` in a folder whose photos are under `images/`."""
    path = folder / "instances.json"
    found = defaultdict(list)
    try:
        coco = json.loads(path.read_bytes())
        kinds = {category["id"]: category["supercategory"] for category in coco["categories"]}
        for item in coco["annotations"]:
            x, y, w, h = item["bbox"]
            found[item["image_id"], kinds[item["category_id"]]].append([x, y, x + w, y + h])
        names = {image["id"]: image["file_name"] for image in coco["images"]}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a COCO instances file ({error!r})") from error
    return [
        Scene(
            Pyramid(read_photo(folder / "images" / name).bgr()),
            people_xyxy=np.array(found[image, "person"], np.float32).reshape(-1, 4),
            animals_xyxy=np.array(found[image, "animal"], np.float32).reshape(-1, 4),
        )
        for image, name in names.items()
        if split in ("all", split_of(name))
    ]
