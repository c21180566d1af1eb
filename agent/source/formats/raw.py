"""Develops a camera's RAW file into sRGB, with the camera's own white balance."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO, Literal

import tifffile
from PIL import Image, ImageCms

from passerby.agent.source.formats.tiff import tiff_exif
from passerby.agent.source.metadata import Metadata, allowed_metadata
from passerby.agent.source.photo import Photo, Still, UnsupportedError, check_size

_SRGB_CURVE = (2.4, 12.92)
_ENCODINGS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "TIFF": {"is_compressed": True},
}


def open_raw(file: BinaryIO, developed: Literal["JPEG", "TIFF"]) -> Still:
    try:
        import rawpy
    except ImportError as error:
        raise UnsupportedError("camera RAW needs the 'raw' extra") from error
    library: Any = rawpy
    try:
        raw = library.imread(file)
    except library.LibRawError as error:
        raise UnsupportedError("not a RAW file that LibRaw knows, or damaged") from error
    check_size(raw.sizes.width, raw.sizes.height)

    def pictures() -> Iterator[Photo]:
        with raw:
            metadata, bits = _metadata(file, raw, library), 8 if developed == "JPEG" else 16
            pixels = raw.postprocess(use_camera_wb=True, gamma=_SRGB_CURVE, output_bps=bits)
        mode = "RGB" if pixels.shape[2] == 3 else "L"
        yield Photo(pixels, mode, metadata, _ENCODINGS[developed])

    # LibRaw works on four 16-bit samples for each pixel.
    return Still(developed, pictures(), 2 * raw.sizes.width * raw.sizes.height)


def _metadata(file: BinaryIO, raw: Any, library: Any) -> Metadata:
    """Most RAW formats are TIFF inside; the others keep their EXIF in a JPEG preview."""
    exif = Image.Exif()
    file.seek(0)
    try:
        exif = tiff_exif(file, tifffile.TiffFile(file).pages.first)
    except tifffile.TiffFileError:
        with suppress(library.LibRawError, OSError, TypeError):
            exif = Image.open(io.BytesIO(raw.extract_thumb().data), formats=["JPEG"]).getexif()
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return allowed_metadata(exif, icc_profile=profile)
