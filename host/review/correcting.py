"""Checking a batch: each change is recorded, and the output is rendered again from its original."""

import functools
import threading
from pathlib import Path
from typing import Any

import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.errors import InputError, OutputError, UsageError
from passerby.agent.faces import CERTAIN_FACE
from passerby.agent.jobs.plan import Task
from passerby.agent.jobs.recorded import Job, RecordedRedactor
from passerby.agent.pipeline import Pipeline
from passerby.agent.records.corrections import (
    ADDED,
    Correction,
    Corrections,
    PictureCorrections,
    corrected,
    is_approved,
    matched,
)
from passerby.agent.records.pictures import StoredPicture
from passerby.agent.records.store import Look, Record, Records
from passerby.agent.roles.decisions import RULES
from passerby.agent.settings import Settings
from passerby.host.review.desk import Edit, Entry, Sheet, ShownFace, View, on_screen, thumbnail

_UNSURE = 0.4
# A photo without any face may hold one that was missed.
_DOUBT_WITHOUT_FACES = 0.5


class Correcting:
    def __init__(self, output: Path) -> None:
        self._records, self._lock = Records(output), threading.Lock()
        self._pages: list[tuple[str, int]] = []
        self._entries: list[Entry] = []
        self._moving, ranked = 0, []
        for record in self._records.results():
            if (output / record.name).is_file():
                self._moving += not record.pictures
                corrections = self._records.corrections(record.name)
                for page, picture in enumerate(record.pictures):
                    entry = _entry(record, page, corrections)
                    ranked.append((entry.is_done, -_doubt(picture), record.name, page, entry))
        if not ranked:
            raise UsageError(
                f"{output}: holds no photos that 'passerby redact' saved, and no audit"
            )
        for *_, name, page, entry in sorted(ranked, key=lambda row: row[:4]):
            self._pages.append((name, page))
            self._entries.append(entry)

    def __len__(self) -> int:
        return len(self._pages)

    def overview(self) -> dict[str, Any]:
        status = f"Videos and animations, not shown: {self._moving}" if self._moving else ""
        return {
            "title": self._records.output.absolute().name,
            "entries": self._entries,
            "status": status,
        }

    def sheet(self, number: int) -> Sheet:
        record, page = self._record(number)
        picture, corrections = record.pictures[page], self._records.corrections(record.name)
        final, doubts = corrected(picture, corrections.pages.get(page)), _doubts(picture)
        faces = [
            ShownFace(
                box,
                "subject" if final.is_subject[face] else "bystander",
                final.reasons[face],
                is_unsure=bool(face < len(doubts) and doubts[face] > _UNSURE),
                is_added=final.reasons[face] == ADDED,
            )
            for face, box in enumerate(final.faces.boxes_xyxy.tolist())
        ]
        return Sheet(_entry(record, page, corrections), picture.size_wh, faces)

    def picture(self, number: int, view: View) -> Pixels:
        """The result is read back from the saved file, so the page shows what will be delivered."""
        name, page = self._pages[number]
        if view == "original":
            record, _ = self._record(number)
            return on_screen(Path(record.source), page, record.look.raw_format)
        return (thumbnail if view == "thumbnail" else on_screen)(self._records.output / name, page)

    def edit(self, number: int, edit: Edit) -> Sheet:
        with self._lock:
            record, page = self._record(number)
            before = self._records.corrections(record.name)
            pages = {n: known for n, known in before.pages.items() if n != page}
            if edit.action != "reset":
                pages[page] = _edited(record.pictures[page], before.pages.get(page), edit)
            self._records.save(record.name, after := Corrections(pages=pages))
            if record.corrections != after.digest():
                try:
                    self._render(record)
                except OutputError:
                    # The page must never show a correction that the file lacks.
                    self._records.save(record.name, before)
                    raise
            sheet = self.sheet(number)
            self._entries[number] = sheet.entry
            return sheet

    def labelled(self) -> list[tuple[Path, list[ShownFace]]]:
        """The original and the faces of each photo that is done, without doubtful detections."""
        found = []
        for number, entry in enumerate(self._entries):
            if entry.is_done and not self._pages[number][1]:
                record, page = self._record(number)
                scores = [face.score for face in record.pictures[page].faces]
                faces = [
                    f
                    for n, f in enumerate(self.sheet(number).faces)
                    if f.is_added or scores[n] >= CERTAIN_FACE
                ]
                found.append((Path(record.source), faces))
        return found

    def _render(self, record: Record) -> None:
        task = Task(Path(record.source), self._records.output / record.name)
        redactor = RecordedRedactor(_pipeline(record.look), self._records, record.recipe)
        if error := redactor.attempt(Job(task, record.pictures)).error:
            raise OutputError(error)

    def _record(self, number: int) -> tuple[Record, int]:
        """Read afresh, as a batch may have run since the page was opened."""
        name, page = self._pages[number]
        record = self._records.result(name)
        if record is None or page >= len(record.pictures):
            raise InputError(f"{name}: its record is gone; run redact again")
        return record, page


@functools.cache
def _pipeline(look: Look) -> Pipeline:
    return Pipeline(Settings(cover="all", **look.model_dump()))


def _edited(
    picture: StoredPicture, before: PictureCorrections | None, edit: Edit
) -> PictureCorrections:
    changes, final = before.that_hold_for(picture) if before else [], corrected(picture, before)
    if edit.action == "add":
        changes.append(
            Correction(box_xyxy=edit.new_box(picture.size_wh, len(changes)), change="add")
        )
    elif edit.action == "flip" and edit.chosen_face(len(final.faces)) < len(picture.faces):
        changes = _flipped(picture, changes, edit.face, bool(final.is_subject[edit.face]))
    elif edit.action == "flip":
        added = tuple(final.faces.boxes_xyxy[edit.face])
        changes = [
            change for change in changes if not np.allclose(change.box_xyxy, added, atol=0.01)
        ]
    edited = PictureCorrections(
        size_wh=picture.size_wh, digest=picture.digest, layout=picture.layout, faces=changes
    )
    final = corrected(picture, edited)
    clear = final.faces.boxes_xyxy[final.is_subject].tolist()
    return edited.model_copy(update={"subjects": [tuple(box) for box in clear]})


def _flipped(
    picture: StoredPicture, changes: list[Correction], face: int, is_subject: bool
) -> list[Correction]:
    """Flipping back leaves no correction behind."""
    flips, first = [change for change in changes if change.change != "add"], picture.faces[face]
    undone = [
        flips[n] for n, other in matched(flips, picture.decisions().faces).items() if other == face
    ]
    new = Correction(
        box_xyxy=first.box_xyxy, change="cover" if is_subject else "keep", overruled=first.reason
    )
    return [change for change in changes if change not in undone] + [new] * (
        is_subject == first.is_subject
    )


def _entry(record: Record, page: int, corrections: Corrections) -> Entry:
    picture, own = record.pictures[page], corrections.pages.get(page)
    unsure = int((_doubts(picture) > _UNSURE).sum())
    return Entry(
        record.name + (f", page {page + 1}" if len(record.pictures) > 1 else ""),
        is_done=is_approved(picture, own),
        is_changed=bool(own and own.faces),
        remark=f"{unsure} unsure" if unsure else "" if picture.faces else "no face",
    )


def _doubts(picture: StoredPicture) -> Floats:
    """From 0 to 1 for each face. A face left clear counts for more, as that mistake is a leak."""
    decisions = picture.decisions()
    chances, scores = (
        np.array([f.subject_probability for f in picture.faces]),
        decisions.faces.scores,
    )
    of_role = 2 * np.minimum(chances, 1 - chances) * np.where(decisions.is_subject, 1.5, 1)
    of_role *= [reason not in RULES for reason in decisions.reasons]
    # A doubtful detection matters as far as its cover catches the eye.
    is_striking = (20 * boxes.sizes(decisions.faces.boxes_xyxy) / max(picture.size_wh)).clip(max=1)
    return np.asarray(np.maximum(of_role, (1 - scores) * is_striking).clip(max=1))


def _doubt(picture: StoredPicture) -> float:
    doubts = np.sort(_doubts(picture))[::-1]
    return float(doubts[0] + 0.1 * doubts[1:4].sum()) if len(doubts) else _DOUBT_WITHOUT_FACES
