"""Turns reviewed photos into a table that `passerby train roles --photos` reads."""

import os
from pathlib import Path

from passerby.agent.errors import UsageError
from passerby.host.pages.reports import write_csv
from passerby.host.review.correcting import Correcting

_HEADER = ("photo", "x", "y", "w", "h", "role")


def export_labels(desk: Correcting, table: Path) -> tuple[Path, int]:
    """Returns the folder that the names in the table start from, and the number of photos."""
    labelled = [(path, faces) for path, faces in desk.labelled() if faces]
    if not labelled:
        raise UsageError("no photo with a face has been reviewed yet")
    if table.suffix.lower() != ".csv":
        raise UsageError(f"{table}: the labels' file must end in .csv")
    folder = Path(os.path.commonpath([path.parent for path, _ in labelled]))
    # With ./ in front, no name looks like a formula, and each is still a path.
    rows = (
        (
            f"./{path.relative_to(folder).as_posix()}",
            *(round(v, 1) for v in (x0, y0, x1 - x0, y1 - y0)),
            face.role,
        )
        for path, faces in labelled
        for face in faces
        for x0, y0, x1, y1 in [face.box_xyxy]
    )
    write_csv(table, _HEADER, rows)
    return folder, len(labelled)
