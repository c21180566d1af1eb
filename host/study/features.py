"""Describes every head under an obfuscation, keeping the results so that a study can resume."""

import functools
import hashlib
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from passerby.agent import boxes
from passerby.agent.arrays import Floats, Pixels
from passerby.agent.errors import InputError, PasserbyError
from passerby.agent.inference.store import ModelStore
from passerby.agent.jobs.cluster import spread
from passerby.agent.risk.cues import CameraCues
from passerby.agent.risk.regions import CLOTHES
from passerby.agent.source.stills import read_photo
from passerby.agent.write.atomic import atomic_file, private_folder
from passerby.host.study.cues import BACKBONE, GRIDS, HostCues, region_crops
from passerby.host.study.device import choose_device
from passerby.host.study.manifest import Heads
from passerby.host.study.obfuscation import Obfuscation, obfuscated

Features = dict[str, Floats]
"""For each cue, a row for each head."""

_CACHE_VERSION = 1
_HEADS_AT_ONCE = 64
_MAX_HEAD_PX, _MAX_PHOTO_PX = 96, 2048


@dataclass(frozen=True)
class Describer:
    """`cues` chooses between the host's backbone and the small model that cameras run."""

    cues: Literal["host", "camera"]
    device: str
    models: ModelStore


@dataclass(frozen=True)
class _Batch:
    describer: Describer
    obfuscation: Obfuscation
    paths: list[Path]
    origins: list[str]
    boxes_xyxy: Floats

    def cache_name(self) -> str:
        describer = self.describer
        model = BACKBONE if describer.cues == "host" else describer.models.versions()["cues"]
        photos = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in self.paths]
        key = repr((_CACHE_VERSION, model, photos, self.boxes_xyxy.tolist()))
        return f"{self.obfuscation}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.npz"


def describe_heads(
    heads: Heads,
    obfuscation: Obfuscation,
    describer: Describer,
    cache: Path,
    cluster: str | None,
    advance: Callable[[float], None],
) -> Features:
    paths = [path.absolute() for path in heads.paths]
    batches = [
        _Batch(describer, obfuscation, paths[part], heads.origins[part], heads.boxes_xyxy[part])
        for start in range(0, len(paths), _HEADS_AT_ONCE)
        for part in [slice(start, start + _HEADS_AT_ONCE)]
    ]
    files = [private_folder(cache) / batch.cache_name() for batch in batches]
    missing = [
        batch for batch, file in zip(batches, files, strict=True) if not zipfile.is_zipfile(file)
    ]
    for done, (batch, features) in enumerate(_computed(missing, cluster), start=1):
        with atomic_file(cache / batch.cache_name()) as file:
            np.savez(file, allow_pickle=False, **features)
        advance(done / len(missing))
    parts = [dict(np.load(file)) for file in files]
    return {cue: np.concatenate([part.pop(cue) for part in parts]) for cue in list(parts[0])}


def _computed(batches: list[_Batch], cluster: str | None) -> Iterator[tuple[_Batch, Features]]:
    if cluster is None or not batches:
        yield from zip(batches, map(_describe, batches), strict=True)
        return
    for batch, features in spread(_describe, batches, cluster):
        if isinstance(features, PasserbyError):
            raise InputError(f"{batch.origins[0]} and the lines after it: {features}")
        yield batch, features


def _describe(batch: _Batch) -> Features:
    views, model = _views(batch), _model(batch.describer)
    if isinstance(model, CameraCues):
        crops = np.stack([CLOTHES.crop(image, head) for image, head in views])
        features = {"clothes": model.stripes(crops)}
    else:
        regions = zip(*(region_crops(image, head) for image, head in views), strict=True)
        features = {
            f"{region} {kind}": cells
            for (region, grid), crops in zip(GRIDS.items(), regions, strict=True)
            for kind, cells in model.describe(np.stack(crops), grid).items()
        }
    return {cue: rows.reshape(len(rows), -1).astype(np.float16) for cue, rows in features.items()}


@functools.cache
def _model(describer: Describer) -> HostCues | CameraCues:
    if describer.cues == "camera":
        return CameraCues(describer.models.load("cues"))
    return HostCues(choose_device(describer.device))


def _views(batch: _Batch) -> Iterator[tuple[Pixels, Floats]]:
    """Each photo with one head hidden, at no more than the size that the cues can use."""
    read = functools.lru_cache(1)(lambda path: read_photo(path).bgr())
    for path, origin, head in zip(batch.paths, batch.origins, batch.boxes_xyxy, strict=True):
        try:
            image = read(path)
        except InputError as error:
            raise InputError(f"{origin}: {error}") from error
        if not boxes.intersections(head[None], np.array([[0, 0, *image.shape[1::-1]]])).any():
            raise InputError(f"{origin}: the head box lies outside {path}")
        size = float(boxes.sizes(head[None])[0])
        scale = min(_MAX_HEAD_PX / size, max(_MAX_PHOTO_PX / max(image.shape), 32 / size))
        if 1 / min(image.shape[:2]) < scale < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            head = head * scale
        yield obfuscated(image, head, batch.obfuscation), head
