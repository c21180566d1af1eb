import os
import shutil
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from passerby.agent.api import Settings, run_camera
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.errors import HangError, ModelError
from passerby.agent.jobs import camera as camera_job
from passerby.agent.report import systemd
from passerby.agent.write import recorder
from tests.support.agents import STILL, STILL_FACE, agent, covered_frames, segments
from tests.support.command import wait_until
from tests.support.media import is_black, read_clip, write_clip


@pytest.fixture
def before_sweep(monkeypatch):
    """A list of functions, each called before every sweep."""
    hooks, sweep = [], FaceDetector.sweep

    def hooked(*arguments):
        for hook in hooks.copy():
            hook()
        return sweep(*arguments)

    monkeypatch.setattr(FaceDetector, "sweep", hooked)
    return hooks


def fail():
    raise ModelError("the network broke")


def alerts(listener, kind):
    return [alert["active"] for alert in listener.objects("/alert") if alert["kind"] == kind]


def test_frames_are_dropped_while_inference_raises(tmp_path, broker, before_sweep):
    output = tmp_path / "out"
    with broker.client() as listener, agent(output, mqtt=broker.url) as result:
        wait_until(lambda: segments(output))
        before_sweep.append(fail)
        wait_until(lambda: alerts(listener, "inference_failed") == [True])
        before_sweep.clear()
        wait_until(lambda: alerts(listener, "inference_failed") == [True, False])
    assert covered_frames(output) == result.result().frames
    assert result.result().dropped_frames > 0


def test_inference_that_raises_on_a_file_is_an_error(tmp_path, clip, before_sweep):
    before_sweep.append(fail)
    with pytest.raises(ModelError):
        run_camera(Settings(source=str(clip), output=tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_hang_starves_the_watchdog_and_ends_the_agent(tmp_path, before_sweep, monkeypatch):
    release, fed_s = threading.Event(), []
    monkeypatch.setattr(camera_job, "HANG_S", 3)
    monkeypatch.setattr(
        systemd, "notify", lambda state: state == "WATCHDOG=1" and fed_s.append(time.monotonic())
    )
    try:
        with agent(tmp_path) as result:
            wait_until(lambda: segments(tmp_path))
            before_sweep.append(release.wait)
            with pytest.raises(HangError):
                result.result(20)
        assert time.monotonic() - fed_s[-1] > 2
    finally:
        release.set()
    wait_until(lambda: not list(tmp_path.glob(".*")))
    assert covered_frames(tmp_path) > 10


def test_slow_pipeline_drops_frames_and_passes_none_unexamined(tmp_path, broker, before_sweep):
    output, examined = tmp_path / "out", []
    before_sweep.append(lambda: examined.append(time.sleep(1)))
    with broker.client() as listener, agent(output, mqtt=broker.url, sweep_interval_s=0) as result:
        wait_until(lambda: alerts(listener, "overload") and segments(output))
    assert covered_frames(output) == result.result().frames == len(examined)
    assert result.result().dropped_frames > 5


@pytest.mark.parametrize("jump", [timedelta(days=400), timedelta(days=-400)])
def test_clock_jump_loses_and_deletes_nothing(tmp_path, monkeypatch, jump):
    class Jumped(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + jump

    real_time = time.time
    with agent(tmp_path, keep_days=1) as result:
        wait_until(lambda: segments(tmp_path))
        monkeypatch.setattr(recorder, "datetime", Jumped)
        monkeypatch.setattr(time, "time", lambda: real_time() + jump.total_seconds())
        wait_until(lambda: len(segments(tmp_path)) > 2)
    assert covered_frames(tmp_path) == result.result().frames
    assert list(tmp_path.glob(f"door_{datetime.now(UTC) + jump:%Y}*"))


@pytest.mark.parametrize(
    ("settings", "mount"),
    [
        ({"rotate": 90}, np.rot90),
        ({"rotate": 180}, lambda i: np.rot90(i, 2)),
        ({"rotate": 270, "flip": "vertical"}, lambda i: np.rot90(i[::-1], -1)),
    ],
)
def test_mounted_camera_is_recorded_upright(tmp_path, settings, mount):
    source = write_clip(tmp_path / "a.mp4", [mount(STILL.image_bgr(0))] * 3)
    with agent(tmp_path / "out", source=str(source), **settings) as result:
        result.result(30)
    assert covered_frames(tmp_path / "out") == 3
    saved = read_clip(*segments(tmp_path / "out"))[0][1]
    assert np.abs(saved[:, :80].astype(int) - STILL.image_bgr(0)[:, :80]).mean() < 6


def test_watched_folder_waits_for_whole_files_and_does_each_once(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    output, content = tmp_path / "out", cv2.imencode(".jpg", STILL.image_bgr(0))[1].tobytes()
    with agent(output, source=str(inbox)) as result:
        (inbox / "slow.jpg").write_bytes(content[:4000])
        (inbox / "quick.jpg").write_bytes(content)
        wait_until((output / "quick.jpg").exists)
        time.sleep(1)
        assert os.listdir(output) == ["quick.jpg"]
        (inbox / "slow.jpg").write_bytes(content)
        wait_until((output / "slow.jpg").exists)
    assert result.result().frames == 2
    assert is_black(cv2.imread(str(output / "slow.jpg")), STILL_FACE)
    with agent(output, source=str(inbox)) as restarted:
        time.sleep(2)
    assert restarted.result().frames == 0


def test_slow_mjpeg_camera_keeps_real_time_and_survives_damaged_frames(tmp_path):
    picture = cv2.imencode(".jpg", STILL.image_bgr(0))[1].tobytes()

    class Mjpeg(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for index in range(200):
                    body = picture[:200] if index % 8 == 7 else picture
                    head = f"--frame\r\nContent-Length: {len(body)}\r\n"
                    head += "Content-Type: image/jpeg\r\n\r\n"
                    self.wfile.write(head.encode() + body + b"\r\n")
                    time.sleep(0.2)

    with ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with agent(tmp_path, source=f"http://127.0.0.1:{server.server_port}/"):
            wait_until(lambda: len(segments(tmp_path)) >= 3)
    assert 12 <= covered_frames(tmp_path) <= 25


def test_recording_resumes_when_its_folder_is_deleted(tmp_path):
    output = tmp_path / "out"
    with agent(output, segment_s=60):
        wait_until(lambda: list(output.glob(".*")))
        shutil.rmtree(output)
        wait_until(lambda: list(output.glob(".*")))
    assert covered_frames(output) > 0


def test_watched_file_that_is_replaced_at_once_is_done_again(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    saved = tmp_path / "out" / "a.png"
    with agent(saved.parent, source=str(inbox)):
        for height in (40, 50):
            cv2.imwrite(str(inbox / "a.png"), np.zeros((height, 60), np.uint8))
            wait_until(
                lambda height=height: saved.exists() and len(cv2.imread(str(saved))) == height
            )
