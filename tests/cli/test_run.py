import json
import re
import resource
import signal
import socket
import time
from datetime import datetime

import av
import jsonschema
import pytest

from tests.support.agents import STILL, STILL_FACE, covered_frames, segments
from tests.support.command import passerby, running, wait_until
from tests.support.media import is_black, is_unchanged, read_clip, write_clip
from tests.support.needs import REPOSITORY
from tests.support.servers import free_port

ALL_BLACK = ("--cover", "all", "--style", "black", "--name", "door")
SHORT = {"PASSERBY_SEGMENT_S": 1, "PASSERBY_SUMMARY_INTERVAL_S": 0.5}


def still_clip(path, size_wh=(320, 240)):
    image = STILL.image_bgr(0)
    canvas = image.repeat(2, axis=1)[:, : size_wh[0]] * 0 + 128
    canvas[:, :320] = image
    return write_clip(
        path, [canvas] * 10, fps=10, prepare=lambda _, stream: stream.options.update(bf="0")
    )


@pytest.fixture
def camera(tmp_path, rtsp):
    with rtsp.publishing(still_clip(tmp_path / "still.mp4")):
        yield rtsp.url("camera")


def test_file_is_recorded_whole_in_segments_and_reported(tmp_path, scene, clip, broker):
    output = tmp_path / "out"
    with broker.client() as listener:
        arguments = [
            "--source",
            clip,
            "-o",
            output,
            "--name",
            "Tür 1",
            "--style",
            "black",
            "--mqtt",
            broker.url,
        ]
        done = passerby(
            "run", *arguments, env={"PASSERBY_SEGMENT_S": 1, "PASSERBY_STILL_INTERVAL_S": 2}
        )
        wait_until(lambda: listener.texts("passerby/Tür 1/status") == ["online", "offline"])
    assert done.returncode == 0
    assert [len(read_clip(path)) for path in segments(output)] == [10, 10, 10]
    assert len(list(output.glob("Tür 1_*Z.jpg"))) == 2
    for index, (_, image) in enumerate(read_clip(*segments(output))):
        *passing, posing = scene.face_boxes(index / 10)
        assert all(is_black(image, box) for box in passing)
        assert (
            is_black(image, posing)
            if index < 10
            else is_unchanged(image, scene.image_bgr(index / 10), posing)
        )
    [summary] = listener.objects("/summary")
    jsonschema.validate(summary, json.loads((REPOSITORY / "docs/schemas/summary.json").read_text()))
    counts = [
        summary[key]
        for key in ("frames", "dropped_frames", "people", "subjects", "bystanders_covered")
    ]
    assert counts == [30, 0, 4, 1, 3]
    with broker.client() as latecomer:
        assert wait_until(lambda: latecomer.texts("/status")) == ["offline"]


def test_summary_goes_to_the_log_without_a_broker_and_an_absent_one_stops_nothing(tmp_path, clip):
    done = passerby("run", "--source", clip, "-o", tmp_path / "a")
    assert json.loads(re.search("summary (.*)", done.stderr)[1])["frames"] == 30
    done = passerby(
        "run", "--source", clip, "-o", tmp_path / "b", "--mqtt", f"mqtt://127.0.0.1:{free_port()}"
    )
    assert (done.returncode, len(read_clip(*segments(tmp_path / "b")))) == (0, 30)
    assert "Connection refused" in done.stderr


@pytest.mark.parametrize("address", ["{}/notify", "@{}/notify"])
def test_systemd_is_told_of_start_progress_and_sigterm(tmp_path, camera, broker, address):
    output, address = tmp_path / "out", address.format(tmp_path)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, broker.client() as listener:
        systemd.bind(address.replace("@", "\0"))
        systemd.settimeout(20)
        arguments = ["run", "--source", camera, "-o", output, "--mqtt", broker.url, *ALL_BLACK]
        with running(
            tmp_path / "log", *arguments, env=SHORT | {"NOTIFY_SOCKET": address}
        ) as process:
            assert systemd.recv(99) == b"READY=1"
            while len(segments(output)) < 2:
                assert systemd.recv(99) == b"WATCHDOG=1"
            process.send_signal(signal.SIGTERM)
            assert set(iter(lambda: systemd.recv(99), b"STOPPING=1")) <= {b"WATCHDOG=1"}
            assert process.wait(10) == 0
        wait_until(lambda: listener.texts("/status") == ["online", "offline"])
    assert covered_frames(output) == sum(
        summary["frames"] for summary in listener.objects("/summary")
    )


def test_kill_9_loses_under_two_seconds_and_sends_the_will(tmp_path, camera, broker):
    output = tmp_path / "out"
    arguments = ["run", "--source", camera, "-o", output, *ALL_BLACK]
    with broker.client() as listener:
        with running(tmp_path / "log", *arguments, "--mqtt", broker.url):
            wait_until(lambda: list(output.glob(".*")))
            time.sleep(3)
            killed_at = time.time()
        wait_until(lambda: listener.texts("/status") == ["online", "offline"])
    assert segments(output) == []
    [unfinished] = output.glob(".*")
    with unfinished.open("ab") as file:
        file.write(b"\0\0\1\0moof torn by a power cut")
    with running(tmp_path / "log", "run", "--source", "/dev/video99", "-o", output, *ALL_BLACK):
        [recovered] = wait_until(lambda: segments(output))
    began_at = datetime.strptime(recovered.stem, "door_%Y%m%dT%H%M%S.%f%z").timestamp()
    assert killed_at - 2 < began_at + covered_frames(output) / 10 < killed_at + 1


def test_camera_that_is_late_stalls_and_returns_at_another_size(tmp_path, rtsp, broker):
    output = tmp_path / "out"
    arguments = [
        "run",
        "--source",
        rtsp.url("camera"),
        "-o",
        output,
        "--mqtt",
        broker.url,
        *ALL_BLACK,
    ]

    def stalls():
        return [
            alert["active"]
            for alert in listener.objects("/alert")
            if alert["kind"] == "camera_stalled"
        ]

    with broker.client() as listener, running(tmp_path / "log", *arguments, env=SHORT) as process:
        wait_until(lambda: stalls() == [True])
        with rtsp.publishing(still_clip(tmp_path / "a.mp4")) as publisher:
            wait_until(lambda: segments(output))
            publisher.send_signal(signal.SIGSTOP)
            wait_until(lambda: stalls() == [True, False, True])
        with rtsp.publishing(still_clip(tmp_path / "b.mp4", (400, 240))):
            wait_until(lambda: read_clip(segments(output)[-1])[0][1].shape[1] == 400)
            process.terminate()
            assert process.wait(10) == 0
    assert covered_frames(output) > 10


@pytest.mark.parametrize("is_right", [True, False])
def test_awkward_camera_password_works_and_is_never_shown(tmp_path, rtsp, broker, is_right):
    user, password = rtsp.LOGIN
    source = rtsp.url("private", f"{user}:{password}{'' if is_right else '%zz/?'}@")
    output, log = tmp_path / "out", tmp_path / "log"
    arguments = ["run", "--source", source, "-o", output, "--mqtt", broker.url, *ALL_BLACK]
    with (
        rtsp.publishing(still_clip(tmp_path / "a.mp4"), "private"),
        broker.client() as listener,
        running(log, *arguments, env=SHORT),
    ):
        wait_until(
            lambda: segments(output) if is_right else "401" in "".join(listener.texts("/alert"))
        )
    everything = log.read_text() + "".join(listener.texts(""))
    assert not re.search(r"p@ss|p%40ss|w\*rd|w%2Ard", everything)


def test_redacted_stream_reaches_a_recorder_behind_us(tmp_path, rtsp, camera):
    def first_frames():
        try:
            with av.open(
                rtsp.url("redacted"), options={"rtsp_transport": "tcp"}, timeout=10
            ) as stream:
                frames = stream.decode(video=0)
                return [next(frames).to_ndarray(format="bgr24") for _ in range(10)]
        except av.FFmpegError:
            return None

    arguments = ["run", "--source", camera, "-o", tmp_path / "out", *ALL_BLACK]
    with running(tmp_path / "log", *arguments, env={"PASSERBY_STREAM_TO": rtsp.url("redacted")}):
        images = wait_until(first_frames)
    assert all(is_black(image, STILL_FACE) and image.mean() > 60 for image in images)


def test_full_disk_raises_an_alert_and_recording_resumes_when_there_is_room(
    tmp_path, camera, broker
):
    output = tmp_path / "out"
    arguments = ["run", "--source", camera, "-o", output, "--mqtt", broker.url, *ALL_BLACK]

    def alerts():
        return [
            alert["active"] for alert in listener.objects("/alert") if alert["kind"] == "disk_full"
        ]

    with broker.client() as listener, running(tmp_path / "log", *arguments, env=SHORT) as process:
        wait_until(lambda: segments(output))
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (3000, limits[1]))
        wait_until(lambda: alerts() == [True])
        time.sleep(2)
        saved = len(segments(output))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        wait_until(lambda: alerts() == [True, False] and len(segments(output)) > saved)
        process.terminate()
        assert process.wait(10) == 0
    assert covered_frames(output) >= 20
