"""Photos whose faces carry role labels, joined with what the detector sees in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from passerby.agent import boxes
from passerby.agent.arrays import Flags, Pixels
from passerby.agent.faces import Faces
from passerby.agent.pipeline import Pipeline
from passerby.agent.roles.features import measure
from passerby.agent.settings import Settings
from passerby.agent.source.stills import read_photo
from passerby.host.evaluate.labelled_photos import boxes_of
from passerby.host.evaluate.role_tables import RoleBoxRow, RolePhoto, are_bystanders
from passerby.host.evaluate.tables import read_by_photo


@dataclass(frozen=True)
class LabelledPixels:
    name: str
    image_bgr: Pixels
    faces: Faces
    is_bystander: Flags

    def measured(self) -> RolePhoto:
        return RolePhoto(self.name, measure(self.image_bgr, self.faces), self.is_bystander)


def read_labelled_pixels(table: Path, images: Path) -> Iterator[LabelledPixels]:
    """A labelled face gets the landmarks of its detection, or frontal ones if there is none."""
    detector = Pipeline(Settings(cover="all")).detector
    for name, rows in read_by_photo(table, RoleBoxRow).items():
        image_bgr, faces = read_photo(images / name).bgr(), Faces.frontal(boxes_of(rows))
        found = detector.search_photo(image_bgr)
        for labelled, detected in boxes.match(faces.boxes_xyxy, found.boxes_xyxy, 0.3).items():
            faces.landmarks_xy[labelled] = found.landmarks_xy[detected]
        yield LabelledPixels(name, image_bgr, faces, are_bystanders(rows))
