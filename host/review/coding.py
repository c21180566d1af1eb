"""Coding an audit's regions by eye. Coders see neither the models' verdicts nor each other's."""

import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from passerby.agent.arrays import Pixels
from passerby.agent.errors import UsageError
from passerby.agent.records.store import RECORDS_FOLDER, read_stored, write_stored
from passerby.agent.write.atomic import private_folder, short_name, writing
from passerby.host.audit.results import AuditedPhoto, read_audit
from passerby.host.pages.reports import write_csv
from passerby.host.review.codebook import (
    SCHEME,
    CodedPhoto,
    CodedRegion,
    Codes,
    agreement,
    pairs_of,
)
from passerby.host.review.desk import Edit, Entry, Sheet, ShownFace, View, on_screen, thumbnail


class Coding:
    def __init__(self, folder: Path, coder: str) -> None:
        audit, self._lock = read_audit(folder), threading.Lock()
        self._folder, self._coder, self._base = folder, coder.strip().casefold(), Path(audit.base)
        stills = [photo for photo in audit.photos if photo.time_s is None]
        self._photos = sorted(stills, key=lambda photo: not _manipulated(photo))
        if not self._photos:
            raise UsageError(f"{folder}: the audit holds no photos")
        stored = (
            read_stored(p, CodedPhoto) for p in (folder / RECORDS_FOLDER).glob("codes/*.json")
        )
        self._coded = {(photo.coder, photo.photo): photo for photo in stored if photo}

    def __len__(self) -> int:
        return len(self._photos)

    def overview(self) -> dict[str, Any]:
        entries = [self._entry(photo) for photo in self._photos]
        return {
            "title": f"Coding as {self._coder}",
            "entries": entries,
            "scheme": SCHEME,
            "status": self.status(),
        }

    def status(self) -> str:
        if (found := agreement(self._coded.values())) is None:
            return "Kappa needs a second coder."
        known = {
            key: row["kappa"] for key, row in found["questions"].items() if row["kappa"] is not None
        }
        figures = ", ".join(f"{key} {value:.2f}" for key, value in known.items())
        return f"{found['statistic']} kappa: {figures or 'too few shared regions yet'}"

    def sheet(self, number: int) -> Sheet:
        photo = self._photos[number]
        faces = [
            ShownFace(
                region.box_xyxy,
                "missed" if region.is_added else "region",
                ", ".join(filter(None, _cells(region.codes))) or "not coded",
                is_added=region.is_added,
                codes=region.codes.model_dump(),
            )
            for region in self._regions(photo)
        ]
        return Sheet(self._entry(photo), photo.size_wh, faces)

    def picture(self, number: int, view: View) -> Pixels:
        photo = self._photos[number]
        return (thumbnail if view == "thumbnail" else on_screen)(
            self._base / photo.path, photo.page
        )

    def edit(self, number: int, edit: Edit) -> Sheet:
        photo = self._photos[number]
        key = self._coder, self._name(photo)
        path = self._folder / RECORDS_FOLDER / "codes" / f"{short_name(repr(key))}.json"
        with self._lock:
            if edit.action == "reset":
                with writing(path):
                    path.unlink(missing_ok=True)
                self._coded.pop(key, None)
            else:
                private_folder(self._folder / RECORDS_FOLDER)
                regions = _edited(self._regions(photo), edit, photo.size_wh)
                write_stored(path, coded := CodedPhoto(coder=key[0], photo=key[1], regions=regions))
                self._coded[key] = coded
            return replace(self.sheet(number), status=self.status())

    def export(self, table: Path) -> dict[str, Any] | None:
        """Writes every coder's codes, and returns their agreement."""
        rows = (
            (
                photo.photo,
                photo.coder,
                x0,
                y0,
                round(x1 - x0, 2),
                round(y1 - y0, 2),
                region.is_added,
                *_cells(region.codes),
            )
            for _, photo in sorted(self._coded.items())
            for region in photo.regions
            for x0, y0, x1, y1 in [region.box_xyxy]
        )
        write_csv(
            table, ("photo", "coder", "x", "y", "w", "h", "missed", *Codes.model_fields), rows
        )
        return agreement(self._coded.values())

    def _regions(self, photo: AuditedPhoto) -> list[CodedRegion]:
        """The coder's own, and any that the audit has found since."""
        faces = sorted(photo.faces, key=lambda face: face.region_type == 1)
        found = [
            CodedRegion(box_xyxy=(x, y, x + w, y + h))
            for x, y, w, h in [*(f.box for f in faces), *photo.other_regions]
        ]
        own = coded.regions if (coded := self._coded.get((self._coder, self._name(photo)))) else []
        known = pairs_of(found, own)
        return own + [region for number, region in enumerate(found) if number not in known]

    def _entry(self, photo: AuditedPhoto) -> Entry:
        count = _manipulated(photo)
        return Entry(
            photo.label,
            (self._coder, self._name(photo)) in self._coded,
            False,
            f"{count} to code" if count else "",
        )

    def _name(self, photo: AuditedPhoto) -> str:
        """The same from whichever folder the audit was run."""
        return os.path.normpath(self._base / photo.label)


def _edited(regions: list[CodedRegion], edit: Edit, size_wh: tuple[int, int]) -> list[CodedRegion]:
    if edit.action == "add":
        box_xyxy = edit.new_box(size_wh, len(regions))
        regions.append(CodedRegion(box_xyxy=box_xyxy, codes=Codes(face="face"), is_added=True))
    elif edit.action == "code":
        region = regions[edit.chosen_face(len(regions))]
        regions[edit.face] = region.model_copy(update={"codes": Codes.model_validate(edit.codes)})
    elif edit.action == "flip" and regions[edit.chosen_face(len(regions))].is_added:
        del regions[edit.face]
    return regions


def _manipulated(photo: AuditedPhoto) -> int:
    return len(photo.other_regions) + sum(face.region_type != 1 for face in photo.faces)


def _cells(codes: Codes) -> list[str]:
    return [" + ".join(a) if isinstance(a, tuple) else a or "" for a in codes.model_dump().values()]
