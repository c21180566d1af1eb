"""Writes an audit as JSON, CSV and a page, photo by photo as it runs."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from passerby.agent.progress import Progress, no_progress
from passerby.agent.write.atomic import atomic_file
from passerby.host.audit.inspector import LEVELS
from passerby.host.audit.results import AUDIT_FILE, AuditedPhoto
from passerby.host.audit.run import Audit
from passerby.host.pages.reports import write_csv, write_page

_FACE_COLUMNS = (
    "role",
    "anonymisation",
    "face_class",
    "region_type",
    "method",
    "person",
    "linkability",
)
_FINDING_KEYS = ("kind", "level", "title", "advice", "photos")
_FACES_HEADER = ("path", "page", "time_s", "uploader", "x", "y", "w", "h", *_FACE_COLUMNS, "parts")


def write_audit(audit: Audit, folder: Path, progress: Progress = no_progress) -> None:
    totals = audit.totals
    with atomic_file(folder / AUDIT_FILE) as file:
        file.write(b'{"version": 1, "photos": [')
        write_csv(
            folder / "faces.csv", _FACES_HEADER, _face_rows(_copied(audit.photos(progress), file))
        )
        tables = totals.counts.tables(has_people=audit.embedder is not None)
        findings, tests = totals.findings.worst_first(), totals.counts.tests(audit.groups)
        rest = {
            "findings": [{key: getattr(f, key) for key in _FINDING_KEYS} for f in findings],
            "tables": {name: asdict(table) for name, table in tables.items()},
            "tests": tests, "failed": totals.failed, "excluded": totals.excluded,
            "notes": totals.notes, "base": str(Path.cwd()),
        }  # fmt: skip
        file.write(f"\n], {json.dumps(rest, allow_nan=False).removeprefix('{')}\n".encode())
    cells = (
        (table.title, row[0], column, value)
        for table in tables.values()
        for row in table.rows
        for column, value in zip(table.header[1:], row[1:], strict=True)
    )
    write_csv(folder / "counts.csv", ("table", "row", "column", "count"), cells)
    counts = {
        role: [totals.counts.faces(level, role) for level in LEVELS]
        for role in ("friend", "bystander")
    }
    write_page(
        folder / "audit.html", "audit.html", totals=totals, tables=tables, tests=tests,
        findings=findings, counts=counts, uploaders=len(audit.uploaders),
    )  # fmt: skip


def _copied(photos: Iterator[AuditedPhoto], file: BinaryIO) -> Iterator[AuditedPhoto]:
    for number, photo in enumerate(photos):
        file.write(f"{',' if number else ''}\n{json.dumps(photo.model_dump())}".encode())
        yield photo


def _face_rows(photos: Iterator[AuditedPhoto]) -> Iterator[list[Any]]:
    for photo in photos:
        for face in photo.faces:
            place = photo.path, photo.page, photo.time_s, photo.uploader, *face.box
            yield [
                *place,
                *(getattr(face, column) for column in _FACE_COLUMNS),
                " ".join(face.parts),
            ]
