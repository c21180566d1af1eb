"""Saves a redacted copy of a video file, with the original's sound."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from passerby.agent.cover.redacted import Redacted
from passerby.agent.orientation import UPRIGHT
from passerby.agent.source.frame import Frame
from passerby.agent.source.video import Video, ffmpeg_path, open_video_file
from passerby.agent.write.atomic import SIGNATURE, atomic_path
from passerby.agent.write.encoder import NO_CAPTIONS, describe_pictures, picture_to_encode
from passerby.agent.write.sound import Sound

VIDEO_FORMATS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".ts": "mpegts",
    ".mts": "mpegts",
    ".m2ts": "mpegts",
}
# The size and SSIM of x264's `superfast` preset in two thirds of its time.
_X264_PARAMETERS = "cabac=1:deblock=0,0:8x8dct=1:aq-mode=1:subme=1:bframes=3"
_VP9 = {"deadline": "realtime", "cpu-used": "8", "row-mt": "1", "b": "0"}
# VP9's scale of quality ends at 63, and x264's at 51.
_VP9_CRF_FACTOR = 63 / 51
_STILL_S = 1
_KEPT_TAGS = ("creation_time", "copyright", "artist", "title")


def write_video(frames: Iterator[Redacted[Frame]], original: Path, path: Path, crf: int) -> None:
    first = next(frames)
    with (
        open_video_file(original) as source,
        atomic_path(path) as unfinished,
        av.open(ffmpeg_path(unfinished), "w", VIDEO_FORMATS[path.suffix.lower()]) as output,
    ):
        tags = {
            key.lower().removeprefix("com.apple.quicktime.").replace("author", "artist"): value
            for key, value in source.container.metadata.items()
        }
        output.metadata.update({k: tags[k] for k in _KEPT_TAGS if k in tags}, comment=SIGNATURE)
        if output.format.name == "mpegts":
            output.metadata["service_provider"] = SIGNATURE
        stream = _add_video_stream(output, source, first.picture, crf)
        sound = Sound(source, output)
        durations: dict[int | None, int] = {}

        def mux(packets: "list[av.Packet[av.VideoStream]]") -> None:
            # The encoder forgets durations, and a video may end on a long still.
            for packet in packets:
                packet.duration = durations.pop(packet.pts, 0)
            output.mux(packets)

        for frame in itertools.chain([first], frames):
            # MP4 holds a last frame's length only if that frame is also the last one decoded.
            picture = frame.picture.picture
            is_still = picture.duration * (picture.time_base or 0) > _STILL_S
            picture = picture_to_encode(frame, as_keyframe=is_still)
            durations[picture.pts] = picture.duration
            mux(stream.encode(picture))
            sound.copy_until(frame.picture.time_s)
        mux(stream.encode(None))
        sound.copy_until(float("inf"))


def _add_video_stream(
    output: OutputContainer, source: Video, first: Frame, crf: int
) -> av.VideoStream:
    if output.format.name == "webm":
        options = {**_VP9, "crf": str(round(crf * _VP9_CRF_FACTOR))}
        stream = output.add_stream("libvpx-vp9", source.rate, options)
    else:
        parameters = _X264_PARAMETERS + _hdr_parameters(first.picture)
        options = {"preset": "ultrafast", "x264-params": parameters, "crf": str(crf), **NO_CAPTIONS}
        stream = output.add_stream("libx264", source.rate, options)
    assert isinstance(stream, av.VideoStream)
    describe_pictures(stream.codec_context, first)
    stream.time_base = first.picture.time_base
    if first.orientation != UPRIGHT:
        # The matrix acts on row vectors, so the inverse map serves, in 16.16 fixed point.
        (a, b, _), (c, d, _) = (first.orientation.to_stored(0, 0).astype(int) << 16).tolist()
        stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
    return stream


def _hdr_parameters(picture: av.VideoFrame) -> str:
    """HDR10's mastering display and light levels, as x264 takes them."""
    text = ""
    if display := picture.side_data.get("MASTERING_DISPLAY_METADATA"):
        # Fractions: x and y of red, green, blue and white, then least and greatest luminance.
        tops, bottoms = np.frombuffer(bytes(display), np.int32, 20).reshape(10, 2).T
        values = (tops / bottoms.clip(1) * ([50_000] * 8 + [10_000] * 2)).round().astype(int)
        text += ":mastering-display=G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(
            *values
        )
    if light := picture.side_data.get("CONTENT_LIGHT_LEVEL"):
        text += ":cll={},{}".format(*np.frombuffer(bytes(light), np.uint32, 2))
    return text
