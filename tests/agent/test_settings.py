import pytest

from passerby.agent.errors import UsageError
from passerby.agent.settings import load_settings


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (file := tmp_path / "a.toml").write_text('style = "white"\ncover = "all"\nsegment_s = 5')
    monkeypatch.setenv("PASSERBY_STYLE", "blur")
    monkeypatch.setenv("PASSERBY_SEGMENT_S", "7")
    settings = load_settings(file, style="black", cover=None)
    assert (settings.style, settings.segment_s, settings.cover) == ("black", 7, "all")


def test_file_as_a_windows_editor_saves_it(tmp_path):
    (file := tmp_path / "a.toml").write_bytes(
        b'\xef\xbb\xbfCover = "ALL"\r\n\r\nsegment-s = 5\r\nname = 7\r\n'
    )
    settings = load_settings(file)
    assert (settings.cover, settings.segment_s, settings.name) == ("all", 5, "7")


def test_variables_can_hold_zones_sizes_and_angles(monkeypatch):
    monkeypatch.setenv("PASSERBY_COVERED_ZONES", "[[[0,0],[1,0],[0,1]]]")
    monkeypatch.setenv("PASSERBY_CAPTURE_SIZE", "1920 X 1080")
    monkeypatch.setenv("PASSERBY_ROTATE", "90")
    settings = load_settings()
    assert settings.covered_zones == (((0, 0), (1, 0), (0, 1)),)
    assert (settings.capture_size, settings.rotate) == ((1920, 1080), 90)


@pytest.mark.parametrize(
    "line",
    [
        'covre = "all"',
        "face_threshold = 1",
        "subject_threshold = 0",
        "segment_s = nan",
        'name = "a/b"',
        'name = "#"',
        'name = ""',
        "rotate = 45",
        "covered_zones = [[[0, 0], [640, 0], [0, 480]]]",
        'mqtt = ["mqtt://u:hunter2@host"]',
    ],
)
def test_bad_setting_is_named_without_its_value(tmp_path, line):
    (file := tmp_path / "a.toml").write_text(line)
    with pytest.raises(UsageError, match=f"a.toml: {line.split()[0]}: ") as raised:
        load_settings(file)
    assert "hunter2" not in str(raised.value)


def test_misspelt_variable_is_named(monkeypatch):
    monkeypatch.setenv("PASSERBY_COVRE", "all")
    with pytest.raises(UsageError, match="PASSERBY_COVRE"):
        load_settings()
