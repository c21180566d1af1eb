"""Looks for an uncovered copy of a covered picture inside its own file."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pillow_heif
import tifffile
from PIL import Image

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.faces import CERTAIN_FACE
from passerby.agent.orientation import Orientation
from passerby.agent.roles.features import face_patch
from passerby.agent.source.formats.tiff import page_pixels
from passerby.agent.source.photo import Photo, UnsupportedError, check_size
from passerby.host.pages.pictures import fitted

_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0-\xfe]")
_VIDEO_START = re.compile(rb"\0\0\0.ftyp(?:mp4|isom|iso\d|qt  )", re.DOTALL)
_MAX_COPIES, _COMPARED_PX = 8, 640
_SAME_PICTURE = 0.9
# In grey levels, beyond twice what the two copies differ by elsewhere.
_DIFFERENT_HEAD = 7


def has_uncovered_copy(
    path: Path,
    image_bgr: Pixels,
    turn: Orientation,
    covered_xyxy: Floats,
    clear_faces: int,
    detector: FaceDetector,
) -> bool:
    """Beside a cover, a motion photo's video counts unseen, as no photo editor covers it."""
    content = path.read_bytes()
    if len(covered_xyxy) and _VIDEO_START.search(content, 1):
        return True
    stored = itertools.chain(_embedded_jpegs(content), _tiff_previews(content))
    for copy in itertools.chain(map(turn.apply, stored), _heif_thumbnails(content)):
        same_size = cv2.resize(
            fitted(image_bgr, 2 * _COMPARED_PX), copy.shape[1::-1], interpolation=cv2.INTER_AREA
        )
        if cv2.matchTemplate(copy, same_size, cv2.TM_CCOEFF_NORMED)[0, 0] > _SAME_PICTURE:
            difference = cv2.absdiff(copy, same_size)
            scale = np.tile(np.divide(copy.shape[1::-1], image_bgr.shape[1::-1]), 2)
            worst = max(
                (face_patch(difference, box).mean() for box in covered_xyxy * scale), default=0
            )
            if worst > 2 * np.median(difference) + _DIFFERENT_HEAD:
                return True
        # A copy that is cropped or framed otherwise cannot be compared place by place.
        elif (detector.search_photo(copy).scores >= CERTAIN_FACE).sum() > clear_faces:
            return True
    return False


def _embedded_jpegs(content: bytes) -> Iterator[Pixels]:
    for start in itertools.islice(_JPEG_START.finditer(content, 1), _MAX_COPIES):
        with suppress(OSError, ValueError, Image.DecompressionBombError):
            image = Image.open(io.BytesIO(content[start.start() :]), formats=["JPEG"])
            image.thumbnail((_COMPARED_PX, _COMPARED_PX))
            yield cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)


def _tiff_previews(content: bytes) -> Iterator[Pixels]:
    # The reader refers to itself, and would hold the bytes of an open stream until a collection.
    with suppress(ValueError, UnsupportedError), io.BytesIO(content) as stream:
        tiff = tifffile.TiffFile(stream)
        pages = (page.aspage() for page in (*tiff.pages, *(tiff.pages.first.pages or ())))
        for page in itertools.islice((page for page in pages if page.is_reduced), _MAX_COPIES):
            check_size(page.imagewidth, page.imagelength)
            yield fitted(Photo(*page_pixels(page)).bgr(), _COMPARED_PX)


def _heif_thumbnails(content: bytes) -> Iterator[Pixels]:
    """The library turns them upright."""
    with suppress(ValueError, EOFError, SyntaxError, RuntimeError):
        heif = pillow_heif.open_heif(io.BytesIO(content))
        picture = heif[heif.primary_index]
        info: dict[str, Any] = picture.info
        for number in range(min(_MAX_COPIES, len(info["thumbnails"]))):
            rgb = np.asarray(picture.get_thumbnail(number).to_pillow().convert("RGB"))
            yield fitted(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _COMPARED_PX)
