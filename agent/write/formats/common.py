"""Writes PNG, GIF, WebP and AVIF through Pillow, and their deep forms through OpenCV."""

import io
import zlib
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from passerby.agent.source.formats.common import AVIF_COLOURS
from passerby.agent.source.metadata import PNG_HEADER_BYTES, Metadata
from passerby.agent.source.photo import Photo, StillFormat, swap_red_and_blue
from passerby.agent.write.atomic import SIGNATURE

# The lossy formats do not record their quality. Slower settings give barely smaller files.
_AVIF_QUALITY, _AVIF_SPEED = 85, 9
_OPTIONS: dict[StillFormat, dict[str, Any]] = {
    "PNG": {"compress_level": 3},
    "GIF": {"comment": SIGNATURE},
    "WEBP": {"quality": 92, "method": 2},
    "AVIF": {"quality": _AVIF_QUALITY, "speed": _AVIF_SPEED},
}
_LOSSLESS_WEBP = {"lossless": True, "quality": 25, "exact": True}
_GIF_CLEARS_EACH_FRAME = 2


def write_common(photos: list[Photo], kind: StillFormat, file: BinaryIO) -> None:
    first = photos[0]
    content = (
        _encode_deep(first, kind) if first.pixels.dtype == np.uint16 else _encode(photos, kind)
    )
    if kind == "PNG":
        file.writelines([content[:PNG_HEADER_BYTES], _png_chunks(first.metadata)])
        content = content[PNG_HEADER_BYTES:]
    elif colours := first.encoding.get("colours"):
        content = AVIF_COLOURS.sub(lambda _: bytes(colours), content, count=1)
    file.write(content)


def as_image(photo: Photo) -> Image.Image:
    return Image.fromarray(photo.pixels[..., 0] if photo.mode == "L" else photo.pixels, photo.mode)


def signed_exif(metadata: Metadata) -> Image.Exif:
    exif = Image.Exif()
    exif.update(metadata.exif)
    exif[Base.Software] = SIGNATURE
    return exif


def _encode(photos: list[Photo], kind: StillFormat) -> bytes:
    metadata, encoding = photos[0].metadata, photos[0].encoding
    options = _OPTIONS[kind] | (_LOSSLESS_WEBP if encoding.get("lossless") else {})
    options |= {"exif": signed_exif(metadata).tobytes(), "xmp": metadata.xmp}
    options |= {"icc_profile": metadata.icc_profile}
    first, *others = map(as_image, photos)
    if others:
        options |= {"save_all": True, "append_images": others}
        options |= {"duration": [round(photo.duration_ms) for photo in photos]}
        options |= {"loop": encoding["loop"]} if "loop" in encoding else {}
        if kind == "GIF" and any("A" in photo.mode for photo in photos):
            options["disposal"] = _GIF_CLEARS_EACH_FRAME
    first.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def _encode_deep(photo: Photo, kind: StillFormat) -> bytes:
    metadata, depth = photo.metadata, photo.encoding["depth"]
    blocks = {
        cv2.IMAGE_METADATA_EXIF: signed_exif(metadata).tobytes().removeprefix(b"Exif\0\0"),
        cv2.IMAGE_METADATA_ICCP: metadata.icc_profile,
        cv2.IMAGE_METADATA_XMP: metadata.xmp if kind == "AVIF" else b"",
    }
    arrays = {name: np.frombuffer(block, np.uint8) for name, block in blocks.items() if block}
    pixels = (photo.pixels if photo.mode == "L" else swap_red_and_blue(photo.pixels)) >> (
        16 - depth
    )
    avif = [
        cv2.IMWRITE_AVIF_DEPTH, depth, cv2.IMWRITE_AVIF_QUALITY, _AVIF_QUALITY,
        cv2.IMWRITE_AVIF_SPEED, _AVIF_SPEED,
    ]  # fmt: skip
    is_done, content = cv2.imencodeWithMetadata(
        f".{kind.lower()}",
        pixels,
        list(arrays),
        list(arrays.values()),
        avif if kind == "AVIF" else [],
    )
    if not is_done:
        raise ValueError(f"it cannot be saved as {kind} with {depth} bits")
    return content.tobytes()


def _png_chunks(metadata: Metadata) -> bytes:
    if not metadata.xmp:
        return metadata.png_chunks
    chunk = b"iTXtXML:com.adobe.xmp\0\0\0\0\0" + metadata.xmp
    return (
        metadata.png_chunks + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    )
