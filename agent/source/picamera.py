"""Raspberry Pi camera modules, through picamera2."""

import importlib
from collections.abc import Generator
from typing import Any

import av
from av.video.reformatter import ColorRange, Colorspace

from passerby.agent.errors import InputError, UsageError
from passerby.agent.source.frame import MICROSECOND, Frame, samples


def import_picamera2() -> Any:
    try:
        return importlib.import_module("picamera2")
    except (ImportError, ValueError) as error:
        raise UsageError(
            f"source: picamera2 cannot be imported ({error}); see docs/camera.md"
        ) from error


def picamera_frames(
    number: int, size: tuple[int, int], fps: int, timeout_s: float
) -> Generator[Frame, None, None]:
    try:
        camera = import_picamera2().Picamera2(number)
    except (RuntimeError, IndexError) as error:
        raise InputError(f"picamera:{number}: absent or in use ({error})") from error
    try:
        half = (size[0] // 4 * 2, size[1] // 4 * 2)
        camera.configure(
            camera.create_video_configuration(
                main={"format": "YUV420", "size": size},
                lores={"format": "YUV420", "size": half},
                controls={"FrameDurationLimits": (10**6 // fps,) * 2},
            )
        )
        streams = camera.camera_configuration()
        main_size, lores_size = streams["main"]["size"], streams["lores"]["size"]
        # libcamera may adjust either size, and only an exact half maps faces back correctly.
        is_half = all(
            abs(2 * small - full) <= 2 for small, full in zip(lores_size, main_size, strict=True)
        )
        colorspace = Colorspace.ITU709 if size[0] >= 1280 and size[1] >= 720 else Colorspace.ITU601
        camera.start()
        while True:
            # The buffers are copied, so that the request is back with the camera before a yield.
            with camera.captured_request(wait=timeout_s) as request:
                pts = request.get_metadata()["SensorTimestamp"] // 1000
                main = _picture(request, "main", main_size, pts, colorspace)
                lores = _picture(request, "lores", lores_size, pts, colorspace) if is_half else None
            yield Frame(main, half_size=lores)
    except TimeoutError:
        raise InputError(f"picamera:{number}: no frame for {timeout_s:g} s") from None
    finally:
        # A capture that timed out is still queued, and stopping would wait behind it.
        camera.cancel_all_and_flush()
        camera.close()


def _picture(
    request: Any, stream: str, size: tuple[int, int], pts: int, colorspace: int
) -> av.VideoFrame:
    """The array has 1.5 rows for each of the picture's, padded; chroma rows are half as long."""
    padded = request.make_array(stream)
    width, height = size
    chroma = padded[height:].reshape(2, height // 2, -1)[:, :, : width // 2]
    picture = av.VideoFrame(width, height, "yuv420p")
    for index, plane in enumerate((padded[:height, :width], *chroma)):
        samples(picture, index)[:] = plane
    picture.pts, picture.time_base = pts, MICROSECOND
    picture.colorspace, picture.color_range = colorspace, ColorRange.MPEG
    return picture
