"""Every setting, and how a file, the environment and flags combine."""

import json
import os
import socket
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
)

from passerby.agent.errors import UsageError
from passerby.agent.inference.runtime import Runtime
from passerby.agent.inference.store import ModelStore, Precision

Style = Literal["soft", "black", "white", "blur", "pixelate"]
EncoderName = Literal["h264_v4l2m2m", "h264_nvenc", "h264_qsv", "h264_amf", "libx264"]

_VARIABLE_PREFIX = "PASSERBY_"
_any_case = BeforeValidator(
    lambda value: value.strip().lower() if isinstance(value, str) else value
)
_from_json = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Side = Annotated[int, Field(ge=64, le=8192, multiple_of=2)]
Share = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Share, Share], ...], Field(min_length=3, max_length=256)]
Zones = Annotated[tuple[Polygon, ...], Field(max_length=64), _from_json]


def _split_size(value: object) -> object:
    return [side.strip() for side in value.lower().split("x")] if isinstance(value, str) else value


def _check_name(name: str) -> str:
    """A camera's name is one level of an MQTT topic and part of a file name."""
    if not name.isprintable() or set(name) & set("/\\+#") or name[0] in ". " or name[-1] == " ":
        raise ValueError("must not hold / \\ + # or control characters, or start with . or a space")
    return name


class Settings(BaseModel):
    """Described in docs/settings.md."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True,
        coerce_numbers_to_str=True,
    )  # fmt: skip

    cover: Annotated[Literal["bystanders", "all"], _any_case] = "bystanders"
    style: Annotated[Style, _any_case] = "soft"
    body_cover: Annotated[Literal["never", "risky", "always"] | None, _any_case] = None
    raw_format: Annotated[Literal["jpeg", "tiff"], _any_case] = "jpeg"
    face_threshold: float = Field(default=0.1, ge=0.01, le=0.5)
    subject_threshold: float = Field(default=0.55, ge=0.5, le=0.999)
    sweep_interval_s: float = Field(default=0.3, ge=0, le=0.5)
    video_crf: int = Field(default=22, ge=1, le=40)

    keep: UserPath | None = None
    hide: UserPath | None = None
    keep_similarity: float | None = Field(default=None, gt=0, lt=1)
    hide_similarity: float | None = Field(default=None, gt=0, lt=1)

    models: UserPath | None = None
    runtime: Annotated[Runtime, _any_case] = "onnxruntime"
    precision: Annotated[Precision, _any_case] = "float"

    covered_zones: Zones = ()
    no_subject_zones: Zones = ()

    source: SecretStr = SecretStr("/dev/video0")
    source_password_file: UserPath | None = None
    capture_size: Annotated[tuple[Side, Side], BeforeValidator(_split_size)] = (1280, 720)
    capture_fps: int = Field(default=25, ge=1, le=120)
    capture_format: str | None = None
    rotate: Annotated[Literal[0, 90, 180, 270], _from_json] = 0
    flip: Annotated[Literal["none", "horizontal", "vertical"], _any_case] = "none"
    dwell_s: float = Field(default=1, ge=0.5, le=60)
    gallery_s: float = Field(default=600, ge=1, le=86_400)

    name: Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_check_name)] = Field(
        default_factory=socket.gethostname
    )
    output: UserPath = Path("recordings")
    segment_s: float = Field(default=60, ge=1, le=3600)
    still_interval_s: float | None = Field(default=None, ge=0.1)
    encoder: Annotated[EncoderName | Literal["auto"], _any_case] = "auto"
    keep_days: float | None = Field(default=None, gt=0)
    keep_gb: float | None = Field(default=None, gt=0)
    stream_to: SecretStr | None = None
    stream_password_file: UserPath | None = None

    mqtt: SecretStr | None = None
    mqtt_password_file: UserPath | None = None
    mqtt_ca_file: UserPath | None = None
    mqtt_cert_file: UserPath | None = None
    mqtt_key_file: UserPath | None = None
    summary_interval_s: float = Field(default=10, ge=0.1, le=3600)
    home_assistant: bool = False
    accept_commands: bool = False

    @property
    def model_store(self) -> ModelStore:
        return ModelStore(self.models, self.runtime, self.precision)


def load_settings(config_file: Path | None = None, **overrides: Any) -> Settings:
    """Reads the file, then `PASSERBY_*` variables, then `overrides` that are not None."""
    values = _read_file(config_file) if config_file else {}
    origins = {key: f"{config_file}: {key}" for key in values}
    for variable, value in os.environ.items():
        if variable.startswith(_VARIABLE_PREFIX):
            key = variable.removeprefix(_VARIABLE_PREFIX).lower()
            values[key], origins[key] = value, f"{variable}: {key}"
    for key, value in overrides.items():
        if value is not None:
            values[key], origins[key] = value, key
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = [
            f"{origins[str(problem['loc'][0])]}: "
            + ("unknown setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        ]
        raise UsageError("; ".join(problems).replace("Value error, ", "")) from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeError:
        raise UsageError(f"{path}: not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None
    settings = {key.lower().replace("-", "_"): value for key, value in values.items()}
    if len(settings) < len(values):
        raise UsageError(f"{path}: a setting stands twice, in two spellings")
    return settings
