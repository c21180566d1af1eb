"""Writes reports: a self-contained page, JSON, and tables for spreadsheets."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from passerby.agent.write.atomic import atomic_file

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader("passerby.host.pages"), autoescape=True, undefined=StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    environment.filters["percent"] = lambda share: "" if share is None else f"{share:.1%}"
    with atomic_file(path) as file:
        for part in environment.get_template(template).generate(**values):
            file.write(part.encode(errors="replace"))


def write_json(path: Path, content: object) -> None:
    with atomic_file(path) as file:
        file.write(json.dumps(content, default=str, allow_nan=False, indent=1).encode())


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula is marked as text."""
    with atomic_file(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
        table = csv.writer(text)
        table.writerow(header)
        for row in rows:
            table.writerow(
                f"'{c}" if isinstance(c, str) and c.lstrip().startswith(_FORMULA_STARTS) else c
                for c in row
            )
        text.detach()
