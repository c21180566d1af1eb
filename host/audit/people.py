"""Tells which of one uploader's faces are the same person, and which are the uploader."""

from collections import Counter

import numpy as np

from passerby.agent.arrays import Floats
from passerby.agent.consent.embedder import Embedder
from passerby.host.audit.examine import Examined

MAX_PEOPLE = 10_000
"""Beyond so many for one uploader, new faces count as new people without being remembered."""


class People:
    def __init__(self, embedder: Embedder, profile: Floats | None) -> None:
        self._embedder, self._profile = embedder, profile
        self._known: Floats = np.empty((0, 0), np.float32)
        self._count = 0
        self.photos_with: Counter[int] = Counter()

    def identify(self, examined: Examined) -> None:
        """Fills in `person`, and the uploader's role."""
        faces, vectors = examined.photo.faces, examined.vectors
        if self._profile is not None and vectors:
            likeness = {face: float(vector @ self._profile) for face, vector in vectors.items()}
            best = max(likeness, key=likeness.__getitem__)
            # Taking a bystander for the uploader would hide a leak.
            if likeness[best] >= self._embedder.keep_similarity:
                faces[best].role = "uploader"
        present: list[int] = []
        for face, vector in vectors.items():
            faces[face].person = person = self._number(vector, present)
            present += [] if person is None else [person]
        # The frames of one video say nothing about how often someone is around.
        if not examined.photo.time_s:
            self.photos_with.update(present)

    def _number(self, vector: Floats, taken: list[int]) -> int | None:
        if not self._count:
            self._known = np.empty((MAX_PEOPLE, len(vector)), np.float32)
        likeness = self._known[: self._count] @ vector
        likeness[taken] = -1
        if (
            likeness.max(initial=-1)
            >= (self._embedder.keep_similarity + self._embedder.hide_similarity) / 2
        ):
            return int(likeness.argmax())
        if self._count == MAX_PEOPLE:
            return None
        self._known[self._count] = vector
        self._count += 1
        return self._count - 1
