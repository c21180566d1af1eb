"""Who uploaded what: a subfolder for each uploader, with an optional profile picture."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ConfigDict

from passerby.agent.errors import InputError
from passerby.agent.jobs.plan import pictures_in
from passerby.host.evaluate.tables import Row, numbered_rows, read_lines

log = logging.getLogger(__name__)

_PROFILE_STEM = "profile"
_AFTER_SUFFIX = re.compile(r'(?:(?<=\.\w{3})|(?<=\.\w{4}))"?[,;\t].*')


@dataclass(eq=False)
class Uploader:
    name: str
    files: list[Path] = field(default_factory=list)
    profile: Path | None = None


class _GroupRow(Row):
    model_config = ConfigDict(extra="allow")

    uploader: str


def find_uploaders(inputs: Iterable[Path]) -> list[Uploader]:
    """Files that lie directly in a given folder, or are given by name, belong to their folder."""
    uploaders: dict[Path, Uploader] = {}
    seen: set[str] = set()
    for given in inputs:
        for path in pictures_in(given) if given.is_dir() else [given]:
            parts = path.relative_to(given).parts
            home = given / parts[0] if len(parts) > 1 else path.parent
            folder = Path(os.path.abspath(home))
            uploader = uploaders.setdefault(folder, Uploader(folder.name))
            if given.is_dir() and path.parent == home and path.stem.lower() == _PROFILE_STEM:
                uploader.profile = uploader.profile or path
            if os.path.realpath(path) not in seen:
                uploader.files.append(path)
                seen.add(os.path.realpath(path))
    if not uploaders:
        raise InputError("found no pictures to audit")
    namesakes = Counter(folder.name for folder in uploaders)
    for folder, uploader in uploaders.items():
        uploader.name = str(folder) if namesakes[folder.name] > 1 else folder.name
    return list(uploaders.values())


def remove_listed(uploaders: list[Uploader], listing: Path) -> int:
    """Each line is a photo's path, or the end of it. Returns the number of files removed."""
    # The path may be a table's first column.
    lines = {_key(re.sub(_AFTER_SUFFIX, "", line)): line for line in read_lines(listing)}
    unused, removed = lines.keys() - {""}, 0
    for uploader in uploaders:
        kept = []
        for path in uploader.files:
            parts = _key(os.path.abspath(path)).split("/")
            named = lines.keys() & {"/".join(parts[start:]) for start in range(len(parts))}
            unused -= named
            kept += [] if named else [path]
        removed += len(uploader.files) - len(kept)
        uploader.files = kept
    for key in sorted(unused):
        log.warning("%s: %a names no photo of this collection", listing, lines[key])
    return removed


def read_groups(path: Path, uploaders: list[Uploader]) -> dict[str, dict[str, str]]:
    """For each column other than `uploader`, each uploader's group."""
    names = {uploader.name.casefold(): uploader.name for uploader in uploaders}
    groups: dict[str, dict[str, str]] = {}
    for line, row in numbered_rows(path, read_lines(path), _GroupRow):
        if (name := names.get(row.uploader.casefold())) is None:
            raise InputError(f"{path}, line {line}: there is no uploader '{row.uploader}'")
        for column, group in (row.model_extra or {}).items():
            if (
                column
                and group
                and groups.setdefault(column, {}).setdefault(name, group.casefold())
                != group.casefold()
            ):
                raise InputError(f"{path}, line {line}: '{name}' already has another {column}")
    if not groups:
        raise InputError(f"{path}: expected a column of groups beside 'uploader'")
    return groups


def _key(line: str) -> str:
    """A spreadsheet adds quotes and separators, and Windows turns the slashes."""
    path = line.strip(' \t",;').replace("\\", "/").removeprefix("./").strip("/")
    return unicodedata.normalize("NFC", path).casefold()
