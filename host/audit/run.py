"""Audits a collection, holding only one stretch of one uploader's photos in memory."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from passerby.agent.arrays import Floats
from passerby.agent.consent.embedder import Embedder, find_embedder
from passerby.agent.consent.portraits import embed_portrait
from passerby.agent.errors import InputError
from passerby.agent.progress import Progress
from passerby.agent.risk.album import link_album
from passerby.agent.settings import Settings
from passerby.agent.threads import map_photos
from passerby.host.audit.collection import Uploader, find_uploaders, read_groups, remove_listed
from passerby.host.audit.counts import Counts
from passerby.host.audit.examine import Examined, Examiner
from passerby.host.audit.findings import Findings, kinds_in
from passerby.host.audit.people import People
from passerby.host.audit.results import AuditedPhoto

STRETCH_PHOTOS = 1000
"""Covered people are linked to clear ones within so many consecutive photos of one uploader."""


@dataclass(frozen=True)
class AuditOptions:
    excluded_photos: Path | None = None
    excluded_portraits: Path | None = None
    groups: Path | None = None
    scene_model: Path | None = None
    fetch_embedder: bool = False
    clear_thumbnails: bool = False


@dataclass
class Totals:
    counts: Counts = field(default_factory=Counts)
    findings: Findings = field(default_factory=Findings)
    failed: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    excluded: int = 0


class Audit:
    """`totals` is complete once `photos` has run to its end."""

    def __init__(self, inputs: list[Path], options: AuditOptions, settings: Settings) -> None:
        self.totals, self.uploaders = Totals(), find_uploaders(inputs)
        self.groups = read_groups(options.groups, self.uploaders) if options.groups else {}
        if options.excluded_photos is not None:
            self.totals.excluded = remove_listed(self.uploaders, options.excluded_photos)
        is_wanted = options.fetch_embedder or options.excluded_portraits or find_embedder(settings)
        self.embedder = Embedder.load(settings) if is_wanted else None
        if self.embedder is None:
            self.totals.notes.append(
                "Without a face embedder, uploaders count as friends or bystanders, and unique "
                "people are not counted. --fetch-embedder gets one."
            )
        self._examiner = Examiner(
            settings,
            self.embedder,
            options.excluded_portraits,
            options.scene_model,
            options.clear_thumbnails,
        )

    def photos(self, progress: Progress) -> Iterator[AuditedPhoto]:
        embedder = self.embedder
        for uploader, pairs in itertools.groupby(self._examined(progress), lambda pair: pair[0]):
            people = People(embedder, self._profile(uploader, embedder)) if embedder else None
            examined = (one for _, one in pairs)
            while stretch := list(itertools.islice(examined, STRETCH_PHOTOS)):
                yield from self._concluded(stretch, people, str(uploader.profile))

    def _examined(self, progress: Progress) -> Iterator[tuple[Uploader, Examined]]:
        files = [(uploader, path) for uploader in self.uploaders for path in uploader.files]

        def attempt(file: tuple[Uploader, Path]) -> list[Examined | None] | InputError:
            try:
                return list(self._examiner.examine(file[1], file[0].name))
            except InputError as error:
                return error

        for done, ((uploader, path), found) in enumerate(
            zip(files, map_photos(attempt, files), strict=True)
        ):
            if isinstance(found, InputError):
                self.totals.failed.append({"path": str(path), "error": str(found)})
            else:
                self.totals.excluded += found.count(None)
                yield from ((uploader, one) for one in found if one is not None)
            progress(done + 1, len(files))

    def _concluded(
        self, stretch: list[Examined], people: People | None, profile: str
    ) -> Iterator[AuditedPhoto]:
        """The profile picture can raise warnings, but is none of the photos that are counted."""
        for link in link_album([examined.people for examined in stretch]):
            face = stretch[link.covered.photo].photo.faces[link.covered.face]
            face.linkability = link.linkability
            if link.level != "low":
                face.linked_to = [stretch[other.photo].photo.label for other in link.uncovered]
        if people is not None:
            for examined in stretch:
                people.identify(examined)
        for examined in stretch:
            photo = examined.photo
            photo.findings += kinds_in(photo, people.photos_with if people else Counter())
            self.totals.findings.add(photo, examined.thumbnail)
            if photo.path != profile:
                self.totals.counts.add(photo)
                yield photo

    def _profile(self, uploader: Uploader, embedder: Embedder) -> Floats | None:
        """Many profile pictures show no face, which is no fault."""
        try:
            return (
                embed_portrait(uploader.profile, self._examiner.detector, embedder)
                if uploader.profile
                else None
            )
        except InputError as error:
            self.totals.notes.append(f"Profile picture not used: {error}")
            return None
