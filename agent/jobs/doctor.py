"""Checks what `passerby run` would need, and how fast this device is."""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from passerby.agent.demo.scene import Scene
from passerby.agent.errors import InputError, OutputError, PasserbyError
from passerby.agent.jobs.plan import plan
from passerby.agent.orientation import UPRIGHT
from passerby.agent.pipeline import Pipeline
from passerby.agent.report.broker import Broker
from passerby.agent.report.reporter import free_bytes
from passerby.agent.settings import Settings
from passerby.agent.source.cameras import find_source
from passerby.agent.source.frame import Frame, turned_copy
from passerby.agent.write.atomic import writing
from passerby.agent.write.encoder import LiveEncoder, choose_encoder
from passerby.agent.write.restream import stream_address

_BROKER_WAIT_S, _TRIAL_S = 6, 3
_MIN_FREE_BYTES = 200e6


@dataclass(frozen=True)
class Finding:
    check: str
    is_ok: bool
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    """Saves no picture and publishes nothing."""
    size_wh = settings.capture_size

    def camera() -> str:
        nonlocal size_wh
        source = find_source(settings)
        if isinstance(source, Path):
            return (
                f"watching {source}, which holds {len(plan([source], settings.output).tasks)} files"
            )
        with closing(source.connect()) as frames:
            size_wh = next(frames).upright_size
        return "{} gives {}x{}".format(source.label, *size_wh)

    checks: dict[str, Callable[[], str]] = {
        "settings": lambda: (
            f"camera '{settings.name}', cover {settings.cover}, style {settings.style}"
        ),
        "models": lambda: _models(settings),
        "camera": camera,
        "disk": lambda: _disk(settings),
        "broker": lambda: _broker(settings),
        "stream": lambda: f"would publish to {stream_address(settings) or 'no server'}",
        "speed": lambda: _speed(settings, size_wh),
    }
    for name, check in checks.items():
        try:
            yield Finding(name, True, check())
        except PasserbyError as error:
            yield Finding(name, False, str(error))


def _models(settings: Settings) -> str:
    Pipeline(settings)
    versions = ", ".join(map(" ".join, settings.model_store.versions().items()))
    return f"{versions}, on {settings.runtime}"


def _disk(settings: Settings) -> str:
    folder = settings.output.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    with writing(settings.output), tempfile.TemporaryFile(dir=existing):
        free = free_bytes(existing) or 0
    if free < _MIN_FREE_BYTES:
        raise OutputError(f"{settings.output}: only {free / 1e6:.0f} MB free")
    unlimited = (
        ""
        if settings.keep_days or settings.keep_gb
        else "; set keep_days or keep_gb, or it will fill"
    )
    return f"{free / 1e9:.1f} GB free in {settings.output}{unlimited}"


def _broker(settings: Settings) -> str:
    if settings.mqtt is None:
        return "none set, so summaries go to the log"
    with closing(Broker(settings)) as broker:
        broker.start()
        broker.wait_for_answer(_BROKER_WAIT_S)
        if broker.trouble:
            raise InputError(f"{broker.address}: {broker.trouble}")
    return f"{broker.address} accepts the login"


def _speed(settings: Settings, size_wh: tuple[int, int]) -> str:
    """Times a scene with four faces. The output is encoded and thrown away."""
    fps = settings.capture_fps
    drawn = [frame.picture for frame in Scene(size_wh=size_wh, fps=fps).frames(4 / fps)]
    name = choose_encoder(settings.encoder, drawn[0])
    encoder = LiveEncoder(name, Frame(drawn[0]), fps, settings.video_crf, settings.segment_s)
    pipeline = Pipeline(settings)
    started_s = time.monotonic()

    def frames() -> Iterator[Frame]:
        for index in itertools.takewhile(
            lambda _: time.monotonic() - started_s < _TRIAL_S, itertools.count()
        ):
            picture = turned_copy(drawn[index % len(drawn)], UPRIGHT)
            picture.pts = index
            yield Frame(picture)

    done = sum(1 for _ in map(encoder.encode, pipeline.redact_frames(frames(), fixed_camera=True)))
    rate = done / (time.monotonic() - started_s)
    advice = "" if rate >= fps else f"; at {fps} a second it will drop frames"
    width, height = size_wh
    return f"can hold about {rate:.0f} frames a second at {width}x{height} with {name}{advice}"
