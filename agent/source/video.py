"""Decodes video files and streams."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from passerby.agent.errors import InputError
from passerby.agent.orientation import UPRIGHT, Orientation
from passerby.agent.source.frame import Frame, to_encodable

MAX_FRAME_PIXELS = 8192 * 4320
_LENGTH_TOLERANCE_S, SPLICE_S = 0.5, 1
_MAX_DAMAGED_IN_A_ROW = 50
_USUAL_RATE = Fraction(25)
# Playlists, which FFmpeg would follow to other files and to the network, are not among these.
_FILE_OPTIONS = {
    "protocol_whitelist": "file",
    "export_xmp": "1",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,gif,apng,h264,hevc,mjpeg,"
    "yuv4mpegpipe,ivf,nut",
}


@dataclass(frozen=True)
class Video:
    """An open file or stream. `label` names it in errors and holds no password."""

    container: InputContainer
    label: str
    is_live: bool = False

    @property
    def stream(self) -> av.VideoStream:
        for stream in self.container.streams.video:
            if not stream.disposition & Disposition.attached_pic and stream.codec_context:
                return stream
        raise InputError(f"{self.label}: holds no video that can be decoded")

    @property
    def rate(self) -> Fraction:
        return self.stream.average_rate or self.stream.guessed_rate or _USUAL_RATE

    @property
    def duration_s(self) -> float | None:
        stream = self.stream
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return self.container.duration / av.time_base if self.container.duration else None

    @property
    def has_position(self) -> bool:
        tags = self.container.metadata
        return "GPSLatitude" in tags.get("xmp", "") or any("location" in k.lower() for k in tags)

    def frames(self) -> Iterator[Frame]:
        stream = self.stream
        self._check_size(stream.width, stream.height)
        stream.thread_type = "AUTO"
        time_base = stream.time_base or 1 / self.rate
        usual_step = max(1, round(1 / (self.rate * time_base)))
        last_pts, offset, orientation = None, 0, UPRIGHT
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        try:
            for picture in _progressive(self._pictures(stream)):
                self._check_size(picture.width, picture.height)
                pts = offset + round((picture.time or 0) / time_base)
                if last_pts is None:
                    orientation = _orientation(picture)
                elif picture.pts is None or (last_pts - pts) * time_base > SPLICE_S:
                    # Raw streams have no timestamps, and spliced or live ones can start again.
                    offset, pts = offset + last_pts + usual_step - pts, last_pts + usual_step
                else:
                    pts = max(pts, last_pts + 1)
                duration = round(picture.duration * (picture.time_base or time_base) / time_base)
                picture = to_encodable(picture)
                picture.pts, picture.time_base, picture.duration = pts, time_base, duration
                last_pts = pts
                yield Frame(picture, orientation, min(4, max(1 / 4, pixel_aspect)))
        except av.FFmpegError as error:
            raise unreadable(self.label, error) from None
        if last_pts is None:
            raise InputError(f"{self.label}: holds no frame that can be decoded")

    def _pictures(self, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        end_s, damaged_in_a_row = 0.0, 0
        for packet in self.container.demux():
            if packet.pts is not None:
                end_s = max(end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            try:
                yield from stream.decode(packet) if packet.stream is stream else ()
                damaged_in_a_row = 0
            except av.InvalidDataError:
                damaged_in_a_row += 1
                if not self.is_live or damaged_in_a_row > _MAX_DAMAGED_IN_A_ROW:
                    raise
        # Matroska states its length exactly, and ends without an error where it was cut.
        missing_s = (self.container.duration or 0) / av.time_base - end_s
        if "matroska" in self.container.format.name and missing_s > _LENGTH_TOLERANCE_S:
            raise InputError(f"{self.label}: the video is cut short")

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_FRAME_PIXELS:
            raise InputError(f"{self.label}: {width}x{height} is beyond the limit of 8192x4320")


@contextmanager
def open_video_file(path: Path) -> Iterator[Video]:
    try:
        container = av.open(ffmpeg_path(path), options=_FILE_OPTIONS, metadata_errors="replace")
    except av.FFmpegError as error:
        raise unreadable(str(path), error) from None
    with container:
        video = Video(container, str(path))
        # The index of an MP4 that was cut short still lists the frames that are gone.
        index = video.stream.index_entries
        if len(index) and index[-1].pos + index[-1].size > path.stat().st_size:
            raise InputError(f"{path}: the video is cut short")
        yield video


def ffmpeg_path(path: Path) -> str:
    """FFmpeg would take a relative name with a colon for a URL."""
    return str(path.absolute())


def unreadable(label: str, error: av.FFmpegError) -> InputError:
    """Raise it `from None`: PyAV's own message holds the URL with its password."""
    if isinstance(error, ValueError | EOFError):
        return InputError(f"{label}: not a video, or damaged ({error.strerror})")
    return InputError(f"{label}: {error.strerror}")


def _progressive(pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """A moving face is two combed faces in an interlaced frame, and the detector sees neither."""
    for _, alike in itertools.groupby(pictures, lambda p: (p.width, p.height, p.format.name)):
        for picture in alike:
            if picture.interlaced_frame:
                yield from _deinterlaced(picture, alike)  # noqa: B031 (takes the rest)
            else:
                yield picture


def _deinterlaced(first: av.VideoFrame, rest: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=first.width, height=first.height, format=first.format, time_base=first.time_base
    )
    graph.link_nodes(
        source, graph.add("yadif", "deint=interlaced"), graph.add("buffersink")
    ).configure()
    for picture in itertools.chain([first], rest, [None]):
        graph.vpush(picture)
        with suppress(BlockingIOError, EOFError):
            while True:
                yield graph.vpull()


def _orientation(picture: av.VideoFrame) -> Orientation:
    side_data = picture.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return UPRIGHT
    # The player shows (x, y) at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32, 5).tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
