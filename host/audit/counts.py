"""Niu et al.'s tables 7 to 13, counted photo by photo."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Set
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from passerby.host.audit.inspector import LEVELS, METHODS, PARTS, Level
from passerby.host.audit.results import AuditedPhoto, Role
from passerby.host.audit.statistics import chi_square

_OTHERS: tuple[Role, ...] = ("friend", "bystander")
_FACE_KINDS = ("subject", "bystander", "friend", "uploader", "bystander*")
_Mix = Set[tuple[Role, bool, Level]]
"""The kinds of face in a photo, or in all of an uploader's: role, whether a subject, and level."""


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Any]]


class Counts:
    def __init__(self) -> None:
        self.photos = 0
        self._faces: Counter[tuple[str, ...]] = Counter()
        self._people: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
        self._photo_mixes: Counter[_Mix] = Counter()
        self._uploader_mixes: defaultdict[str, _Mix] = defaultdict(frozenset)

    def add(self, photo: AuditedPhoto) -> None:
        self.photos += 1
        for face in photo.faces:
            role = "bystander*" if face.role == "bystander" else face.role
            for kind in ("subject" if face.is_subject else "bystander", role):
                self._faces["all", kind] += 1
                if face.person is None:
                    self._faces["unnamed", kind] += 1
                else:
                    self._people[kind].add((photo.uploader, face.person))
            self._faces[face.anonymisation, face.role] += 1
            self._faces.update(
                (name, face.anonymisation, face.role) for name in (*face.parts, face.method) if name
            )
        if mix := frozenset(
            (face.role, face.is_subject, face.anonymisation) for face in photo.faces
        ):
            self._photo_mixes[mix] += 1
            self._uploader_mixes[photo.uploader] |= mix

    def faces(self, level: Level, role: Role) -> int:
        return self._faces[level, role]

    def tables(self, *, has_people: bool) -> dict[str, Table]:
        faces = self._faces
        totals: list[list[Any]] = [["all faces", *(faces["all", kind] for kind in _FACE_KINDS)]]
        if has_people:
            totals.append(
                ["unique faces", *(faces["unnamed", k] + len(self._people[k]) for k in _FACE_KINDS)]
            )
        covers = [(level, role) for role in _OTHERS for level in LEVELS[1:]]
        return {
            "faces": Table("Faces (table 10)", ["", *_FACE_KINDS], totals),
            "company": self._by_mix("Who is shown (table 11)", _companies),
            "anonymisation": Table(
                "Anonymisation of faces (table 12)",
                ["", "friend", "bystander*"],
                [[level, *(faces[level, role] for role in _OTHERS)] for level in LEVELS],
            ),
            "patterns": self._by_mix(
                "Anonymisation of (friends, bystanders*) (table 13)", _patterns
            ),
            "covers": Table(
                "Parts and methods (tables 8 and 9)",
                ["", *(f"{role} {level}" for level, role in covers)],
                [[name, *(faces[name, *cover] for cover in covers)] for name in (*PARTS, *METHODS)],
            ),
        }

    def tests(self, groups: dict[str, dict[str, str]]) -> list[dict[str, Any]]:
        """Table 7: among uploaders who show faces, does leaving someone clear go with the group?"""
        results = []
        for grouping, group_of in groups.items():
            for role in _OTHERS:
                counts = {group: [0, 0] for group in sorted(set(group_of.values()))}
                for uploader in group_of.keys() & self._uploader_mixes.keys():
                    leaves_clear = any(
                        (r, level) == (role, "none")
                        for r, _, level in self._uploader_mixes[uploader]
                    )
                    counts[group_of[uploader]][not leaves_clear] += 1
                test = chi_square(np.array(list(counts.values())))
                results.append(
                    {
                        "grouping": grouping,
                        "role": role,
                        "counts": counts,
                        "test": test and asdict(test),
                    }
                )
        return results

    def _by_mix(self, title: str, names_of: Callable[[_Mix], list[str]]) -> Table:
        photos: Counter[str] = Counter()
        for mix, count in self._photo_mixes.items():
            photos.update(dict.fromkeys(names_of(mix), count))
        uploaders = Counter(name for mix in self._uploader_mixes.values() for name in names_of(mix))
        rows = [[name, photos[name], uploaders[name]] for name in sorted(photos | uploaders)]
        return Table(title, ["", "photos", "uploaders"], rows)


def _companies(mix: _Mix) -> list[str]:
    """By what they do in the picture, and by who they are."""
    parts = {"subject" if is_subject else "bystander" for _, is_subject, _ in mix}
    roles = {"bystander*" if role == "bystander" else role for role, _, _ in mix}
    return [f"{way}: {_together(names)}" for way, names in (("by part", parts), ("by role", roles))]


def _together(names: Iterable[str]) -> str:
    ordered = sorted(names, key=_FACE_KINDS.index)
    return " & ".join(ordered) if len(ordered) > 1 else f"only {ordered[0]}"


def _patterns(mix: _Mix) -> list[str]:
    """Three bits for each role: whether there is a clear, a partly and a fully anonymised face."""
    present = {(role, level) for role, _, level in mix}
    bits = ["".join(str(int((role, level) in present)) for level in LEVELS) for role in _OTHERS]
    suffix = " with the uploader" if any(role == "uploader" for role, _ in present) else ""
    return [f"({', '.join(bits)}){suffix}".replace("000", "-")]
