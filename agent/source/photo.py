"""Reads a still picture upright, at its own depth, with only the metadata that may be kept."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base

from passerby.agent.arrays import Pixels
from passerby.agent.errors import InputError
from passerby.agent.orientation import QUARTER_TURNS, UPRIGHT, Orientation
from passerby.agent.source.metadata import allowed_exif, allowed_png_chunks
from passerby.agent.source.plane import Plane

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png"})
MAX_PIXELS = 250_000_000
MAX_SIDE = 65_500
# Pillow warns at this size and refuses twice as much; its default is below some phones' photos.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# Its other warnings are about damaged metadata, which is then simply not kept.
warnings.filterwarnings("ignore", module=r"PIL\.")

_EXIF_ORIENTATIONS = {
    2: Orientation(mirror_x=True),
    3: QUARTER_TURNS[2],
    4: Orientation(mirror_y=True),
    5: Orientation(swap_axes=True),
    6: QUARTER_TURNS[3],
    7: Orientation(swap_axes=True, mirror_x=True, mirror_y=True),
    8: QUARTER_TURNS[1],
}
_PNG_DEPTH_OFFSET = 24


@dataclass(frozen=True)
class Photo:
    """`pixels` has the shape (row, column, channel), with a channel for each letter of `mode`."""

    pixels: Pixels
    mode: str
    format: str = "JPEG"
    exif: Image.Exif = field(default_factory=Image.Exif)
    png_chunks: bytes = b""
    save_options: dict[str, Any] = field(default_factory=dict)

    def bgr(self) -> Pixels:
        """Eight-bit colours for the models, including any that alpha hides."""
        pixels = self.pixels
        if pixels.dtype == np.uint16:
            pixels = cv2.convertScaleAbs(pixels, alpha=1 / 257).reshape(pixels.shape)
        if self.mode == "CMYK":
            pixels = np.asarray(Image.fromarray(pixels, "CMYK").convert("RGB"))
        if self.mode in ("L", "LA"):
            return cv2.cvtColor(pixels[..., 0], cv2.COLOR_GRAY2BGR)
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)

    def planes(self) -> list[Plane]:
        full = int(np.iinfo(self.pixels.dtype).max)
        if self.mode == "CMYK":
            return [Plane(self.pixels, (full,) * 4, (0,) * 4, full)]
        black = tuple(full if channel == "A" else 0 for channel in self.mode)
        return [Plane(self.pixels, black, (full,) * len(black), full, has_alpha="A" in self.mode)]


def read_photo(path: Path) -> Photo:
    try:
        with Image.open(path, formats=("JPEG", "PNG")) as image:
            return _decode(image, path)
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError(f"{path}: not a JPEG or PNG picture") from None
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        reason = getattr(error, "strerror", None) or f"damaged picture ({error})"
        raise InputError(f"{path}: {reason}") from error


def _too_large(path: Path) -> InputError:
    limits = f"{MAX_PIXELS // 10**6} megapixels or {MAX_SIDE} pixels a side"
    return InputError(f"{path}: larger than the limit of {limits}")


def _decode(image: Image.Image, path: Path) -> Photo:
    if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise _too_large(path)
    is_png = image.format == "PNG"
    if is_png and getattr(image, "is_animated", False):
        raise InputError(f"{path}: animated PNG is not supported")
    image.load()
    profile = image.info.get("icc_profile")
    options: dict[str, Any] = {"icc_profile": profile} if profile else {}
    png = path.read_bytes() if is_png else b""
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # Pillow cannot write the rarer subsamplings, which become none.
        subsampling = max(0, JpegImagePlugin.get_sampling(image))
        options |= {"qtables": image.quantization, "subsampling": subsampling}
        options["dpi"] = image.info.get("dpi", (0, 0))
    exif = image.getexif()
    orientation = _EXIF_ORIENTATIONS.get(exif.get(Base.Orientation, 1), UPRIGHT)
    pixels, mode = _deep_pixels(png) if is_png and png[_PNG_DEPTH_OFFSET] == 16 else _pixels(image)
    upright = np.atleast_3d(orientation.apply(pixels))
    kind = "PNG" if is_png else "JPEG"
    return Photo(upright, mode, kind, allowed_exif(exif), allowed_png_chunks(png), options)


def _pixels(image: Image.Image) -> tuple[Pixels, str]:
    mode = {"1": "L", "P": "RGB"}.get(image.mode, image.mode)
    if image.has_transparency_data and "A" not in mode:
        mode += "A"
    return np.array(image if mode == image.mode else image.convert(mode)), mode


def _deep_pixels(png: bytes) -> tuple[Pixels, str]:
    """Pillow would reduce 16-bit colour to 8 bits."""
    pixels = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED))
    if pixels.ndim == 2:
        return pixels, "L"
    return swap_red_and_blue(pixels), "RGBA"[: pixels.shape[2]]


def swap_red_and_blue(pixels: Pixels) -> Pixels:
    return pixels.take([2, 1, 0, 3][: pixels.shape[2]], axis=2)
