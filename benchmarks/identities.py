"""Manifests for the study, from Market-1501 and LFW."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

MARKET_HEAD, _LFW_HEAD = (20, 0, 24, 24), (60, 35, 130, 165)
_PEOPLE, _MIN_PHOTOS, _MAX_PHOTOS = 60, 16, 20


def market_people(folder: Path, group: int) -> dict[str, list[Path]]:
    """Sixty people. Groups 0 and 2 were used to design the cues; the others are unseen."""
    photos = defaultdict(list)
    for path in sorted(folder.glob("*.jpg")):
        photos[path.name[:4]].append(path)
    people = [name for name in photos if len(photos[name]) >= _MIN_PHOTOS]
    chosen = people[group % 2 :: 2][_PEOPLE * (group // 2) :][:_PEOPLE]
    return {name: photos[name] for name in chosen}


def market_manifest(folder: Path, group: int, manifest: Path, *, shuffled: bool) -> Path:
    """An album is one sequence of one camera. Unshuffled, neighbouring frames take turns."""
    people, rng = market_people(folder, group), np.random.default_rng(0)
    if shuffled:
        people = {name: list(rng.permutation(photos)) for name, photos in people.items()}
    return _write(manifest, people, MARKET_HEAD, lambda path: path.name[5:9])


def lfw_manifest(folder: Path, manifest: Path) -> Path:
    """LFW has no albums, so each holds eight people's photos."""
    people = {person.name: sorted(person.glob("*")) for person in sorted(folder.glob("*/"))}
    return _write(manifest, people, _LFW_HEAD, lambda path: int(path.parent.name) // 8)


def _write(manifest, people, head, album_of):
    with manifest.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "x", "y", "w", "h", "identity", "album", "split"])
        for person, photos in people.items():
            for number, path in enumerate(photos[:_MAX_PHOTOS]):
                split = "query" if number % 2 else "tagged"
                table.writerow([path.absolute(), *head, person, album_of(path), split])
    return manifest
