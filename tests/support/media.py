from fractions import Fraction

import av
import cv2
import numpy as np

from passerby.agent.demo.scene import Figure, Scene

_RED, _BLUE, _GREEN, _YELLOW = (40, 40, 190), (170, 80, 30), (70, 140, 50), (50, 200, 220)
_BLACK, _WHITE = (30, 30, 30), (225, 225, 225)
_OUTFITS = [
    (_BLACK, _GREEN), (_RED, _BLUE), (_GREEN, _BLACK), (_WHITE, _YELLOW), (_BLUE, _WHITE),
    (_YELLOW, _RED), (_RED, _BLACK), (_BLUE, _GREEN),
]  # fmt: skip


def write_clip(
    path, images_bgr, fps=25, *, times_ms=None, sound=False, pix_fmt="yuv420p", prepare=None
):
    with av.open(str(path), "w", options={"movflags": "faststart"}) as output:
        stream = output.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "16", "bf": "2"})
        stream.height, stream.width = images_bgr[0].shape[:2]
        stream.pix_fmt = pix_fmt
        stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(output, stream)
        times_ms = times_ms or [round(1000 * index / fps) for index in range(len(images_bgr))]
        if sound:
            _add_tone(output, times_ms[-1] / 1000)
        for image, time_ms in zip(images_bgr, times_ms, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def _add_tone(output, duration_s):
    track = output.add_stream("aac", 16000, layout="mono")
    wave = np.sin(np.arange(int(16000 * duration_s), dtype=np.float32) / 6)[None] / 2
    frame = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
    frame.sample_rate, frame.pts = 16000, 0
    output.mux(track.encode(frame) + track.encode(None))


def read_clip(*paths):
    """Each frame's time and BGR pixels, as stored."""
    frames = []
    for path in paths:
        with av.open(str(path)) as container:
            frames += [(f.time, f.to_ndarray(format="bgr24")) for f in container.decode(video=0)]
    return frames


def core(image, box_xyxy):
    x0, y0, x1, y1 = box_xyxy
    width, height = x1 - x0, y1 - y0
    rows = slice(max(0, round(y0 + height / 5)), round(y1 - height / 6))
    return image[rows, max(0, round(x0 + width / 6)) : round(x1 - width / 6)]


def is_black(image, box_xyxy):
    return (np.atleast_3d(core(image, box_xyxy))[..., :3].max(axis=2) < 32).mean() > 0.95


def is_unchanged(image, original, box_xyxy):
    return np.abs(core(image, box_xyxy).astype(int) - core(original, box_xyxy)).mean() < 8


def portrait(data, person, number=0):
    return cv2.imread(str(sorted((data / "lfw" / f"{person:03}").iterdir())[number]))


def save(path, image_bgr):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), image_bgr)
    return path


def dressed(*people, size_wh=(960, 720)):
    """Figures with whole bodies. Each person is an x, a face height, and an outfit."""
    scene = Scene(tuple(Figure(x, 0.15, height) for x, height, _ in people), size_wh)
    image, faces = Scene((), size_wh).image_bgr(0), scene.face_boxes(0)
    heads = scene.image_bgr(0)
    for (x0, y0, x1, y1), (*_, outfit) in zip(faces.astype(int), people, strict=True):
        width, height, rng = x1 - x0, y1 - y0, np.random.default_rng(outfit)
        columns = slice(max(0, x0 - width), x1 + width)
        image[: y1 + height // 6, columns] = heads[: y1 + height // 6, columns]
        colours = np.repeat(_OUTFITS[outfit], 3 * height, axis=0)[:, None]
        folds = cv2.resize(rng.normal(1, 0.12, (14, 7)), (3 * width, 6 * height))
        cloth = (colours * folds[..., None]).clip(0, 255)
        body = image[y1 + height // 6 :, columns][: len(cloth)]
        body[:] = cloth[: body.shape[0], : body.shape[1]]
    return image, faces
