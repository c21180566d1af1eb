"""Saves a redacted photo in its original format and quality."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin
from PIL.ExifTags import Base

from passerby.agent.cover.redacted import Redacted
from passerby.agent.source.frame import Frame
from passerby.agent.source.photo import Photo, swap_red_and_blue
from passerby.agent.write.atomic import SIGNATURE, atomic_path

_STILL_QUALITY = 88


def write_photo(redacted: Redacted[Photo], path: Path) -> None:
    _write(redacted.picture, path)


def write_still(redacted: Redacted[Frame], path: Path) -> None:
    pixels = swap_red_and_blue(redacted.picture.upright_bgr())
    _write(Photo(pixels, "RGB", save_options={"quality": _STILL_QUALITY}), path)


def _write(photo: Photo, path: Path) -> None:
    photo.exif[Base.Software] = SIGNATURE
    with atomic_path(path) as unfinished:
        if photo.pixels.dtype == np.uint16:
            _write_deep_png(photo, unfinished)
        else:
            _write_with_pillow(photo, unfinished)


def _write_with_pillow(photo: Photo, path: Path) -> None:
    text = PngImagePlugin.PngInfo()
    for keyword, value in photo.text.items():
        text.add_text(keyword, value)
    pixels = photo.pixels[..., 0] if photo.mode == "L" else photo.pixels
    image = Image.fromarray(pixels, photo.mode)
    # Above level 3, PNG takes three times as long for files a twentieth smaller.
    image.save(
        path, photo.format, exif=photo.exif, pnginfo=text, compress_level=3, **photo.save_options
    )


def _write_deep_png(photo: Photo, path: Path) -> None:
    metadata = {cv2.IMAGE_METADATA_EXIF: photo.exif.tobytes().removeprefix(b"Exif\0\0")}
    if "icc_profile" in photo.save_options:
        metadata[cv2.IMAGE_METADATA_ICCP] = photo.save_options["icc_profile"]
    pixels = photo.pixels if photo.mode == "L" else swap_red_and_blue(photo.pixels)
    blocks = [np.frombuffer(block, np.uint8) for block in metadata.values()]
    path.write_bytes(cv2.imencodeWithMetadata(".png", pixels, list(metadata), blocks)[1].data)
