"""Turns the `source` setting into a camera, a video file or a watched folder."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import av
from av.video.reformatter import ColorRange

from passerby.agent.address import Address
from passerby.agent.errors import InputError, UsageError, without_passwords
from passerby.agent.orientation import QUARTER_TURNS, UPRIGHT, Orientation
from passerby.agent.settings import Settings
from passerby.agent.source.frame import MICROSECOND, Frame, convert, turned_copy
from passerby.agent.source.picamera import import_picamera2, picamera_frames
from passerby.agent.source.video import Video, open_video_file, unreadable

STALL_S = 5.0
"""A camera that sends nothing for this long is reconnected."""

Frames = Generator[Frame, None, None]
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "timeout": str(int(STALL_S * 1e6)),
    # Frames that pile up while FFmpeg studies the stream would only be dropped.
    "analyzeduration": "300000",
    "fpsprobesize": "0",
}


@dataclass(frozen=True)
class Camera:
    """Each call of `connect` starts afresh. A source that is not live waits for its reader."""

    label: str
    connect: Callable[[], Frames]
    is_live: bool


def find_source(settings: Settings) -> Camera | Path:
    """A path stands for a folder to watch. Frames come upright and ready to record."""
    source = _find_raw_source(settings)
    if isinstance(source, Path):
        if settings.rotate or settings.flip != "none" or settings.stream_to:
            raise UsageError("rotate, flip and stream_to do not apply to a watched folder")
        return source
    turn = QUARTER_TURNS[-settings.rotate // 90 % 4]
    mounting = turn.then(
        Orientation(False, settings.flip == "horizontal", settings.flip == "vertical")
    )
    return replace(source, connect=lambda: _recordable(source.connect(), mounting))


def _find_raw_source(settings: Settings) -> Camera | Path:
    text = settings.source.get_secret_value()
    if "://" in text:
        schemes = ("rtsp", "rtsps", "http", "https")
        address = Address.parse("source", settings.source, schemes, settings.source_password_file)
        return Camera(str(address), lambda: _stream_frames(address), is_live=True)
    if named := re.fullmatch(r"picamera2?(?::(\d+))?", text, re.IGNORECASE):
        import_picamera2()
        arguments = int(named[1] or 0), settings.capture_size, settings.capture_fps, STALL_S
        return Camera(text, lambda: picamera_frames(*arguments), is_live=True)
    if text.isdecimal() or text.startswith(("/dev/video", "/dev/v4l/")):
        device = f"/dev/video{text}" if text.isdecimal() else text
        return Camera(device, lambda: _device_frames(device, settings), is_live=True)
    path = Path(text).expanduser()
    if not text or not path.exists():
        raise InputError(f"{without_passwords(text)}: no such file, folder or camera")
    return path if path.is_dir() else Camera(text, lambda: _file_frames(path), is_live=False)


def _file_frames(path: Path) -> Frames:
    with open_video_file(path) as video:
        yield from video.frames()


def _stream_frames(address: Address) -> Frames:
    # Naming the format keeps a server from sending FFmpeg on to other hosts with a playlist.
    format_name = "rtsp" if address.scheme.startswith("rtsp") else "mpjpeg"
    with closing(
        _live_frames(address.url_with_password(), str(address), format_name, _STREAM_OPTIONS)
    ) as frames:
        for frame in frames:
            # MJPEG carries no time, and FFmpeg would assume 25 frames a second.
            if format_name == "mpjpeg":
                frame.picture.pts, frame.picture.time_base = (
                    round(frame.arrived_s * 10**6),
                    MICROSECOND,
                )
            yield frame


def _device_frames(device: str, settings: Settings) -> Frames:
    options = {
        "video_size": "{}x{}".format(*settings.capture_size),
        "framerate": str(settings.capture_fps),
    }
    if settings.capture_format:
        options["input_format"] = settings.capture_format
    with closing(_live_frames(device, device, "v4l2", options)) as frames:
        for frame in frames:
            # An uncompressed frame can point into the driver's buffer, which closing unmaps.
            yield replace(frame, picture=turned_copy(frame.picture, UPRIGHT))


def _live_frames(url: str, label: str, format_name: str, options: dict[str, str]) -> Frames:
    try:
        container = av.open(
            url,
            format=format_name,
            options=options,
            timeout=(2 * STALL_S, STALL_S),
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise unreadable(label, error) from None
    with container:
        yield from Video(container, label, is_live=True).frames()


def _recordable(frames: Frames, mounting: Orientation) -> Frames:
    """Streams carry no rotation tag, and recorders expect 8-bit 4:2:0."""
    with closing(frames):
        for frame in frames:
            picture, half_size = frame.picture, frame.half_size
            if picture.format.name not in ("yuv420p", "yuvj420p"):
                is_even = picture.width % 2 == picture.height % 2 == 0
                picture = convert(
                    picture, "yuv420p" if is_even else "yuv444p", color_range=ColorRange.MPEG
                )
            if (orientation := frame.orientation.then(mounting)) != UPRIGHT:
                picture = turned_copy(picture, orientation)
                half_size = half_size and turned_copy(half_size, orientation)
            aspect = 1 / frame.pixel_aspect if orientation.swap_axes else frame.pixel_aspect
            yield Frame(picture, UPRIGHT, aspect, half_size, frame.arrived_s)
