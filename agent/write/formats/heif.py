"""Writes HEIC at the original's depth and subsampling."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pillow_heif

from passerby.agent.source.photo import Photo
from passerby.agent.write.formats.common import signed_exif

# About a phone's own file size. Its tiles also bound the encoder's memory.
_QUALITY, _TILE_PX = 60, 512


def write_heif(photos: Iterable[Photo], file: BinaryIO) -> None:
    heif, chromas = pillow_heif.HeifFile(), []  # type: ignore[no-untyped-call]
    for photo in photos:
        metadata, mode = photo.metadata, photo.mode
        if photo.pixels.dtype == np.uint16:
            mode = f"{'I' if mode == 'L' else mode};16"
        image = heif.add_frombytes(mode, photo.size_wh, photo.pixels.tobytes())
        kept = {"xmp": metadata.xmp, "icc_profile": metadata.icc_profile}
        image.info |= photo.encoding | {"exif": signed_exif(metadata).tobytes()}
        image.info |= {key: block for key, block in kept.items() if block}
        chromas.append(photo.encoding.get("chroma"))
    options = {"preset": "ultrafast", "x265:pools": "none"}
    heif.save(file, quality=_QUALITY, chroma=chromas[0], tile_size=_TILE_PX, enc_params=options)
