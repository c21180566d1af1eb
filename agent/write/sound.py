"""Carries a video's sound tracks into its redacted copy, in step with the picture."""

from collections.abc import Iterator
from typing import Any

import av
from av.container import OutputContainer

from passerby.agent.errors import InputError
from passerby.agent.source.video import Video


class Sound:
    """Packets are copied unchanged, unless the container cannot hold their codec."""

    def __init__(self, source: Video, output: OutputContainer) -> None:
        self._output = output
        tracks = source.container.streams.audio
        self._copies: dict[int, av.AudioStream] = {}
        self._recoded: set[int] = set()
        for track in tracks:
            if track.codec_context is None:
                raise InputError(f"{source.label}: the sound of track {track.index} cannot be kept")
            self._copies[track.index] = copy = self._add(track)
            copy.disposition = track.disposition
            if track.language:
                copy.metadata["language"] = track.language
        self._packets: Iterator[Any] = source.container.demux(*tracks) if tracks else iter(())
        self._copied_s = -float("inf")

    def copy_until(self, time_s: float) -> None:
        while self._copied_s < time_s and (packet := next(self._packets, None)) is not None:
            index = packet.stream.index
            copy = self._copies[index]
            if packet.dts is not None:
                self._copied_s = float(packet.dts * packet.time_base)
            if index in self._recoded:
                # The last packet is empty, and flushes the decoder and then the encoder.
                for frame in [*packet.decode(), *[None] * (not packet.size)]:
                    self._output.mux(copy.encode(frame))
            elif packet.dts is not None:
                packet.stream = copy
                self._output.mux(packet)

    def _add(self, track: av.AudioStream) -> av.AudioStream:
        try:
            return self._output.add_stream_from_template(track)
        except ValueError:
            self._recoded.add(track.index)
        codec, rate = {"matroska": ("flac", track.rate), "webm": ("libopus", 48_000)}.get(
            self._output.format.name, ("aac", track.rate)
        )
        copy = self._output.add_stream(codec, rate, layout=f"{track.channels}c")
        assert isinstance(copy, av.AudioStream)
        return copy
