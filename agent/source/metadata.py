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
_PNG_KEYWORDS = ("Title", "Author", "Description", "Copyright", "Creation Time")


def allowed_exif(exif: Image.Exif) -> Image.Exif:
    kept = Image.Exif()
    kept.update(_pick(exif, _MAIN_TAGS))
    if capture := _pick(exif.get_ifd(IFD.Exif), _CAPTURE_TAGS):
        kept[IFD.Exif] = capture
    return kept


def allowed_text(info: Mapping[Any, Any]) -> dict[str, str]:
    return {keyword: str(info[keyword]) for keyword in _PNG_KEYWORDS if keyword in info}


def _pick(tags: Mapping[int, Any], allowed: tuple[int, ...]) -> dict[int, Any]:
    return {tag: _as_stored(tags[tag]) for tag in allowed if tag in tags}


def _as_stored(value: Any) -> Any:
    # Pillow reads text as Latin-1 but writes it as ASCII, which would lose every accent and ©.
    is_wide = isinstance(value, str) and not value.isascii()
    return value.encode("latin-1", "replace") if is_wide else value
