"""What the review page works on: a batch's outputs, or an audit's photos."""

import functools
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict

from passerby.agent.arrays import Pixels
from passerby.agent.errors import InputError
from passerby.agent.records.pictures import Box
from passerby.agent.source.stills import RawFormat, open_still
from passerby.agent.threads import room_for
from passerby.host.pages.pictures import fitted

View = Literal["thumbnail", "result", "original"]
SCREEN_PX, THUMBNAIL_PX = 2560, 240
_MAX_FACES_BY_HAND = 2000


@dataclass(frozen=True)
class Entry:
    name: str
    is_done: bool
    is_changed: bool
    remark: str


@dataclass(frozen=True)
class ShownFace:
    box_xyxy: Box
    role: str
    reason: str
    is_unsure: bool = False
    is_added: bool = False
    codes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sheet:
    entry: Entry
    size_wh: tuple[int, int]
    faces: list[ShownFace]
    status: str | None = None


class Edit(BaseModel):
    """Flipping an added face removes it. Any edit but `reset` marks the photo as done."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    action: Literal["flip", "add", "code", "done", "reset"]
    face: int = 0
    box_xyxy: Box = (0, 0, 0, 0)
    codes: dict[str, Any] = {}

    def new_box(self, size_wh: tuple[int, int], faces: int) -> Box:
        left, top, right, bottom = (
            round(min(max(value, 0), size_wh[axis % 2]), 2)
            for axis, value in enumerate(self.box_xyxy)
        )
        if min(right - left, bottom - top) < 2 or faces >= _MAX_FACES_BY_HAND:
            raise InputError("that box is too small, outside the photo, or one too many")
        return left, top, right, bottom

    def chosen_face(self, faces: int) -> int:
        if not 0 <= self.face < faces:
            raise InputError("there is no such face; reload the page")
        return self.face


class Desk(Protocol):
    """Photos are numbered in the order in which they should be looked at."""

    def __len__(self) -> int: ...

    def overview(self) -> dict[str, Any]: ...

    def sheet(self, number: int) -> Sheet: ...

    def picture(self, number: int, view: View) -> Pixels: ...

    def edit(self, number: int, edit: Edit) -> Sheet: ...


def on_screen(path: Path, page: int = 0, raw_format: RawFormat = "jpeg") -> Pixels:
    """A page at the size of a screen. The last few stay in memory, and must not be changed."""
    try:
        return _on_screen(path, path.stat().st_ctime_ns, page, raw_format)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@functools.lru_cache(10)
def _on_screen(path: Path, changed_ns: int, page: int, raw_format: RawFormat) -> Pixels:
    with open_still(path, raw_format) as still, room_for(still.pixels):
        for number, photo in enumerate(still.pictures):
            if number == page:
                return fitted(photo.bgr(), SCREEN_PX)
    raise InputError(f"{path}: has no page {page + 1} any more")


def thumbnail(path: Path, page: int = 0) -> Pixels:
    """A JPEG is decoded at an eighth of its size where that is enough, which is much faster."""
    if path.suffix.lower() in (".jpg", ".jpeg") and not page:
        with suppress(OSError), Image.open(path, formats=["JPEG"]) as image:
            image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
            return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))[..., ::-1]
    return fitted(on_screen(path, page), THUMBNAIL_PX)
