"""The hidden folder in which a batch notes what it did, and review what a person changed."""

import json
import os
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel

from passerby.agent.errors import InputError
from passerby.agent.records.corrections import Corrections, PictureCorrections
from passerby.agent.records.pictures import Stored, StoredPicture
from passerby.agent.settings import Style, Zones
from passerby.agent.source.stills import RawFormat
from passerby.agent.write.atomic import atomic_file, private_folder, short_name

RECORDS_FOLDER = ".passerby"
Model = TypeVar("Model", bound=BaseModel)
Stamp = tuple[int, int, int]
"""A file's size, modification time and change time. No program can put the last one back."""


class Look(Stored):
    """The settings that turn decisions into pixels."""

    style: Style
    covered_zones: Zones
    raw_format: RawFormat


class Record(Stored):
    """One finished output. `pictures` is before corrections, and empty for anything that moves.

    `recipe` is a digest of everything else that the output depends on.
    """

    version: Literal[1] = 1
    name: str
    source: str
    source_stamp: Stamp
    output_stamp: Stamp
    recipe: str
    corrections: str
    look: Look
    counts: tuple[int, int, int]
    pictures: list[StoredPicture]


class Records:
    """Results and corrections are separate files, so that a batch can never undo a review."""

    def __init__(self, output: Path) -> None:
        self.output, self.folder = output, output / RECORDS_FOLDER

    def name_of(self, target: Path) -> str:
        return target.relative_to(self.output).as_posix()

    def result(self, name: str) -> Record | None:
        """None also for a damaged one, as the work can simply be done again."""
        with suppress(InputError):
            return read_stored(self._path("results", name), Record)
        return None

    def results(self, skipped: Set[Path] = frozenset()) -> Iterator[Record]:
        for path in sorted(set((self.folder / "results").glob("*.json")) - skipped):
            with suppress(InputError):
                yield from filter(None, [read_stored(path, Record)])

    def outdated(self, recipe: str, planned: list[Path]) -> list[Path]:
        """The outputs beside those planned that were made in another way."""
        own = {self._path("results", self.name_of(target)) for target in planned}
        others = (r for r in self.results(skipped=own) if r.recipe != recipe)
        return sorted(path for record in others if (path := self.output / record.name).exists())

    def corrections(self, name: str) -> Corrections:
        return read_stored(self.corrections_path(name), Corrections) or Corrections(pages={})

    @cached_property
    def corrections_by_digest(self) -> dict[str, PictureCorrections]:
        """The latest for each picture, by which they follow a file that was renamed."""
        found: dict[str, PictureCorrections] = {}
        for path in sorted((self.folder / "corrections").glob("*.json"), key=os.path.getmtime):
            with suppress(InputError):
                stored = read_stored(path, Corrections)
                found |= {page.digest: page for page in stored.pages.values()} if stored else {}
        return found

    def corrections_path(self, name: str) -> Path:
        return self._path("corrections", name)

    def save(self, name: str, content: Record | Corrections) -> None:
        private_folder(self.folder)
        kind = "results" if isinstance(content, Record) else "corrections"
        write_stored(self._path(kind, name), content)

    def _path(self, kind: str, name: str) -> Path:
        return self.folder / kind / f"{short_name(name)}.json"


def stamp_of(path: Path) -> Stamp:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def read_stored(path: Path, kind: type[Model]) -> Model | None:
    try:
        return kind.model_validate(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: damaged, or written by a later release") from error


def write_stored(path: Path, content: BaseModel) -> None:
    # Unlike pydantic's, this encoder can carry a file name that is not valid text.
    with atomic_file(path) as file:
        file.write(json.dumps(content.model_dump()).encode())
