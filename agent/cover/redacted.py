"""The only way to obtain a picture that a writer will accept."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from passerby.agent.arrays import Floats
from passerby.agent.cover.paint import paint, paint_zones
from passerby.agent.roles.decisions import Decisions
from passerby.agent.roles.zones import in_pixels
from passerby.agent.settings import Style, Zones
from passerby.agent.source.frame import Frame
from passerby.agent.source.photo import Photo

Picture = TypeVar("Picture", Photo, Frame)
_PAINTED = object()


@dataclass(frozen=True)
class Redacted(Generic[Picture]):
    picture: Picture
    decisions: Decisions
    is_painted: bool
    _proof: object = field(repr=False)

    def __post_init__(self) -> None:
        if self._proof is not _PAINTED:
            raise TypeError("only redact() makes a redacted picture")


def redact(
    picture: Picture, decisions: Decisions, style: Style, zones_xy: Sequence[Floats] = ()
) -> Redacted[Picture]:
    """Paints on `picture` itself. Faces and zones are in the coordinates of its stored pixels."""
    is_painted = bool(zones_xy) or not decisions.is_subject.all()
    if is_painted:
        faces, is_subject = decisions.faces, decisions.is_subject
        with picture.painting() as planes:
            # Zones come first, so that no cover is painted from their pixels, and again on top.
            paint_zones(planes, zones_xy, style)
            paint(planes, faces[~is_subject], faces[is_subject], style, faces[decisions.hides_body])
            paint_zones(planes, zones_xy, style)
    return Redacted(picture, decisions, is_painted, _PAINTED)


def redact_photo(photo: Photo, decisions: Decisions, style: Style, zones: Zones) -> Redacted[Photo]:
    return redact(photo, decisions, style, in_pixels(zones, photo.size_wh))
