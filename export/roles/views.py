"""Random views of a table's photo: as published, as our detector would see it, or as boxes."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from passerby.agent.arrays import Floats
from passerby.agent.roles.features import Measurements, encode
from passerby.host.evaluate.role_tables import RolePhoto


def random_view(photo: RolePhoto, rng: Generator) -> tuple[Floats, Floats]:
    """Encoded features, and targets: 1 bystander, 0 subject, NaN for an invented detection."""
    faces, targets = photo.faces, photo.is_bystander.astype(np.float32)
    kind = rng.random()
    if kind < 0.4:
        faces, targets = _as_detected(faces, targets, rng)
    elif kind < 0.45:
        unknown = np.full(len(faces), np.nan)
        faces = Measurements(faces.size, unknown, faces.region, *[unknown] * 4)
    if rng.random() < 0.5:
        column = (faces.region - 1) % 3
        faces = replace(
            faces, region=faces.region + 2 - 2 * column, yaw=-faces.yaw, roll=-faces.roll
        )

    def wobble(each: float, together: float) -> Floats:
        return np.exp(rng.normal(0, each, len(faces)) + rng.normal(0, together))

    faces = replace(
        faces,
        size=faces.size * wobble(0.03, 0.15),
        focus=faces.focus * wobble(0.12, 0.2),
        brightness=faces.brightness * wobble(0.06, 0.1),
        yaw=faces.yaw * wobble(0.1, 0),
        pitch=faces.pitch * wobble(0.1, 0),
        roll=faces.roll * wobble(0.1, 0),
    )
    return encode(faces), targets


def _as_detected(
    faces: Measurements, targets: Floats, rng: Generator
) -> tuple[Measurements, Floats]:
    # The table has almost no lone portraits and no scenes without a subject; users have both.
    kind = rng.random()
    kept = (
        targets == 0
        if kind < 0.1
        else targets == 1
        if kind < 0.15
        else rng.random(len(faces)) > 0.04
    )
    if kept.any():
        faces, targets = faces[kept], targets[kept]
    real = len(faces)
    invented = int(rng.geometric(1 / (1 + 0.6 * real))) if rng.random() < 0.5 else 0
    faces = faces[np.concatenate([np.arange(real), rng.integers(real, size=invented)])]
    size, focus, region = faces.size.copy(), faces.focus.copy(), faces.region.copy()
    size[real:] = size.min() * np.exp(rng.normal(-1, 0.8, invented))
    focus[real:] *= np.exp(rng.normal(0, 1, invented))
    region[real:] = rng.integers(1, 7, invented)
    shrunk = np.where(np.arange(len(faces)) < real, 1, 0.2)

    def noise(spread: float) -> Floats:
        return rng.normal(0, spread, len(faces))

    faces = Measurements(
        size=size * np.exp(noise(0.1)),
        focus=focus * np.exp(noise(0.15)),
        region=region,
        brightness=faces.brightness,
        yaw=faces.yaw * shrunk + noise(rng.uniform(2, 12)),
        pitch=np.full(len(faces), np.nan),
        roll=faces.roll * shrunk * 0.7 + noise(rng.uniform(1, 6)),
    )
    return faces, np.concatenate([targets, np.full(invented, np.nan, np.float32)])
