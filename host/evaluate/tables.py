"""Reads label tables as people and spreadsheets save them."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from passerby.agent.errors import InputError

_SEPARATORS = ",;\t|"
# Three digits after the comma could be thousands, unless a zero stands before it.
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(?!\d{3}$)\d+)([eE][-+]?\d+)?")
MAX_TABLE_BYTES = 2**28


class Row(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, str_min_length=1)


class PhotoRow(Row):
    """A row that describes one face of a named photo."""

    photo: str


AnyRow = TypeVar("AnyRow", bound=Row)
AnyPhotoRow = TypeVar("AnyPhotoRow", bound=PhotoRow)


def read_by_photo(path: Path, row_type: type[AnyPhotoRow]) -> dict[str, list[AnyPhotoRow]]:
    photos = defaultdict(list)
    for _, row in numbered_rows(path, read_lines(path), row_type):
        photos[row.photo].append(row)
    if not photos:
        raise InputError(f"{path}: the table has no rows")
    return dict(photos)


def read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TABLE_BYTES >> 20} MiB")
        return path.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error


def numbered_rows(
    path: Path, lines: list[str], row_type: type[AnyRow], first_line: int = 1
) -> Iterator[tuple[int, AnyRow]]:
    """Each row of the table in `lines`, with the number of its line in `path`."""
    header_line, separator, names = _find_header(path, lines, row_type)
    offset = header_line + first_line - 1
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(names) :]):
                raise csv.Error("more cells than the header has columns")
            if separator != ",":
                cells = [
                    cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell
                    for cell in cells
                ]
            if any(cells):
                yield (
                    offset + reader.line_num,
                    row_type.model_validate(dict(zip(names, cells, strict=False))),
                )
    except (csv.Error, ValidationError) as error:
        raise InputError(f"{path}, line {offset + reader.line_num}: {_why(error)}") from None


def _why(error: csv.Error | ValidationError) -> str:
    if isinstance(error, csv.Error):
        return str(error)
    first = error.errors()[0]
    found = "" if first["type"] == "missing" else f" (found {first['input']!r})"
    return f"{first['loc'][0]}: {first['msg']}{found}"


def _find_header(path: Path, lines: list[str], row_type: type[Row]) -> tuple[int, str, list[str]]:
    """The header is the first line that names every required column; titles may precede it."""
    required = [name for name, field in row_type.model_fields.items() if field.is_required()]
    missing = required
    for number, line in enumerate(lines[:50], start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:4096]], delimiter=separator, skipinitialspace=True))
            names = [cell.strip().lower() for cell in cells]
            missing = min(missing, [name for name in required if name not in names], key=len)
            if missing:
                continue
            if twice := [name for name in row_type.model_fields if names.count(name) > 1]:
                raise InputError(f"{path}: the column '{twice[0]}' stands twice in the header")
            return number, separator, names
    raise InputError(f"{path}: the header lacks the columns {', '.join(missing)}")
