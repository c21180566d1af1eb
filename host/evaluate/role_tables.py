"""Tables that label each face as subject or bystander."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from passerby.agent.arrays import Flags
from passerby.agent.roles.features import Measurements
from passerby.host.evaluate.labelled_photos import BoxRow
from passerby.host.evaluate.tables import PhotoRow, read_by_photo

Role = Annotated[Literal["subject", "bystander"], BeforeValidator(str.lower)]
Angle = Annotated[float, Field(ge=-180, le=180)]


class FeatureRow(PhotoRow):
    role: Role
    size: float = Field(ge=0, le=1)
    focus: float = Field(ge=0)
    region: int = Field(ge=1, le=9)
    brightness: float = Field(ge=0)
    yaw: Angle
    pitch: Angle
    roll: Angle
    # Only the paper's baselines read this.
    contrast: float = 1


class RoleBoxRow(BoxRow):
    role: Role


@dataclass(frozen=True)
class RolePhoto:
    name: str
    faces: Measurements
    is_bystander: Flags


def are_bystanders(rows: Sequence[FeatureRow | RoleBoxRow]) -> Flags:
    return np.array([row.role == "bystander" for row in rows])


def measurements_of(rows: Sequence[FeatureRow]) -> Measurements:
    columns = ([getattr(row, column.name) for row in rows] for column in fields(Measurements))
    return Measurements(*(np.array(column, float) for column in columns))


def read_feature_table(path: Path) -> list[RolePhoto]:
    return [
        RolePhoto(name, measurements_of(rows), are_bystanders(rows))
        for name, rows in read_by_photo(path, FeatureRow).items()
    ]
