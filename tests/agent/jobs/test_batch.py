import json
import os
import signal
import threading

import pytest
from PIL import Image

from passerby.agent.api import Settings, UsageError, redact_files
from passerby.agent.jobs import plan
from tests.support.command import passerby, passerby_json, running, wait_until
from tests.support.media import save
from tests.support.needs import package


@pytest.fixture
def shoot(tmp_path, scene):
    for number in range(24):
        save(
            tmp_path / "shoot" / f"day {number % 2}" / f"{number}.jpg", scene.image_bgr(number / 20)
        )
    return tmp_path / "shoot"


def redone(batch):
    assert not batch.failed
    return [file.path.name for file in batch.files if not file.skipped]


def test_only_what_changed_is_done_again(tmp_path, shoot, scene):
    day, output = shoot / "day 0", tmp_path / "out"
    first, second = redact_files(day, output), redact_files(day, output)
    assert (len(redone(first)), redone(second)) == (12, [])
    assert [(f.faces, f.subjects) for f in second.files] == [
        (f.faces, f.subjects) for f in first.files
    ]
    times = (day / "2.jpg").stat()
    save(day / "2.jpg", scene.image_bgr(2))
    os.utime(day / "2.jpg", ns=(times.st_atime_ns, times.st_mtime_ns))
    (output / "4.jpg").unlink()
    assert redone(redact_files(day, output)) == ["2.jpg", "4.jpg"]
    assert len(redone(redact_files(day, output, Settings(style="black")))) == 12


def test_killed_run_resumes_and_leaves_nothing_unfinished(tmp_path, shoot):
    output = tmp_path / "out"
    with running(tmp_path / "log", "redact", shoot, "-o", output):
        wait_until(lambda: len(list(output.glob(".passerby/results/*.json"))) >= 3)
    files = passerby_json("redact", shoot, "-o", output)["files"]
    assert 3 <= sum(file["skipped"] for file in files) < len(files) == 24
    assert list(output.glob("day */.*")) == []


def test_dry_run_writes_nothing_and_names_what_cannot_work(tmp_path, shoot):
    (shoot / "old.avi").touch()
    done = passerby("redact", shoot, "-o", tmp_path / "out", "--dry-run")
    assert (done.returncode, done.stdout.count(" -> ")) == (1, 24)
    assert "old.avi: unsupported" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_second_card_with_the_same_names_replaces_nothing(tmp_path, scene):
    first, second = (
        save(tmp_path / card / "1.jpg", scene.image_bgr(n)) for n, card in enumerate("ab")
    )
    saved = redact_files(first, tmp_path / "out").files[0].output.read_bytes()
    assert "was made from" in redact_files(second, tmp_path / "out").failed[0].error
    assert (tmp_path / "out" / "1.jpg").read_bytes() == saved
    first.unlink()
    assert "was made from" in redact_files(second, tmp_path / "out").failed[0].error


def test_a_retouched_output_is_kept_and_a_broken_one_is_made_again(tmp_path, scene):
    os.utime(path := save(tmp_path / "1.jpg", scene.image_bgr(0)), (1e9, 1e9))
    output = redact_files(path, tmp_path / "out").files[0].output
    image = Image.open(output)
    image.convert("L").save(output, exif=image.getexif())
    assert "was edited after" in redact_files(path, tmp_path / "out").failed[0].error
    output.write_bytes(output.read_bytes()[:5000])
    assert redone(redact_files(path, tmp_path / "out")) == ["1.jpg"]


def test_deleted_photos_and_a_server_s_thumbnails_are_not_delivered(tmp_path, shoot):
    (shoot / "day 0").rename(shoot / ".Trashes")
    (shoot / "day 1").rename(shoot / "@eaDir")
    batch = redact_files(shoot, tmp_path / "out")
    assert (batch.files, len(batch.ignored)) == ([], 24)


def test_names_that_differ_in_case_clash_only_where_the_disk_ignores_it(
    tmp_path, scene, monkeypatch
):
    inputs = [save(tmp_path / name, scene.image_bgr(0)) for name in ("a.jpg", "A.JPG")]
    assert len(redone(redact_files(inputs, tmp_path / "out"))) == 2
    monkeypatch.setattr(plan, "_ignores_case", lambda _: True)
    with pytest.raises(UsageError, match="would both be saved"):
        redact_files(inputs, tmp_path / "card")


def test_name_that_is_not_text_is_recorded_and_resumed(tmp_path, scene):
    path = save(tmp_path / "a.jpg", scene.image_bgr(0)).rename(
        tmp_path / os.fsdecode(b"caf\xe9.jpg")
    )
    assert [len(redone(redact_files(path, tmp_path / "out"))) for _ in range(2)] == [1, 0]


def test_records_are_private_versioned_and_hold_no_pixels(tmp_path, shoot):
    redact_files(shoot / "day 0" / "0.jpg", tmp_path / "out")
    [record] = (tmp_path / "out" / ".passerby").rglob("*.json")
    assert record.parents[1].stat().st_mode & 0o077 == 0
    assert json.loads(record.read_bytes())["version"] == 1
    assert record.stat().st_size < 4000


def test_cluster_finishes_although_a_worker_is_killed(tmp_path, shoot):
    package("distributed")
    from distributed import LocalCluster

    (shoot / "bad.jpg").write_text("junk")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        killed = threading.Event()

        def kill_one(done, total):
            if done >= 4 and not killed.is_set():
                killed.set()
                os.kill(cluster.workers[0].pid, signal.SIGKILL)

        batch = redact_files(
            shoot, tmp_path / "out", progress=kill_one, cluster=cluster.scheduler_address
        )
    assert killed.is_set()
    assert [file.path.name for file in batch.failed] == ["bad.jpg"]
    for file in redact_files(shoot, tmp_path / "local").files[1:]:
        assert (
            file.output.read_bytes()
            == (tmp_path / "out" / file.path.relative_to(shoot)).read_bytes()
        )
