"""Reads JPEG, PNG, GIF, WebP and AVIF through Pillow, and their deep forms through OpenCV."""

import re
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from passerby.agent.arrays import Pixels
from passerby.agent.source.formats.jpeg import picture_data
from passerby.agent.source.metadata import Metadata, allowed_metadata
from passerby.agent.source.photo import (
    MAX_ANIMATION_PIXELS,
    MAX_PIXELS,
    Photo,
    Still,
    StillFormat,
    UnsupportedError,
    check_size,
    swap_red_and_blue,
)

# Pillow warns at this size and refuses twice as much; its default is below some phones' photos.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# Its other warnings are about damaged metadata, which is then simply not kept.
warnings.filterwarnings("ignore", module=r"PIL\.")

AVIF_COLOURS = re.compile(rb"(?<=colrnclx)....", re.DOTALL)
"""The primaries and the transfer curve, which Pillow neither reads nor writes."""
_PNG_DEPTH_OFFSET, _IPTC_RESOURCE = 24, 0x0404
_ROWS_AT_ONCE = 256


def open_common(file: BinaryIO) -> Still:
    try:
        image = Image.open(file, formats=("JPEG", "PNG", "GIF", "WEBP", "AVIF"))
    except Image.DecompressionBombError:
        check_size(MAX_PIXELS, MAX_PIXELS)
    # The other pictures of an MPO are previews, gain maps or a second eye's view.
    is_jpeg = isinstance(image, JpegImagePlugin.JpegImageFile)
    # An animated PNG may begin with a picture that is not part of the animation.
    frames = range(
        image.info.get("default_image", 0), 1 if is_jpeg else getattr(image, "n_frames", 1)
    )
    check_size(*image.size, len(frames))
    pixels = image.width * image.height * len(frames)
    if pixels > MAX_ANIMATION_PIXELS:
        raise UnsupportedError(
            f"more than the limit of {MAX_ANIMATION_PIXELS // 10**6} megapixels in all"
        )
    kind = cast(StillFormat, "JPEG" if is_jpeg else image.format)
    return Still(kind, _pictures(image, file, frames), pixels, len(frames), len(frames) > 1)


def _pictures(image: Image.Image, file: BinaryIO, frames: range) -> Iterator[Photo]:
    position, _ = file.tell(), file.seek(0)
    content = file.read()
    file.seek(position)
    encoding = _encoding(image, content)
    metadata = _metadata(image, content)
    is_deep = encoding.get("depth", 8) > 8 and len(frames) == 1
    for frame in frames:
        image.seek(frame)
        pixels, mode = _deep_pixels(content, encoding["depth"]) if is_deep else _pixels(image)
        if is_deep and mode == "L" and "transparency" in image.info:
            alpha = (pixels != image.info["transparency"]) * np.uint16(0xFFFF)
            pixels, mode = np.dstack([pixels, pixels, pixels, alpha]), "RGBA"
        duration_ms = image.info.get("duration", 0)
        if frame == frames[-1]:
            image.close()
        pixels = np.atleast_3d(metadata.orientation.apply(pixels))
        yield Photo(pixels, mode, metadata, encoding, duration_ms)


def _metadata(image: Image.Image, content: bytes) -> Metadata:
    if image.format == "PNG" and not getattr(image, "is_animated", False):
        image.load()  # Its text may stand after its pixels.
    exif, info = image.getexif(), image.info
    iptc = info.get("photoshop", {}).get(_IPTC_RESOURCE)
    png = content if image.format == "PNG" else b""
    return allowed_metadata(exif, info.get("xmp"), iptc, info.get("icc_profile"), png)


def _encoding(image: Image.Image, content: bytes) -> dict[str, Any]:
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return {
            "compressed": picture_data(content),
            "qtables": image.quantization,
            # Pillow cannot write the rarer subsamplings, which become none.
            "subsampling": max(0, JpegImagePlugin.get_sampling(image)),
            "progressive": "progressive" in image.info,
            "dpi": image.info.get("dpi", (0, 0)),
        }
    encoding: dict[str, Any] = {"loop": image.info["loop"]} if "loop" in image.info else {}
    if image.format == "PNG":
        encoding["depth"] = content[_PNG_DEPTH_OFFSET]
    elif image.format == "WEBP":
        encoding["lossless"] = re.findall(rb"VP8[ L]", content)[:1] == [b"VP8L"]
    elif image.format == "AVIF":
        # The third byte of AV1's configuration has a bit for 10 bits or more, and one for 12.
        flags = content[content.index(b"av1C") + 6]
        encoding["depth"] = 8 + 2 * (flags & 0x60).bit_count()
        encoding["colours"] = next(iter(AVIF_COLOURS.findall(content)), b"")
    return encoding


def _pixels(image: Image.Image) -> tuple[Pixels, str]:
    mode = {"1": "L", "I;16": "L", "P": "RGB"}.get(image.mode, image.mode)
    if image.has_transparency_data and "A" not in mode:
        mode += "A"
    pixels = np.empty((image.height, image.width, len(mode)), np.uint8)
    # All at once, Pillow would make two more copies of the picture.
    for top in range(0, image.height, _ROWS_AT_ONCE):
        strip = image.crop((0, top, image.width, min(image.height, top + _ROWS_AT_ONCE)))
        strip = strip if strip.mode == mode else strip.convert(mode)
        pixels[top : top + _ROWS_AT_ONCE] = np.atleast_3d(np.asarray(strip))
    return pixels, mode


def _deep_pixels(content: bytes, depth: int) -> tuple[Pixels, str]:
    """Pillow would reduce these to 8 bits."""
    decoded = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None:
        raise ValueError("it cannot be decoded")
    pixels = np.left_shift(decoded, 16 - depth)
    if pixels.ndim == 2:
        return pixels, "L"
    return swap_red_and_blue(pixels), "RGBA"[: pixels.shape[2]]
