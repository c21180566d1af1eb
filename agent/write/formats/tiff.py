"""Writes a TIFF page by page, without loss."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import tifffile
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational

from passerby.agent.source.formats.tiff import IPTC_TAG, XMP_TAG
from passerby.agent.source.metadata import Metadata
from passerby.agent.source.photo import Photo
from passerby.agent.write.atomic import SIGNATURE

_PHOTOMETRICS = {"L": "minisblack", "RGB": "rgb", "CMYK": "separated"}
_DEFLATE: dict[str, Any] = {"compression": "adobe_deflate", "compressionargs": {"level": 1}}


def write_tiff(photos: Iterable[Photo], file: BinaryIO) -> None:
    with tifffile.TiffWriter(file) as tiff:
        for photo in photos:
            options, pixels = dict(photo.encoding), photo.pixels
            pixels = pixels[..., 0] if photo.mode == "L" else pixels
            is_bilevel = options.pop("is_bilevel", False)
            if options.pop("is_compressed"):
                options |= _DEFLATE | {"predictor": not is_bilevel}
            tiff.write(
                pixels > 127 if is_bilevel else pixels,
                photometric=_PHOTOMETRICS[photo.mode.removesuffix("A")],
                planarconfig=None if photo.mode == "L" else "contig",
                iccprofile=photo.metadata.icc_profile or None,
                description=photo.metadata.exif.get(Base.ImageDescription),
                software=SIGNATURE,
                metadata=None,
                extratags=list(_tags(photo.metadata)),
                **options,
            )


def _tags(metadata: Metadata) -> Iterator[Any]:
    """The capture tags stand among the main ones, as in TIFF/EP."""
    tags = {**metadata.exif, **metadata.exif.get(IFD.Exif, {})}
    for own in (Base.ImageDescription, Base.XResolution, Base.YResolution, Base.ResolutionUnit):
        tags.pop(own, None)
    for code, value in tags.items():
        if isinstance(value, str | bytes):
            yield code, "s", 0, value.encode("latin-1") if isinstance(value, str) else value, False
        elif isinstance(value, IFDRational):
            kind = "2i" if code == Base.ExposureBiasValue else "2I"
            yield code, kind, 1, (int(value.numerator), int(value.denominator)), False
        elif isinstance(value, int):
            yield code, "H" if value < 2**16 else "I", 1, value, False
    for code, block in ((XMP_TAG, metadata.xmp), (IPTC_TAG, metadata.iptc)):
        if block:
            yield code, "B", len(block), block, False
