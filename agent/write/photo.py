"""Saves a redacted photo in its original format and quality."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from passerby.agent.cover.redacted import Redacted
from passerby.agent.source.frame import Frame
from passerby.agent.source.metadata import PNG_HEADER_BYTES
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
    content = _encode_deep_png(photo) if photo.pixels.dtype == np.uint16 else _encode(photo)
    with atomic_path(path) as unfinished, unfinished.open("wb") as file:
        file.writelines([content[:PNG_HEADER_BYTES], photo.png_chunks, content[PNG_HEADER_BYTES:]])


def _encode(photo: Photo) -> memoryview:
    pixels = photo.pixels[..., 0] if photo.mode == "L" else photo.pixels
    image, content = Image.fromarray(pixels, photo.mode), io.BytesIO()
    # Higher PNG levels take far longer for files that are barely smaller.
    image.save(content, photo.format, exif=photo.exif, compress_level=3, **photo.save_options)
    return content.getbuffer()


def _encode_deep_png(photo: Photo) -> memoryview:
    metadata = {cv2.IMAGE_METADATA_EXIF: photo.exif.tobytes().removeprefix(b"Exif\0\0")}
    if "icc_profile" in photo.save_options:
        metadata[cv2.IMAGE_METADATA_ICCP] = photo.save_options["icc_profile"]
    pixels = photo.pixels if photo.mode == "L" else swap_red_and_blue(photo.pixels)
    blocks = [np.frombuffer(block, np.uint8) for block in metadata.values()]
    return memoryview(cv2.imencodeWithMetadata(".png", pixels, list(metadata), blocks)[1].data)
