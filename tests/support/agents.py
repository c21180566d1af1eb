"""The camera agent in this process, fed by a live camera that never ends."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction

import av

from passerby.agent.demo.scene import Figure, Scene
from passerby.agent.jobs.camera import run_camera
from passerby.agent.settings import Settings
from passerby.agent.source.cameras import Camera
from passerby.agent.source.frame import Frame, to_encodable
from tests.support.media import is_black, read_clip

STILL = Scene((Figure(0.5, 0.4, 0.3),), (320, 240))
STILL_FACE = STILL.face_boxes(0)[0]


def live_camera(fps=20, scene=STILL):
    def frames():
        image = scene.image_bgr(0)
        for index in itertools.count():
            time.sleep(1 / fps)
            picture = to_encodable(av.VideoFrame.from_ndarray(image, "bgr24"))
            picture.pts, picture.time_base = index, Fraction(1, fps)
            yield Frame(picture)

    return Camera("test camera", frames, is_live=True)


@contextmanager
def agent(folder, camera=None, **settings):
    """Yields the future of the agent's result. Every face is covered in black."""
    defaults = {
        "name": "door",
        "cover": "all",
        "style": "black",
        "segment_s": 1,
        "summary_interval_s": 0.5,
    }
    if camera is None and "source" not in settings:
        camera = live_camera()
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(
            run_camera, Settings(output=folder, **defaults | settings), stop, camera
        )
        try:
            yield result
        finally:
            stop.set()


def segments(folder):
    return sorted(folder.glob("*.mp4"))


def covered_frames(folder, face=STILL_FACE):
    """How many frames were saved, having checked that all files play and hide the face."""
    assert not list(folder.glob(".*"))
    frames = read_clip(*segments(folder))
    assert all(is_black(image, face) for _, image in frames)
    return len(frames)
