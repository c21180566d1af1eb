"""Carries a video's sound tracks into its redacted copy, in step with the picture."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import av
from av.container import OutputContainer

from passerby.agent.errors import InputError
from passerby.agent.source.video import SPLICE_S, Video

log = logging.getLogger(__name__)

# A transport stream takes any codec, but stores the others as data that nothing plays.
_TRANSPORT_CODECS = {"aac", "aac_latm", "ac3", "dts", "eac3", "mp2", "mp3", "opus", "truehd"}


@dataclass
class _Track:
    """`offset` moves the timestamps of a spliced file on, as those of its pictures are."""

    copy: av.AudioStream
    is_recoded: bool
    offset: int = 0
    end: int | None = None


class Sound:
    """Packets are copied unchanged, unless the container cannot hold their codec."""

    def __init__(self, source: Video, output: OutputContainer) -> None:
        self._output = output
        found = source.container.streams.audio
        known = [track for track in found if track.codec_context is not None]
        if found and not known:
            raise InputError(
                f"{source.label}: its sound is in an unknown format, and cannot be kept"
            )
        if len(known) < len(found):
            log.warning("%a: left out a further sound track in an unknown format", source.label)
        self._tracks = {track.index: self._add(track) for track in known}
        for track in known:
            copy = self._tracks[track.index].copy
            copy.disposition = track.disposition
            if track.language:
                copy.metadata["language"] = track.language
        self._packets: Iterator[Any] = source.container.demux(*known) if known else iter(())
        self._copied_s = -float("inf")

    def copy_until(self, time_s: float) -> None:
        while self._copied_s < time_s and (packet := next(self._packets, None)) is not None:
            track = self._tracks[packet.stream.index]
            if packet.dts is not None:
                if (
                    track.end
                    and (track.end - track.offset - packet.dts) * packet.time_base > SPLICE_S
                ):
                    track.offset = track.end - packet.dts
                packet.pts = packet.dts = packet.dts + track.offset
                track.end = packet.dts + packet.duration
                self._copied_s = float(packet.dts * packet.time_base)
            if track.is_recoded:
                # The last packet is empty, and flushes the decoder and then the encoder.
                for frame in [*packet.decode(), *[None] * (not packet.size)]:
                    self._output.mux(track.copy.encode(frame))
            elif packet.dts is not None:
                packet.stream = track.copy
                self._output.mux(packet)

    def _add(self, track: av.AudioStream) -> _Track:
        container = self._output.format.name
        if container != "mpegts" or track.codec_context.codec.canonical_name in _TRANSPORT_CODECS:
            with suppress(ValueError):
                return _Track(self._output.add_stream_from_template(track), is_recoded=False)
        codec = {"matroska": "flac", "webm": "libopus"}.get(container, "aac")
        rate = 48_000 if codec == "libopus" else track.rate
        copy = self._output.add_stream(codec, rate, layout=f"{track.channels}c")
        assert isinstance(copy, av.AudioStream)
        return _Track(copy, is_recoded=True)
