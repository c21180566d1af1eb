"""The warnings of an audit, after Niu et al.'s findings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from passerby.agent.risk.linking import HIGH, Level
from passerby.host.audit.results import AuditedPhoto

LEVELS: tuple[Level, ...] = ("low", "medium", "high")
_THUMBNAILS = 8


@dataclass(frozen=True)
class Finding:
    kind: str
    level: Level
    title: str
    advice: str
    photos: list[str] = field(default_factory=list)
    thumbnails: list[str] = field(default_factory=list)


_KINDS = (
    Finding(
        "bystander_clear", "high", "Bystanders left clear", "Cover them, as 'passerby redact' does."
    ),
    Finding(
        "linkable",
        "high",
        "Covered here and clear there",
        "Their clothes link the two. Cover the whole body, or cover them in both.",
    ),
    Finding(
        "uncovered_copy",
        "high",
        "An uncovered copy inside the file",
        "A thumbnail, preview or motion-photo video still shows what was covered. Remove it.",
    ),
    Finding("position", "high", "GPS position in the file", "Remove it before publishing."),
    Finding(
        "weak_cover",
        "medium",
        "Weak covers",
        "Only a part of the face is covered, or the blur or mosaic is light. Cover the whole head.",
    ),
    Finding(
        "uneven_cover",
        "medium",
        "Some covered, and others like them not",
        "One bystander or friend is covered and another is clear. Look whether one was missed.",
    ),
    Finding(
        "face_mask",
        "medium",
        "A real face used as a mask",
        "That shows someone else, who may not have agreed. Use a plain cover.",
    ),
    Finding(
        "venue", "medium", "Sensitive venues", "The place can tell of health, faith or profession."
    ),
    Finding(
        "ears_showing",
        "low",
        "Ears and hair showing",
        "Both can identify someone. Cover the whole head.",
    ),
    Finding(
        "partly_covered",
        "low",
        "Some faces covered and others not",
        "Whoever is clear can give away the company that they are in.",
    ),
    Finding(
        "recurring_person",
        "low",
        "People who recur",
        "Being in several photos suggests a close tie to the uploader.",
    ),
)


def kinds_in(photo: AuditedPhoto, photos_with: Counter[int]) -> Iterator[str]:
    """What its faces give. The uploader's own face is theirs to show."""
    others = [face for face in photo.faces if face.role != "uploader"]
    clear = [face for face in others if face.anonymisation == "none"]
    covered = [face for face in others if face.anonymisation != "none"]
    is_uneven = bool({face.role for face in clear} & {face.role for face in covered})
    signs = {
        "bystander_clear": any(face.role == "bystander" for face in clear),
        "linkable": any((face.linkability or 0) >= HIGH for face in covered),
        "weak_cover": any(face.anonymisation == "partial" for face in covered),
        "uneven_cover": is_uneven,
        "face_mask": any(face.method == "face mask" for face in covered),
        "venue": photo.venue is not None,
        "ears_showing": any(f.anonymisation == "full" and "ears" not in f.parts for f in covered),
        "partly_covered": bool(clear and covered) and not is_uneven,
        "recurring_person": any(f.person is not None and photos_with[f.person] > 1 for f in clear),
    }
    return (kind for kind, is_there in signs.items() if is_there)


class Findings:
    def __init__(self) -> None:
        self._by_kind = {kind.kind: replace(kind, photos=[], thumbnails=[]) for kind in _KINDS}

    def add(self, photo: AuditedPhoto, thumbnail: str) -> None:
        for finding in map(self._by_kind.__getitem__, photo.findings):
            finding.photos.append(photo.label)
            if len(finding.thumbnails) < _THUMBNAILS:
                finding.thumbnails.append(thumbnail)

    def worst_first(self) -> list[Finding]:
        return [finding for finding in self._by_kind.values() if finding.photos]

    def reach(self, level: Level) -> bool:
        return any(LEVELS.index(f.level) >= LEVELS.index(level) for f in self.worst_first())
