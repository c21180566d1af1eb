"""Counts the people in a photo or in a run of frames, each once."""

import itertools

from passerby.agent.faces import CERTAIN_FACE
from passerby.agent.roles.decisions import Decisions


class Headcount:
    """Someone who was left uncovered in any frame counts as a subject."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._certain: set[int] = set()
        self._subjects: set[int] = set()
        self._whole_bodies: set[int] = set()

    def add(self, decisions: Decisions) -> None:
        self._whole_bodies.update(itertools.compress(decisions.people, decisions.hides_body))
        rows = zip(decisions.people, decisions.faces.scores, decisions.is_subject, strict=True)
        for person, score, is_subject in rows:
            self._seen.add(person)
            if score >= CERTAIN_FACE:
                self._certain.add(person)
            if is_subject:
                self._subjects.add(person)

    @property
    def subjects(self) -> int:
        return len(self._subjects)

    @property
    def bystanders(self) -> int:
        return len(self._certain - self._subjects)

    @property
    def whole_bodies(self) -> int:
        return len(self._whole_bodies)

    @property
    def doubtful(self) -> int:
        return len(self._seen - self._certain)
