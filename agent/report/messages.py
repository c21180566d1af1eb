"""What travels over MQTT: counts and scores, never pixels, boxes or identities."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from passerby.agent.risk.linking import Level
from passerby.agent.settings import Style

TOPIC_ROOT = "passerby"
ONLINE, OFFLINE = "online", "offline"
MAX_MESSAGE_BYTES = 16_384

AlertKind = Literal[
    "camera_stalled", "overload", "disk_full", "write_failed", "inference_failed", "stream_failed"
]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Label = Annotated[str, Field(max_length=64)]


def topic(camera: str, leaf: str) -> str:
    return f"{TOPIC_ROOT}/{camera}/{leaf}"


class Message(NamedTuple):
    topic: str
    payload: str
    retain: bool = False


class _Report(BaseModel):
    # Readers ignore fields that they do not know, so adding one needs no new version.
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    version: Literal[1] = 1
    camera: Label
    time: AwareDatetime


class Summary(_Report):
    """What a camera did in one interval."""

    sequence: Count
    """Counts from 0 at each start, so a gap shows a lost summary."""
    interval_s: Amount
    frames: Count
    """Examined and covered."""
    dropped_frames: Count
    """Discarded unexamined, and never saved."""
    fps: Amount
    latency_ms: Amount | None
    """Median, from a frame's arrival to its encoding."""
    latency_p99_ms: Amount | None
    people: Count
    """Subjects plus bystanders. Someone who leaves and returns counts again."""
    subjects: Count
    """Left uncovered in at least one frame."""
    bystanders_covered: Count
    doubtful_faces: Count
    """Covered although probably not faces."""
    whole_bodies_covered: Count = 0
    """Bystanders whose cover reached their feet."""
    linkability: Annotated[float, Field(ge=0, le=1)] | None = None
    """The highest probability that a covered person's clothes match another appearance."""
    risk_level: Level | None = None
    """It is high only for a likely link to an uncovered appearance."""
    disk_free_bytes: Count | None
    cover: Literal["bystanders", "all"]
    style: Style
    alerts: list[Label] = Field(max_length=32)
    """The kinds of alert that are active."""
    models: dict[Label, Label] = Field(max_length=32)


class Alert(_Report):
    """Sent when a fault begins and when it ends."""

    kind: AlertKind
    active: bool
    message: str = Field(max_length=500)


class Command(BaseModel):
    """Makes the policy stricter until the agent restarts."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    version: Literal[1] = 1
    cover: Literal["all"] | None = None
    style: Literal["soft", "black"] | None = None
