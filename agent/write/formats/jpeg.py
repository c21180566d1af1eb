"""Writes a JPEG as its compressed picture, after metadata that is built anew."""

import io
from typing import BinaryIO

from PIL.ExifTags import Base

from passerby.agent.source.formats.jpeg import START, picture_data, segment
from passerby.agent.source.photo import Photo
from passerby.agent.write.formats.common import as_image, signed_exif

_EXIF_OR_XMP, _ICC, _PHOTOSHOP = 0xE1, 0xE2, 0xED
_MAX_BODY_BYTES = 65_533
_XMP_NAME, _ICC_NAME = b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
_IPTC_RESOURCE = b"Photoshop 3.0\x008BIM\x04\x04\0\0"


def write_jpeg(photo: Photo, file: BinaryIO, *, is_painted: bool) -> None:
    """An unpainted picture keeps its data as it is, and so the tag that turns it upright."""
    metadata, options = photo.metadata, dict(photo.encoding)
    compressed, exif = options.pop("compressed", None), signed_exif(metadata)
    if is_painted or compressed is None:
        if metadata.orientation.swap_axes and "qtables" in options:
            options["qtables"] = [_transposed(table) for table in options["qtables"].values()]
        as_image(photo).save(encoded := io.BytesIO(), "JPEG", **options)
        compressed = picture_data(encoded.getvalue())
    elif metadata.orientation_tag != 1:
        exif[Base.Orientation] = metadata.orientation_tag
    bodies = [(_EXIF_OR_XMP, exif.tobytes())]
    if metadata.xmp:
        bodies.append((_EXIF_OR_XMP, _XMP_NAME + metadata.xmp))
    if iptc := metadata.iptc:
        bodies.append(
            (_PHOTOSHOP, _IPTC_RESOURCE + len(iptc).to_bytes(4) + iptc + bytes(len(iptc) % 2))
        )
    bodies += [(_ICC, part) for part in _profile_parts(metadata.icc_profile)]
    if max(len(body) for _, body in bodies) > _MAX_BODY_BYTES:
        raise ValueError("its captions and credits are too long for a JPEG")
    colours, picture = compressed
    file.writelines([START, colours, *(segment(kind, body) for kind, body in bodies), picture])


def _transposed(table: list[int]) -> list[int]:
    """A turned picture's frequencies swap axes, and their steps must follow to lose no more."""
    return [table[8 * column + row] for row in range(8) for column in range(8)]


def _profile_parts(profile: bytes) -> list[bytes]:
    room = _MAX_BODY_BYTES - len(_ICC_NAME) - 2
    starts = range(0, len(profile), room)
    return [
        _ICC_NAME + bytes([number, len(starts)]) + profile[start : start + room]
        for number, start in enumerate(starts, start=1)
    ]
