import os
import time
from datetime import UTC, datetime

import pytest

from passerby.agent.demo.scene import Scene
from passerby.agent.errors import OutputError
from passerby.agent.settings import Settings
from passerby.agent.write import encoder
from passerby.agent.write.archive import Archive
from passerby.agent.write.atomic import SIGNATURE


def put(folder, name, age_days, content=SIGNATURE):
    (path := folder / name).write_text(content.ljust(1000))
    os.utime(path, (time.time() - age_days * 86_400,) * 2)
    return name


@pytest.mark.parametrize(
    ("limits", "days_kept"),
    [({}, [9, 5, 1]), ({"keep_days": 7}, [5, 1]), ({"keep_gb": 1.5e-6}, [1])],
)
def test_retention_deletes_only_this_camera_s_own_oldest_files(tmp_path, limits, days_kept):
    own = {days: put(tmp_path, f"door_2020010{days}T000000.000Z.mp4", days) for days in (9, 5, 1)}
    others = [
        put(tmp_path, "holiday.mp4", 99),
        put(tmp_path, "back door_20200101T000000.000Z.mp4", 99),
        put(tmp_path, "door_20190101T000000.000Z.mp4", 99, "someone else's file, named like ours"),
    ]
    Archive(Settings(name="door", output=tmp_path, **limits)).prune()
    assert set(os.listdir(tmp_path)) == {*others, *(own[days] for days in days_kept)}


def test_a_moment_that_comes_twice_gets_a_new_name(tmp_path):
    archive, moment = (
        Archive(Settings(name="door", output=tmp_path)),
        datetime(2020, 1, 2, tzinfo=UTC),
    )
    archive.new_path(moment, ".mp4").touch()
    assert archive.new_path(moment, ".mp4").name == "door_20200102T000000.001Z.mp4"


def test_hardware_encoder_is_used_only_if_it_passes_its_trial(monkeypatch):
    picture = next(Scene((), (320, 240)).frames(1)).picture
    assert encoder.passes_trial("libx264", picture)
    monkeypatch.setattr(encoder, "_HARDWARE", {"h264_nvenc": "/"})
    monkeypatch.setattr(encoder, "passes_trial", lambda *_: True)
    assert encoder.choose_encoder("auto", picture) == "h264_nvenc"
    monkeypatch.setattr(encoder, "passes_trial", lambda *_: False)
    assert encoder.choose_encoder("auto", picture) == "libx264"
    with pytest.raises(OutputError, match="h264_nvenc does not work here"):
        encoder.choose_encoder("h264_nvenc", picture)


def test_a_disk_that_stays_full_does_not_wear_the_archive_away(tmp_path, monkeypatch):
    monkeypatch.setattr("passerby.agent.write.archive._FIRST_ROOM_BYTES", 1500)
    for day in range(1, 10):
        put(tmp_path, f"door_2020010{day}T000000.000Z.mp4", 10 - day)
    archive = Archive(Settings(name="door", output=tmp_path, keep_days=30))
    for _ in range(20):
        archive.make_room()
    assert len(os.listdir(tmp_path)) == 7
    archive.add(tmp_path / put(tmp_path, "door_20200201T000000.000Z.mp4", 0))
    archive.make_room()
    assert len(os.listdir(tmp_path)) == 7
    assert "door_20200103T000000.000Z.mp4" not in os.listdir(tmp_path)
