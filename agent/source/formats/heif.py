"""Reads the pictures of a HEIC file, without its thumbnails, depth and gain maps."""

from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import Image

from passerby.agent.source.metadata import allowed_metadata
from passerby.agent.source.photo import Photo, Still, check_size

_KEPT = (
    "bit_depth", "chroma", "nclx_profile", "icc_profile_type", "content_light_level",
    "mastering_display_colour_volume", "ambient_viewing_environment", "pixel_aspect_ratio",
)  # fmt: skip


def open_heif(file: BinaryIO) -> Still:
    heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False)
    images = sorted(heif, key=lambda image: not image.info["primary"])
    for image in images:
        check_size(*image.size, len(images))
    pixels = sum(width * height for width, height in (image.size for image in images))
    return Still("HEIF", map(_photo, images), pixels, len(images))


def _photo(image: pillow_heif.HeifImage) -> Photo:
    """The library has already turned it upright; HEIF's EXIF orientation is only a remark."""
    info: dict[str, Any] = image.info
    exif = Image.Exif()
    exif.load(info["exif"] or b"")
    metadata = allowed_metadata(exif, info.get("xmp"), None, info.get("icc_profile"))
    pixels = np.atleast_3d(np.array(image))
    mode = ("L", "LA", "RGB", "RGBA")[pixels.shape[2] - 1]
    return Photo(pixels, mode, metadata, {key: info[key] for key in _KEPT if key in info})
