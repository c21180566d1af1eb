"""Encodes redacted frames as H.264, keeping their timing and colour tags."""

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from passerby.agent.cover.redacted import Redacted
from passerby.agent.errors import OutputError
from passerby.agent.settings import EncoderName
from passerby.agent.source.frame import COLOUR_TAGS, Frame, samples
from passerby.agent.threads import usable_cores

# An encoder is tried only where its device exists, as loading a vendor's library takes time.
_HARDWARE: dict[EncoderName, str] = {
    "h264_v4l2m2m": "/dev/video11",
    "h264_nvenc": "/dev/nvidiactl",
    "h264_qsv": "/dev/dri/renderD128",
    "h264_amf": "/dev/dri/renderD128",
}
_LONGEST_KEYFRAME_GAP_S = 2
_MAX_LIVE_THREADS = 4
NO_CAPTIONS = {"a53cc": "0"}
"""Encoders would otherwise carry closed captions over from the source's frames."""
_HARDWARE_BITS_PER_PIXEL = 0.1
_USUAL_FRAME_S = Fraction(1, 25)
_CLOCK = Fraction(1, 90_000)


def describe_pictures(codec: VideoCodecContext, like: Frame) -> None:
    picture = like.picture
    codec.sample_aspect_ratio = Fraction(like.pixel_aspect).limit_denominator(1000)
    codec.width, codec.height, codec.pix_fmt = picture.width, picture.height, picture.format.name
    codec.time_base = picture.time_base or _CLOCK
    codec.thread_type = "FRAME"
    for tag in COLOUR_TAGS:
        setattr(codec, tag, getattr(picture, tag))


def picture_to_encode(redacted: Redacted[Frame], *, as_keyframe: bool = False) -> av.VideoFrame:
    picture = redacted.picture.picture
    # Left as it is, the source's frame type would bind the encoder.
    picture.pict_type = PictureType.I if as_keyframe else PictureType.NONE
    return picture


@dataclass(frozen=True)
class EncodedFrame:
    """Each keyframe carries the stream's headers, so a file or stream can begin at any of them."""

    data: bytes
    time_s: float
    is_keyframe: bool
    size_wh: tuple[int, int]


class LiveEncoder:
    """One encoding, without reordered frames, that serves both the segments and the stream."""

    def __init__(
        self, name: EncoderName, first: Frame, fps: int, crf: int, segment_s: float
    ) -> None:
        self._codec = _open_codec(name, first, fps, crf)
        self._keyframe_gap_s = segment_s / math.ceil(segment_s / _LONGEST_KEYFRAME_GAP_S)
        self._start_s, self._keyframe = first.time_s, -1

    def encode(self, redacted: Redacted[Frame]) -> list[EncodedFrame]:
        keyframe = int((redacted.picture.time_s - self._start_s + 1e-3) / self._keyframe_gap_s)
        picture = picture_to_encode(redacted, as_keyframe=keyframe != self._keyframe)
        self._keyframe = keyframe
        return self._run(picture)

    def finish(self) -> list[EncodedFrame]:
        return self._run(None)

    def _run(self, picture: av.VideoFrame | None) -> list[EncodedFrame]:
        size = self._codec.width, self._codec.height
        return [
            EncodedFrame(
                bytes(packet), float((packet.pts or 0) * packet.time_base), packet.is_keyframe, size
            )
            for packet in self._codec.encode(picture)
        ]


class Muxer:
    """Writes encoded frames to a container, with time counted from the first."""

    def __init__(self, container: OutputContainer, first: EncodedFrame) -> None:
        self.start_s = first.time_s
        self._container = container
        width, height = first.size_wh
        self._stream = container.add_mux_stream(
            "h264", width=width, height=height, time_base=_CLOCK
        )
        self._last_pts = -round(_USUAL_FRAME_S / _CLOCK)

    def write(self, frame: EncodedFrame) -> None:
        packet: av.Packet[av.stream.Stream] = av.Packet(frame.data)
        pts = max(round((frame.time_s - self.start_s) / _CLOCK), self._last_pts + 1)
        packet.stream, packet.time_base, packet.is_keyframe = (
            self._stream,
            _CLOCK,
            frame.is_keyframe,
        )
        packet.pts, packet.dts, packet.duration = pts, pts, pts - self._last_pts
        self._last_pts = pts
        self._container.mux(packet)


def choose_encoder(wanted: str, like: av.VideoFrame) -> EncoderName:
    """`auto` takes the first hardware encoder that passes a trial, and otherwise x264."""
    for name, device in _HARDWARE.items():
        if (wanted == name or (wanted == "auto" and Path(device).exists())) and passes_trial(
            name, like
        ):
            return name
    if wanted not in ("auto", "libx264"):
        raise OutputError(f"encoder: {wanted} does not work here at {like.width}x{like.height}")
    return "libx264"


def passes_trial(name: EncoderName, like: av.VideoFrame) -> bool:
    """Whether blank frames come out in order, and decode from a requested keyframe alone."""
    try:
        codec, packets = _open_codec(name, Frame(like), 25, 23), []
        for index in range(8):
            blank = av.VideoFrame(like.width, like.height, like.format.name)
            for plane in range(3):
                samples(blank, plane)[:] = 128
            blank.pts, blank.time_base = 1000 * index, codec.time_base
            blank.pict_type = PictureType.NONE if index % 4 else PictureType.I
            packets += codec.encode(blank)
        packets += codec.encode(None)
        decoder = av.CodecContext.create("h264", "r")
        decoded = [frame for packet in (*packets[4:], None) for frame in decoder.decode(packet)]
        return [packet.pts for packet in packets] == list(range(0, 8000, 1000)) and len(
            decoded
        ) == 4
    except (av.FFmpegError, ValueError):
        return False


def _open_codec(name: EncoderName, like: Frame, fps: int, crf: int) -> VideoCodecContext:
    codec = av.CodecContext.create(name, "w")
    assert isinstance(codec, VideoCodecContext)
    describe_pictures(codec, like)
    codec.framerate, codec.max_b_frames, codec.gop_size = Fraction(fps), 0, 250
    # The other stages need a core at least, and each of x264's threads holds frames of its own.
    codec.thread_count = min(_MAX_LIVE_THREADS, max(1, usable_cores() - 1))
    codec.options = {"forced-idr": "1", "forced_idr": "1", **NO_CAPTIONS}
    if name == "libx264":
        # A constant quantiser spares x264 its look at each frame's complexity: a third of its time.
        quantiser = crf + 6 * (like.picture.format.components[0].bits - 8)
        codec.options |= {"preset": "ultrafast", "tune": "zerolatency", "qp": str(quantiser)}
    else:
        codec.bit_rate = int(codec.width * codec.height * fps * _HARDWARE_BITS_PER_PIXEL)
    codec.open()
    return codec
