"""The allow-list of metadata. What is not named here is never read into a photo."""

from collections.abc import Mapping
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

_MAIN_TAGS = (
    Base.Artist, Base.Copyright, Base.ImageDescription, Base.DateTime, Base.Make, Base.Model,
)  # fmt: skip
_CAPTURE_TAGS = (
    Base.DateTimeOriginal, Base.DateTimeDigitized, Base.SubsecTimeOriginal, Base.OffsetTime,
    Base.OffsetTimeOriginal, Base.ExposureTime, Base.FNumber, Base.ISOSpeedRatings,
    Base.ExposureBiasValue, Base.FocalLength, Base.LensModel, Base.ColorSpace,
)  # fmt: skip
_PNG_COLOUR_CHUNKS = (b"cHRM", b"cICP", b"gAMA", b"sRGB", b"pHYs")
_PNG_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_PNG_KEYWORDS = (b"Title\0", b"Author\0", b"Description\0", b"Copyright\0", b"Creation Time\0")
PNG_HEADER_BYTES = 33


def allowed_exif(exif: Image.Exif) -> Image.Exif:
    kept = Image.Exif()
    kept.update(_pick(exif, _MAIN_TAGS))
    if capture := _pick(exif.get_ifd(IFD.Exif), _CAPTURE_TAGS):
        kept[IFD.Exif] = capture
    return kept


def allowed_png_chunks(content: bytes) -> bytes:
    kept, start = [], PNG_HEADER_BYTES
    while (kind := content[start + 4 : start + 8]) not in (b"", b"IEND"):
        end = start + 12 + int.from_bytes(content[start : start + 4])
        is_credit = kind in _PNG_TEXT_CHUNKS and content.startswith(_PNG_KEYWORDS, start + 8)
        if (is_credit or kind in _PNG_COLOUR_CHUNKS) and end <= len(content):
            kept.append(content[start:end])
        start = end
    return b"".join(kept)


def _pick(tags: Mapping[int, Any], allowed: tuple[int, ...]) -> dict[int, Any]:
    return {tag: _as_stored(tags[tag]) for tag in allowed if tag in tags}


def _as_stored(value: Any) -> Any:
    # Pillow reads text as Latin-1 but writes it as ASCII, which would lose every accent and ©.
    is_wide = isinstance(value, str) and not value.isascii()
    return value.encode("latin-1", "replace") if is_wide else value
