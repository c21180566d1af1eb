import os
import re
import subprocess
import sys

import pytest

from tests.support.command import PASSERBY, passerby, passerby_json
from tests.support.media import read_clip
from tests.support.needs import package, program


def test_demo(tmp_path):
    result = passerby_json("demo", cwd=tmp_path)
    assert len(read_clip(tmp_path / result["video"])) == 100
    assert (tmp_path / result["comparison"]).stat().st_size > 10_000
    assert (result["summary"]["subjects"], result["summary"]["bystanders_covered"]) == (1, 3)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["redact", "a.jpg"], 2, "--output"),
        (["redact", "a.jpg", "-o", "out", "--style", "swirl"], 2, "style: "),
        (["run", "--source", "127.0.0.1/user=a_password=hunter2_channel=1"], 1, "no such file"),
        (["run", "--source", "rtsp://127.0.0.1/?password=a@hunter2"], 2, "%40"),
        (["fleet"], 2, "mqtt: "),
        (["run", "rtsp://admin:hunter2@127.0.0.1/live"], 2, "unexpected extra argument"),
        (["run", "--source", "rtsp:/admin:hunter2@127.0.0.1/live"], 1, "no such file"),
        (
            ["run", "--source", "/dev/video99", "--mqtt", "admin:hunter2@127.0.0.1"],
            2,
            "mqtt: expected",
        ),
    ],
)
def test_mistakes_get_one_line_without_the_password(tmp_path, arguments, status, cause):
    done = passerby(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert cause in done.stderr
    assert "hunter2" not in done.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, passerby.cli.main; print({'numpy', 'pydantic', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_run_opens_no_socket_but_the_broker_s_and_writes_only_its_output(
    tmp_path, clip, broker, runtime
):
    package(runtime)
    (home := tmp_path / "home").mkdir()
    # A bare environment, since both runtimes also fall silent on seeing variables such as CI.
    bare = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)}
    trace = [
        program("strace"),
        "-f",
        "-qq",
        "-o",
        tmp_path / "trace",
        "-e",
        "trace=socket,connect",
    ]
    command = [PASSERBY, "run", "--source", clip, "-o", tmp_path / "out", "--runtime", runtime]
    subprocess.run(
        [*trace, *command, "--mqtt", broker.url], env=bare, check=True, capture_output=True
    )
    calls = (tmp_path / "trace").read_text()
    assert calls.count("socket(AF_INET") == 1
    assert f'htons({broker.port}), sin_addr=inet_addr("127.0.0.1")' in calls
    assert list(home.iterdir()) == []


def test_doctor_passes_a_sound_set_up_and_names_each_fault(tmp_path, clip, broker):
    arguments = ["doctor", "-o", tmp_path / "out", "--mqtt", broker.url]
    checks = {
        check["check"]: check["detail"]
        for check in passerby_json(*arguments, "--source", clip)["checks"]
    }
    assert "960x540" in checks["camera"]
    assert re.match(r"can hold about \d+ frames a second at 960x540", checks["speed"])
    broker.stop()
    done = passerby(*arguments, "--source", "/dev/video99")
    assert done.returncode == 1
    assert re.findall(r"FAILED +(\w+)", done.stdout) == ["camera", "broker"]
    assert not (tmp_path / "out").exists()
