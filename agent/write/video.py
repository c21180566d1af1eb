"""Saves a redacted copy of a video file, with the original's sound."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import OutputContainer

from passerby.agent.cover.redacted import Redacted
from passerby.agent.errors import InputError
from passerby.agent.orientation import UPRIGHT
from passerby.agent.source.frame import Frame
from passerby.agent.source.video import Video, ffmpeg_path, open_video_file
from passerby.agent.write.atomic import SIGNATURE, atomic_path
from passerby.agent.write.encoder import describe_pictures, picture_to_encode

VIDEO_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# The size and SSIM of x264's `superfast` preset in two thirds of its time.
_X264 = {
    "preset": "ultrafast",
    "x264-params": "cabac=1:deblock=0,0:8x8dct=1:aq-mode=1:subme=1:bframes=3",
}
_STILL_S = 1
_KEPT_TAGS = ("creation_time", "copyright", "artist", "title")


def write_video(frames: Iterator[Redacted[Frame]], original: Path, path: Path, crf: int) -> None:
    first = next(frames)
    with (
        open_video_file(original) as source,
        atomic_path(path) as unfinished,
        av.open(ffmpeg_path(unfinished), "w", VIDEO_FORMATS[path.suffix.lower()]) as output,
    ):
        tags = {key.lower(): value for key, value in source.container.metadata.items()}
        output.metadata.update({k: tags[k] for k in _KEPT_TAGS if k in tags}, comment=SIGNATURE)
        stream = _add_video_stream(output, source, first.picture, crf)
        sound = _Sound(source, output)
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
    stream = output.add_stream("libx264", source.rate, {**_X264, "crf": str(crf)})
    describe_pictures(stream.codec_context, first)
    stream.time_base = first.picture.time_base
    if first.orientation != UPRIGHT:
        # The matrix acts on row vectors, so the inverse map serves, in 16.16 fixed point.
        (a, b, _), (c, d, _) = (first.orientation.to_stored(0, 0).astype(int) << 16).tolist()
        stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
    return stream


class _Sound:
    """Copies the sound tracks' packets unchanged, in step with the picture."""

    def __init__(self, source: Video, output: OutputContainer) -> None:
        self._output = output
        tracks = source.container.streams.audio
        self._copies = {}
        for track in tracks:
            if (
                track.codec_context is None
                or track.codec_context.codec.canonical_name not in output.supported_codecs
            ):
                raise InputError(f"{source.label}: the sound of track {track.index} cannot be kept")
            self._copies[track.index] = copy = output.add_stream_from_template(track)
            copy.disposition = track.disposition
            if track.language:
                copy.metadata["language"] = track.language
        self._packets = source.container.demux(*tracks) if tracks else iter(())
        self._copied_s = -float("inf")

    def copy_until(self, time_s: float) -> None:
        while self._copied_s < time_s and (packet := next(self._packets, None)) is not None:
            if packet.dts is not None:
                self._copied_s = float(packet.dts * packet.time_base)
                packet.stream = self._copies[packet.stream.index]
                self._output.mux(packet)
