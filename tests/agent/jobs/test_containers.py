import json
import subprocess

import av
import pytest

from passerby.agent.api import Settings, redact_files
from passerby.agent.write.atomic import is_own_output
from tests.support.media import is_black, read_clip
from tests.support.needs import program

HDR = "-color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc -pix_fmt yuv420p10le"
DISPLAY = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"


def converted(clip, path, options):
    inputs = ["-i", clip, "-f", "lavfi", "-i", "sine=r=8000:d=1", "-t", "1"]
    subprocess.run([program("ffmpeg"), "-v", "error", *inputs, *options.split(), path], check=True)
    [result] = redact_files(path, path.parent / "out", Settings(style="black")).files
    assert result.error is None
    return result.output


def probe(path, *what):
    command = [program("ffprobe"), "-v", "error", "-of", "json", *what, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def sound_span_s(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    return frames[0].time, sum(frame.samples / frame.sample_rate for frame in frames)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.TS", "-c:v libx264 -preset ultrafast -c:a aac"),
        ("a.m2ts", "-c:v libx264 -preset ultrafast -c:a ac3 -ar 48000"),
        ("a.mts", "-c:v libx264 -preset ultrafast -c:a pcm_bluray -ar 48000 -mpegts_m2ts_mode 1"),
        ("a.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 20 -b:v 0 -c:a libopus"),
        ("a.mkv", "-c:v libx264 -preset ultrafast -c:a pcm_mulaw"),
    ],
)
def test_container_timing_and_sound_are_kept(tmp_path, scene, clip, name, options):
    output = converted(clip, original := tmp_path / name, options)
    before, after = read_clip(original), read_clip(output)
    assert [time for time, _ in after] == pytest.approx([time for time, _ in before], abs=0.011)
    assert all(is_black(image, scene.face_boxes(n / 10)[0]) for n, (_, image) in enumerate(after))
    assert sound_span_s(output) == pytest.approx(sound_span_s(original), abs=0.03)
    kinds = (probe(path, "-show_format")["format"]["format_name"] for path in (original, output))
    assert len(set(kinds)) == 1
    assert is_own_output(output)


def test_joined_transport_streams_keep_their_sound(tmp_path, clip):
    converted(
        clip, part := tmp_path / "a.ts", "-t 2 -c:v libx264 -preset ultrafast -c:a aac -af apad"
    )
    (joined := tmp_path / "joined.ts").write_bytes(2 * part.read_bytes())
    [result] = redact_files(joined, tmp_path / "out").files
    assert sound_span_s(result.output)[1] == pytest.approx(2 * sound_span_s(part)[1], abs=0.1)


def test_hdr10_keeps_its_tags_and_light_levels(tmp_path, clip):
    parameters = f"log-level=error:master-display={DISPLAY}:max-cll=900,200"
    output = converted(
        clip,
        original := tmp_path / "a.mp4",
        f"-c:v libx265 -preset ultrafast {HDR} -x265-params {parameters}",
    )

    def hdr(path):
        with av.open(str(path)) as container:
            frame = next(container.decode(video=0))
        kinds = ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL")
        levels = [bytes(frame.side_data[kind]) for kind in kinds]
        return frame.format.name, frame.color_trc, frame.color_primaries, levels

    assert hdr(output) == hdr(original)
