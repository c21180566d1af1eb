"""Against a fake that follows picamera2's picamera2.py and request.py (commit 3e6dff0)."""

import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from passerby.agent.demo.scene import Figure, Scene
from passerby.agent.source.picamera import picamera_frames
from tests.support.agents import agent, covered_frames, segments
from tests.support.command import wait_until

# Not a multiple of the stride, and large enough that some frames are searched at half size.
SIZE = (1000, 600)
SCENE = Scene((Figure(0.8, 0.4, 0.2),), SIZE)


class FakePicamera2:
    opened = ()
    frames_until_stall = float("inf")

    def __init__(self, camera_num=0):
        self.held, self.served, self.is_open, self.has_pending_job = 0, 0, True, False
        type(self).opened += (self,)

    def create_video_configuration(self, main, lores, controls):
        return {"main": main, "lores": lores, "controls": controls}

    def configure(self, config):
        for stream in (config["main"], config["lores"]):
            assert stream["format"] == "YUV420"
            assert type(stream["size"]) is tuple
            assert stream["size"][0] % 2 == stream["size"][1] % 2 == 0
            stream["stride"] = -(-stream["size"][0] // 64) * 64
        self.config = config

    def camera_configuration(self):
        return self.config

    def start(self):
        self.arrays = {name: self._padded(self.config[name]) for name in ("main", "lores")}

    def _padded(self, stream):
        (width, height), stride = stream["size"], stream["stride"]
        image = cv2.resize(SCENE.image_bgr(0), (width, height), interpolation=cv2.INTER_AREA)
        padded = cv2.copyMakeBorder(
            image, 0, 0, 0, stride - width, cv2.BORDER_CONSTANT, value=(255, 0, 255)
        )
        return cv2.cvtColor(padded, cv2.COLOR_BGR2YUV_I420)

    @contextmanager
    def captured_request(self, wait=None):
        if self.served >= self.frames_until_stall:
            self.has_pending_job = True
            raise TimeoutError
        time.sleep(0.04)
        self.held, self.served = self.held + 1, self.served + 1
        try:
            yield SimpleNamespace(
                make_array=lambda name: self.arrays[name].copy(),
                get_metadata=lambda: {"SensorTimestamp": 10**12 + self.served * 40_000_000},
            )
        finally:
            self.held -= 1

    def cancel_all_and_flush(self):
        self.has_pending_job = False

    def close(self):
        assert not self.has_pending_job, "stop() would wait for ever"
        self.is_open = False


@pytest.fixture
def fake(monkeypatch):
    camera = type("Picamera2", (FakePicamera2,), {})
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=camera))
    return camera


def test_stride_is_removed_from_both_streams_and_no_request_is_held(fake):
    frames = picamera_frames(0, SIZE, 25, 1)
    frame, expected = next(frames), SCENE.image_bgr(0).astype(int)
    assert fake.opened[0].held == 0
    assert np.abs(frame.upright_bgr() - expected).mean() < 3
    fake.opened[0].arrays["main"][:] = 0
    assert np.abs(next(frames).half_size_bgr() - expected[::2, ::2]).mean() < 5
    frames.close()
    assert not fake.opened[0].is_open


def test_agent_records_and_reopens_a_camera_that_stalls(tmp_path, fake):
    fake.frames_until_stall = 15
    with agent(tmp_path, source="picamera", capture_size=SIZE):
        wait_until(lambda: len(segments(tmp_path)) >= 2)
    assert covered_frames(tmp_path, SCENE.face_boxes(0)[0]) >= 10
    assert len(fake.opened) >= 2
    assert not any(camera.held or camera.is_open for camera in fake.opened)
