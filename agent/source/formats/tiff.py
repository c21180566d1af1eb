"""Reads every page of a TIFF, without its reduced copies, layers and spare channels."""

import logging
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from passerby.agent.arrays import Pixels
from passerby.agent.source.metadata import allowed_metadata
from passerby.agent.source.photo import Photo, Still, UnsupportedError, check_size

# It logs what it can work around, without the file's name.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)

_MODES: dict[int, str] = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.PALETTE: "P",
    PHOTOMETRIC.SEPARATED: "CMYK",
}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
IPTC_TAG, XMP_TAG, _ICC_TAG = 33723, 700, 34675


def open_tiff(file: BinaryIO) -> Still:
    tiff = tifffile.TiffFile(file)
    check_size(1, 1, len(tiff.pages))
    pages = [page.aspage() for page in tiff.pages]
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if not pages:
        raise UnsupportedError("a TIFF that holds only previews; is it a RAW file by another name?")
    for page in pages:
        check_size(page.imagewidth, page.imagelength)
        ends = np.add(page.dataoffsets, page.databytecounts)
        if ends.max(initial=0) > tiff.filehandle.size:
            raise ValueError("the file is cut short")
    largest = max(page.imagewidth * page.imagelength for page in pages)
    return Still("TIFF", (_photo(file, page) for page in pages), largest, len(pages))


def tiff_exif(file: BinaryIO, page: tifffile.TiffPage) -> Image.Exif:
    exif = Image.Exif()
    if page.parent.is_bigtiff:
        # Pillow reads only one of BigTIFF's two byte orders.
        exif.update(
            {
                tag.code: tag.value.encode() if isinstance(tag.value, str) else int(tag.value)
                for tag in page.tags
                if isinstance(tag.value, str | int)
            }
        )
    else:
        exif.endian = page.parent.byteorder
        exif.load_from_fp(file, page.offset)
    # These programs keep their own notes where the caption belongs.
    if page.is_imagej or page.is_ome or page.is_shaped:
        del exif[Base.ImageDescription]
    return exif


def _photo(file: BinaryIO, page: tifffile.TiffPage) -> Photo:
    pixels, mode = page_pixels(page)
    xmp, iptc, profile = (_raw(file, page, tag) for tag in (XMP_TAG, IPTC_TAG, _ICC_TAG))
    metadata = allowed_metadata(tiff_exif(file, page), xmp, iptc, profile)
    encoding: dict[str, Any] = {
        "is_bilevel": page.bitspersample == 1 and mode == "L",
        "is_compressed": page.compression != COMPRESSION.NONE,
        "extrasamples": page.extrasamples[: "A" in mode] or None,
        "resolution": page.resolution,
        "resolutionunit": page.resolutionunit,
    }
    return Photo(np.atleast_3d(metadata.orientation.apply(pixels)), mode, metadata, encoding)


def page_pixels(page: tifffile.TiffPage) -> tuple[Pixels, str]:
    # The JPEG decoder turns YCbCr into RGB.
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    mode = (
        "RGB" if is_jpeg and page.photometric == PHOTOMETRIC.YCBCR else _MODES.get(page.photometric)
    )
    if mode is None or page.dtype not in (bool, np.uint8, np.uint16) or page.imagedepth > 1:
        raise UnsupportedError(
            "a TIFF must be grey, RGB or CMYK, in whole numbers of up to 16 bits"
        )
    if mode in ("L", "RGB") and page.extrasamples and page.extrasamples[0] in _ALPHAS:
        mode += "A"
    samples = page.asarray(maxworkers=1)
    samples = np.moveaxis(samples, 0, -1) if page.axes[0] == "S" else np.atleast_3d(samples)
    if mode == "P" and page.colormap is not None:
        return (page.colormap.T >> 8).astype(np.uint8)[samples[..., 0].astype(np.uint16)], "RGB"
    pixels = np.ascontiguousarray(
        samples[..., : len(mode)], np.promote_types(samples.dtype, np.uint8)
    )
    full, stored = int(np.iinfo(pixels.dtype).max), 2**page.bitspersample - 1
    if stored != full:
        pixels *= full // stored
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels[..., 0] = full - pixels[..., 0]
    return pixels, mode


def _raw(file: BinaryIO, page: tifffile.TiffPage, code: int) -> bytes | None:
    """A tag's bytes, whatever type the writer declared for them."""
    if (tag := page.tags.get(code)) is None:
        return None
    file.seek(tag.valueoffset)
    return file.read(tag.valuebytecount)
