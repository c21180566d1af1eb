"""The people who agreed to be shown, and those who objected. An objection wins."""

import hashlib
from dataclasses import dataclass

import numpy as np

from passerby.agent.arrays import Flags, Pixels
from passerby.agent.consent.embedder import Embedder, is_recognisable
from passerby.agent.consent.portraits import Portraits
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.faces import Faces
from passerby.agent.settings import Settings


@dataclass(frozen=True)
class Listed:
    consents: Flags
    objects: Flags


class ConsentLists:
    def __init__(self, settings: Settings, detector: FaceDetector) -> None:
        self._embedder = embedder = Embedder.load(settings)
        self._keep, self._hide = (
            Portraits.read(folder, detector, embedder) if folder else None
            for folder in (settings.keep, settings.hide)
        )
        vectors = [
            portraits and portraits.vectors.tolist() for portraits in (self._keep, self._hide)
        ]
        self.fingerprint = hashlib.sha256(repr(vectors).encode()).hexdigest()

    def look_up(self, image_bgr: Pixels, faces: Faces, may_be_clear: Flags) -> Listed:
        """Objectors are sought among `may_be_clear`, and among those who could be kept."""
        embedder, (consents, objects) = self._embedder, np.zeros((2, len(faces)), bool)
        may_be_kept = is_recognisable(faces) & (self._keep is not None)
        chosen = may_be_kept | (may_be_clear & (self._hide is not None))
        vectors = embedder.embed(image_bgr, faces[chosen])
        if self._keep is not None:
            consents[chosen] = self._keep.likeness(vectors) >= embedder.keep_similarity
        if self._hide is not None:
            objects[chosen] = self._hide.likeness(vectors) >= embedder.hide_similarity
        return Listed(consents & may_be_kept & ~objects, objects)
