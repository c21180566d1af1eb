import json
import resource
import shutil

import cv2
import numpy as np
import pytest

from passerby.agent.demo.scene import Scene
from tests.support.command import passerby, running, wait_until
from tests.support.media import save


@pytest.fixture
def shoot(tmp_path, scene):
    (folder := tmp_path / "shoot" / "day 1").mkdir(parents=True)
    cv2.imwrite(str(folder / "street.jpg"), scene.image_bgr(1))
    cv2.imwrite(str(folder.parent / "empty.PNG"), Scene((), (320, 240)).image_bgr(0))
    return folder.parent


def names(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(str(path) for path in files if ".passerby" not in path.parts)


def test_bad_files_get_one_line_each_and_the_rest_are_done(tmp_path, shoot):
    (shoot / "notes.txt").write_text("not a picture")
    (shoot / "junk\x1b[2J.jpg").write_text("junk")
    (shoot / "zero.mp4").touch()
    (shoot / "phone.jxl").write_text("junk")
    (shoot / "half.jpg").write_bytes((shoot / "day 1/street.jpg").read_bytes()[:30_000])
    done = passerby("redact", shoot, tmp_path / "absent.jpg", "-o", tmp_path / "out")
    assert done.returncode == 1
    assert names(tmp_path / "out") == ["day 1/street.jpg", "empty.PNG"]
    causes = [
        "half.jpg: damaged",
        r"junk\x1b[2J.jpg: not a JPEG",
        "phone.jxl: unsupported",
        "absent.jpg: no such",
        "zero.mp4: not a video",
    ]
    lines = done.stderr.splitlines()
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 5
    assert "Saved 2 of 7 files" in done.stdout
    assert f"No face found: {shoot / 'empty.PNG'}" in done.stdout


def test_json_gives_roles_and_a_second_run_does_not_read_the_first_s_output(shoot):
    for _ in range(2):
        done = passerby("redact", shoot, "-o", shoot / "out", "--json")
        result = json.loads(done.stdout)
        assert (done.returncode, len(result["files"])) == (0, 2)
    street = result["files"][1]
    assert (street["subjects"], street["bystanders"]) == (1, 3)
    assert all(face["reason"] for face in street["faces"])
    assert result["no_face"] == [str(shoot / "empty.PNG")]


def test_plans_that_would_harm_an_original_are_refused_before_any_write(tmp_path, shoot):
    (tmp_path / "link").symlink_to(shoot)
    twin = shutil.copytree(shoot, tmp_path / "twin")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for inputs, output in [
        ([shoot], shoot),
        ([shoot / "empty.PNG"], tmp_path / "link"),
        ([shoot, twin], tmp_path / "out"),
    ]:
        assert passerby("redact", *inputs, "-o", output).returncode == 2
    onto_other_originals = passerby("redact", shoot, "-o", twin)
    assert onto_other_originals.returncode == 1
    assert "is not Passerby's" in onto_other_originals.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_kill_leaves_nothing_under_the_final_name(tmp_path, clip):
    output = tmp_path / "out"
    with running(tmp_path / "log", "redact", clip, "-o", output):
        wait_until(lambda: output.exists() and names(output))
    assert not (output / clip.name).exists()


def test_failed_write_leaves_no_file(tmp_path, shoot, clip):
    done = passerby(
        "redact", shoot / "day 1", clip, "-o", tmp_path / "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )  # fmt: skip
    assert (done.returncode, done.stderr.count("cannot be written")) == (1, 2)
    assert names(tmp_path / "out") == []


def test_the_smallest_and_thinnest_pictures_stop_no_command(tmp_path):
    for width, height in ((1, 1), (1, 3000), (3000, 2), (40_000, 70)):
        save(tmp_path / "odd" / f"{width}.png", np.full((height, width, 3), 99, np.uint8))
    for command in ("redact", "risk", "audit"):
        done = passerby(command, tmp_path / "odd", "-o", tmp_path / command)
        assert (done.returncode, done.stderr) == (0, "")
