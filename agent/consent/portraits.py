"""Reference portraits: who is in them, and how alike other faces are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats
from passerby.agent.consent.embedder import Embedder, is_recognisable
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.errors import InputError, UsageError
from passerby.agent.jobs.plan import pictures_in
from passerby.agent.source.stills import read_photo
from passerby.agent.threads import map_photos

MAX_PORTRAITS = 5_000
# A second face of over this share of the first one's size makes it unclear who is meant.
_RIVAL_SIZE = 0.7


@dataclass(frozen=True)
class Portraits:
    vectors: Floats

    @classmethod
    def read(cls, folder: Path, detector: FaceDetector, embedder: Embedder) -> Self:
        """A portrait that cannot be used stops the job, as its person would be treated wrongly."""
        paths = pictures_in(folder) if folder.is_dir() else []
        if not 0 < len(paths) <= MAX_PORTRAITS:
            raise UsageError(f"{folder}: expected a folder of 1 to {MAX_PORTRAITS} portraits")
        try:
            return cls(
                np.stack(list(map_photos(lambda p: embed_portrait(p, detector, embedder), paths)))
            )
        except InputError as error:
            raise UsageError(str(error)) from error

    def likeness(self, vectors: list[Floats]) -> Floats:
        """For each vector, its similarity to the most similar portrait."""
        return np.array([(self.vectors @ vector).max() for vector in vectors])


def embed_portrait(path: Path, detector: FaceDetector, embedder: Embedder) -> Floats:
    image_bgr = read_photo(path).bgr()
    faces = detector.search_photo(image_bgr)
    faces = faces[is_recognisable(faces)]
    sizes = boxes.sizes(faces.boxes_xyxy)
    main = faces[sizes > _RIVAL_SIZE * sizes.max(initial=0)]
    if len(main) != 1:
        found = (
            f"{len(main)} faces of like size" if len(main) else "no clear face of 32 pixels or more"
        )
        raise InputError(f"{path}: a portrait must show one person, and this has {found}")
    return embedder.embed(image_bgr, main)[0]
