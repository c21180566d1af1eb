"""One frame of video, held in planar YUV from decoder to encoder."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.detect.pyramid import halve
from passerby.agent.orientation import UPRIGHT, Orientation
from passerby.agent.source.plane import Plane

MICROSECOND = Fraction(1, 10**6)
COLOUR_TAGS = ("color_range", "color_primaries", "color_trc", "colorspace")
_ENCODABLE = re.compile(r"yuvj?4(20|22|44)p(10le)?")
_per_thread = threading.local()


@dataclass(frozen=True)
class Frame:
    """`picture` lies as it was stored, and its timestamps rise strictly.

    `half_size` is the same exposure from a camera that scales in hardware.
    """

    picture: av.VideoFrame
    orientation: Orientation = UPRIGHT
    pixel_aspect: float = 1
    half_size: av.VideoFrame | None = None
    arrived_s: float = field(default_factory=time.monotonic)

    @property
    def time_s(self) -> float:
        return self.picture.time

    @property
    def upright_size(self) -> tuple[int, int]:
        """In square pixels."""
        size = round(self.picture.width * self.pixel_aspect), self.picture.height
        return size[::-1] if self.orientation.swap_axes else size

    @property
    def to_stored(self) -> Floats:
        """The 2x3 matrix that maps points of the upright picture to the stored one."""
        squeeze = np.array([[1 / self.pixel_aspect], [1]], np.float32)
        return np.asarray(self.orientation.to_stored(*self.upright_size) * squeeze)

    def upright_bgr(self) -> Pixels:
        return self._upright_bgr(self.picture)

    def half_size_bgr(self) -> Pixels:
        if self.half_size is not None:
            return self._upright_bgr(self.half_size)
        if self.picture.width % 4 or self.picture.height % 4:
            return halve(self.upright_bgr())
        return self._upright_bgr(_with_planes(self.picture, halve))

    def _upright_bgr(self, picture: av.VideoFrame) -> Pixels:
        return self._upright(convert(picture, "bgr24").to_ndarray())

    def small_grey(self, max_pixels: int) -> Pixels:
        """An upright copy of eight bits, halved until it has no more than so many pixels."""
        grey = samples(self.picture, 0)
        while grey.size > max_pixels and min(grey.shape) > 1:
            grey = halve(grey)
        grey = cv2.convertScaleAbs(grey, alpha=2.0 ** (8 - self.picture.format.components[0].bits))
        return self._upright(grey)

    def _upright(self, image: Pixels) -> Pixels:
        if self.pixel_aspect != 1:
            image = cv2.resize(image, None, fx=self.pixel_aspect, fy=1)
        return self.orientation.apply(image)

    @contextmanager
    def painting(self) -> Iterator[list[Plane]]:
        # A decoded frame shares memory with the decoder, which predicts later frames from it.
        self.picture.make_writable()
        extra_bits = self.picture.format.components[0].bits - 8
        full, grey = (256 << extra_bits) - 1, (128 << extra_bits,)
        is_full_range = (
            self.picture.color_range == ColorRange.JPEG or "j" in self.picture.format.name
        )
        black, white = (0, full) if is_full_range else (16 << extra_bits, 235 << extra_bits)
        luma, *chromas = (samples(self.picture, index) for index in range(3))
        # As one plane, the two colours cost half as much to paint.
        chroma = cv2.merge(chromas)
        yield [
            Plane(luma[..., None], (black,), (white,), full),
            Plane(chroma, 2 * grey, 2 * grey, full, is_chroma=True),
        ]
        cv2.split(chroma, chromas)


def samples(picture: av.VideoFrame, index: int) -> Pixels:
    """A view of one plane, without the padding at the end of each row."""
    plane = picture.planes[index]
    dtype = np.uint8 if picture.format.components[0].bits == 8 else np.uint16
    return np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width]


def turned_copy(picture: av.VideoFrame, orientation: Orientation) -> av.VideoFrame:
    """For formats whose chroma is subsampled alike in both directions."""
    return _with_planes(picture, orientation.apply)


def _with_planes(picture: av.VideoFrame, change: Callable[[Pixels], Pixels]) -> av.VideoFrame:
    planes = [change(samples(picture, index)) for index in range(3)]
    copy = av.VideoFrame(planes[0].shape[1], planes[0].shape[0], picture.format.name)
    for index, plane in enumerate(planes):
        samples(copy, index)[:] = plane
    for tag in ("pts", "time_base", *COLOUR_TAGS):
        setattr(copy, tag, getattr(picture, tag))
    return copy


def to_encodable(picture: av.VideoFrame) -> av.VideoFrame:
    """Leaves the usual formats as they are; H.264 can hold an odd size only in 4:4:4."""
    is_even = picture.width % 2 == picture.height % 2 == 0
    if _ENCODABLE.fullmatch(picture.format.name) and (is_even or "444" in picture.format.name):
        return picture
    name = "yuv420p" if is_even else "yuv444p"
    name += "10le" if picture.format.components[0].bits > 8 else ""
    if picture.format.is_rgb or picture.format.has_palette:
        return convert(picture, name, Colorspace.ITU601, ColorRange.MPEG)
    return convert(picture, name)


def convert(
    picture: av.VideoFrame,
    format_name: str,
    colorspace: int | None = None,
    color_range: int | None = None,
) -> av.VideoFrame:
    # A frame's own `reformat` would build a new converter for every frame.
    if not hasattr(_per_thread, "reformatter"):
        _per_thread.reformatter = VideoReformatter()
    reformatter: VideoReformatter = _per_thread.reformatter
    return reformatter.reformat(
        picture,
        format=format_name,
        dst_colorspace=colorspace,
        dst_color_range=color_range,
        threads=1,
    )
