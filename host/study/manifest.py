"""The heads of a study, from a manifest or from PIPA's own files."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, PositiveFloat

from passerby.agent.arrays import Flags, Floats, Indices
from passerby.agent.errors import InputError
from passerby.host.evaluate.tables import Row, numbered_rows, read_lines

log = logging.getLogger(__name__)

MAX_HEADS, MAX_QUERIES_IN_ALBUM = 50_000, 3_000
_PIPA_SPLITS = {"0": "tagged", "1": "query"}
_PIPA_COLUMNS = 9


class Head(Row):
    """A `train` head is of someone outside the study, and only serves to pretrain the matcher."""

    path: str
    x: float
    y: float
    w: PositiveFloat
    h: PositiveFloat
    identity: str
    album: str
    split: Annotated[Literal["tagged", "query", "train"], BeforeValidator(str.lower)]


@dataclass(frozen=True)
class Heads:
    """Parallel arrays. `origins` names each head's file and line; identities count from 0."""

    paths: list[Path]
    origins: list[str]
    boxes_xyxy: Floats
    identities: Indices
    albums: Indices
    is_tagged: Flags
    is_query: Flags
    is_train: Flags

    def check_photos(self) -> None:
        for path, origin in zip(self.paths, self.origins, strict=True):
            if not os.path.isfile(path):
                raise InputError(f"{origin}: there is no photo {path}")

    def query_albums(self) -> list[Indices]:
        """For each album, the positions of its heads among the queries."""
        albums = self.albums[self.is_query]
        order = np.argsort(albums, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(albums[order])) + 1)

    def with_tags(self, rate: float, rng: Generator) -> Self:
        """Keeps one tag for each identity, and more at random up to `rate` on average."""
        tagged = rng.permutation(np.flatnonzero(self.is_tagged))
        _, first = np.unique(self.identities[tagged], return_index=True)
        kept = np.concatenate([tagged[first], np.delete(tagged, first)])[: round(rate * len(first))]
        return replace(self, is_tagged=np.isin(np.arange(len(self.paths)), kept))

    def across_albums(self, rng: Generator) -> Self:
        """Splits anew, so that nobody is tagged and queried in one album."""
        is_tagged, is_query = np.zeros((2, len(self.paths)), bool)
        for identity in np.unique(self.identities[~self.is_train]):
            own = np.flatnonzero((self.identities == identity) & ~self.is_train)
            albums = rng.permutation(np.unique(self.albums[own]))
            if len(albums) > 1:
                is_tagged[own] = np.isin(self.albums[own], albums[::2])
                is_query[own] = ~is_tagged[own]
        return replace(self, is_tagged=is_tagged, is_query=is_query)


@dataclass(frozen=True)
class Problem:
    """The paper's table 4, and its naive baseline: always naming the most frequent identity."""

    classes: int
    tagged: int
    nodes: int
    all_edges: int
    edges: int
    albums: int
    chance: float

    @classmethod
    def of(cls, heads: Heads) -> Self:
        queries, albums = heads.identities[heads.is_query], heads.query_albums()
        count = len(queries)
        return cls(
            len(np.unique(queries)), int(heads.is_tagged.sum()), count, count * (count - 1) // 2,
            sum(len(album) * (len(album) - 1) // 2 for album in albums), len(albums),
            float(np.bincount(queries).max() / count),
        )  # fmt: skip


def read_heads(path: Path, images: Path | None = None, pretraining: Path | None = None) -> Heads:
    """Photos are looked for in `images`, or else beside the file that names them."""
    rows = _rows(path)
    folders = [images or path.parent] * len(rows)
    if pretraining is not None:
        others = {"split": "train"}
        rows += [(origin, head.model_copy(update=others)) for origin, head in _rows(pretraining)]
        folders += [images or pretraining.parent] * (len(rows) - len(folders))
    if len(rows) > MAX_HEADS:
        raise InputError(f"{path}: more than the limit of {MAX_HEADS} heads")
    listed = [head for _, head in rows]
    splits = np.array([head.split for head in listed])
    heads = Heads(
        [
            folder / head.path.replace("\\", "/")
            for folder, head in zip(folders, listed, strict=True)
        ],
        [origin for origin, _ in rows],
        np.array([[h.x, h.y, h.x + h.w, h.y + h.h] for h in listed], np.float32),
        _numbered([head.identity for head in listed]),
        _numbered([head.album for head in listed]),
        *(splits == split for split in ("tagged", "query", "train")),
    )
    if len(np.unique(heads.identities[heads.is_tagged])) < 2 or not heads.is_query.any():
        raise InputError(f"{path}: a study needs tagged heads of two people or more, and a query")
    if max(map(len, heads.query_albums())) > MAX_QUERIES_IN_ALBUM:
        raise InputError(
            f"{path}: an album has more than {MAX_QUERIES_IN_ALBUM} queries; divide it"
        )
    if unknown := np.isin(
        heads.identities[heads.is_query], heads.identities[heads.is_tagged], invert=True
    ).sum():
        log.warning(
            "%s: %d queries are of people without a tag, and count as errors", path, unknown
        )
    return heads


def _rows(path: Path) -> list[tuple[str, Head]]:
    lines = read_lines(path)
    first = next(filter(None, map(str.split, lines)), [])
    if len(first) == _PIPA_COLUMNS and all(cell.lstrip("-").isdecimal() for cell in first[2:]):
        lines = ["path,x,y,w,h,identity,album,split", *map(_from_pipa, lines)]
        return [(f"{path}, line {n}", head) for n, head in numbered_rows(path, lines, Head, 0)]
    return [(f"{path}, line {n}", head) for n, head in numbered_rows(path, lines, Head)]


def _from_pipa(line: str) -> str:
    cells = line.split()
    if len(cells) != _PIPA_COLUMNS:
        return ",".join(cells[:1])
    album, photo, *box, identity, _, split = cells
    return ",".join([f"{album}_{photo}.jpg", *box, identity, album, _PIPA_SPLITS.get(split, split)])


def _numbered(names: list[str]) -> Indices:
    return np.unique([name.casefold() for name in names], return_inverse=True)[1]
