"""Opens a photo in any format. Its content decides, except for RAW, which often looks like TIFF."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Literal

from PIL import UnidentifiedImageError

from passerby.agent.errors import InputError
from passerby.agent.source.formats.common import open_common
from passerby.agent.source.photo import Photo, Still, UnsupportedError

RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos",
    ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw",
})  # fmt: skip
PHOTO_SUFFIXES = RAW_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".webp", ".avif", ".heic",
    ".heif", ".hif", ".tif", ".tiff",
}  # fmt: skip
MAX_FILE_BYTES = 4 << 30
RawFormat = Literal["jpeg", "tiff"]

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@contextmanager
def open_still(path: Path, raw_format: RawFormat = "jpeg") -> Iterator[Still]:
    with ExitStack() as stack:
        with _naming(path):
            if path.stat().st_size > MAX_FILE_BYTES:
                raise UnsupportedError(f"larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
            still = _open(stack.enter_context(path.open("rb")), path.suffix.lower(), raw_format)

        def pictures() -> Iterator[Photo]:
            with _naming(path):
                yield from still.pictures

        yield replace(still, pictures=pictures())


def read_photo(path: Path) -> Photo:
    """The first picture of the file."""
    with open_still(path) as still:
        return next(still.pictures)


def _open(file: BinaryIO, suffix: str, raw_format: RawFormat) -> Still:
    # The libraries of the rarer formats take a tenth of a second to import.
    start, _ = file.read(64), file.seek(0)
    if suffix in RAW_SUFFIXES:
        from passerby.agent.source.formats.raw import open_raw

        return open_raw(file, "JPEG" if raw_format == "jpeg" else "TIFF")
    if start.startswith(_TIFF_STARTS):
        from passerby.agent.source.formats.tiff import open_tiff

        return open_tiff(file)
    if start[4:8] == b"ftyp" and b"avif" not in start and b"avis" not in start:
        from passerby.agent.source.formats.heif import open_heif

        return open_heif(file)
    return open_common(file)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        raise InputError(f"{path}: {error}") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path}: not a JPEG, PNG, TIFF, WebP, AVIF, HEIC or GIF picture"
        ) from None
    except Exception as error:  # On a damaged file, decoders raise nearly every kind.
        reason = getattr(error, "strerror", None) or f"damaged picture ({str(error).strip()})"
        raise InputError(f"{path}: {reason}") from error
