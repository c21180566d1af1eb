"""Saves redacted pictures in their original's format."""

from collections.abc import Iterable
from pathlib import Path

from passerby.agent.cover.redacted import Redacted
from passerby.agent.source.frame import Frame
from passerby.agent.source.photo import Photo, StillFormat, swap_red_and_blue
from passerby.agent.write.atomic import atomic_file
from passerby.agent.write.formats.common import write_common
from passerby.agent.write.formats.jpeg import write_jpeg

_SNAPSHOT_QUALITY = 88


def write_photos(pictures: Iterable[Redacted[Photo]], kind: StillFormat, path: Path) -> None:
    photos = (redacted.picture for redacted in pictures)
    with atomic_file(path) as file:
        if kind == "JPEG":
            [redacted] = pictures
            write_jpeg(redacted.picture, file, is_painted=redacted.is_painted)
        elif kind == "TIFF":
            from passerby.agent.write.formats.tiff import write_tiff

            write_tiff(photos, file)
        elif kind == "HEIF":
            from passerby.agent.write.formats.heif import write_heif

            write_heif(photos, file)
        else:
            write_common(list(photos), kind, file)


def write_snapshot(redacted: Redacted[Frame], path: Path) -> None:
    pixels = swap_red_and_blue(redacted.picture.upright_bgr())
    with atomic_file(path) as file:
        write_jpeg(
            Photo(pixels, "RGB", encoding={"quality": _SNAPSHOT_QUALITY}), file, is_painted=True
        )
