import itertools
import subprocess

import av
import numpy as np
import pytest

from passerby.agent.api import Settings, redact_files
from tests.support.media import is_black, is_unchanged, read_clip, write_clip
from tests.support.needs import program

ALL_BLACK = Settings(cover="all", style="black")


def redacted(path, folder, settings=ALL_BLACK):
    [result] = redact_files([path], folder / "out", settings).files
    assert result.error is None
    return result.output


def test_bystanders_are_covered_in_every_frame_and_the_subject_once_earned(tmp_path, scene, clip):
    frames = read_clip(redacted(clip, tmp_path, Settings(style="black")))
    assert len(frames) == 30
    for time_s, image in frames:
        *passing, posing = scene.face_boxes(time_s)
        assert all(is_black(image, box) for box in passing)
        assert (
            is_black(image, posing)
            if time_s < 1
            else is_unchanged(image, scene.image_bgr(time_s), posing)
        )


def test_painting_does_not_bleed_into_later_frames_through_the_decoder(tmp_path, scene, clip):
    time_s, last = read_clip(redacted(clip, tmp_path))[-1]
    assert is_unchanged(last, scene.image_bgr(time_s), scene.face_boxes(0)[0] + (0, -10, 0, -10))


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv"])
def test_uneven_timing_and_sound_are_kept(tmp_path, scene, name):
    times_ms = list(itertools.accumulate([0, *[20, 20, 150, 33] * 4]))
    path = write_clip(tmp_path / name, [scene.image_bgr(0)] * 17, times_ms=times_ms, sound=True)
    output = redacted(path, tmp_path)

    def sound(file):
        with av.open(str(file)) as container:
            return [
                (bytes(p), round(float(p.pts * p.time_base), 2))
                for p in container.demux(audio=0)
                if p.size
            ]

    assert [t for t, _ in read_clip(output)] == pytest.approx(
        [t for t, _ in read_clip(path)], abs=2e-3
    )
    assert sound(output) == sound(path) != []


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (-90, False), (180, False), (90, True)]
)
def test_rotation_is_honoured_and_kept(tmp_path, scene, degrees, mirrored):
    def store(image):
        return np.rot90(image[:, ::-1] if mirrored else image, -degrees // 90)

    def restore(image):
        turned = np.rot90(image, degrees // 90)
        return turned[:, ::-1] if mirrored else turned

    def matrix(file):
        with av.open(str(file)) as container:
            return np.frombuffer(
                bytes(next(container.decode(video=0)).side_data["DISPLAYMATRIX"]), np.int32
            )

    path = write_clip(
        tmp_path / "a.mp4", [store(scene.image_bgr(1))] * 3,
        prepare=lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )  # fmt: skip
    left_third = [[(0, 0), (0.3, 0), (0.3, 1), (0, 1)]]
    output = redacted(
        path, tmp_path, Settings(cover="all", style="black", covered_zones=left_third)
    )
    shown = restore(read_clip(output)[1][1])
    assert all(is_black(shown, box) for box in [*scene.face_boxes(1), (0, 0, 280, 540)])
    assert np.array_equal(matrix(output), matrix(path))


@pytest.mark.parametrize(
    ("pix_fmt", "size"),
    [
        ("yuv420p10le", (540, 960)),
        ("yuv422p", (540, 950)),
        ("yuv444p", (539, 959)),
        ("gray", (540, 960)),
    ],
)
def test_size_depth_and_colour_tags_are_kept_and_the_location_goes(tmp_path, scene, pix_fmt, size):
    def prepare(output, stream):
        output.metadata["location"] = "+48.8577+002.2950/"
        stream.codec_context.color_primaries, stream.codec_context.color_trc = 9, 18

    images = [scene.image_bgr(1)[: size[0], : size[1]]] * 3
    output = redacted(
        write_clip(tmp_path / "a.mp4", images, pix_fmt=pix_fmt, prepare=prepare), tmp_path
    )
    with av.open(str(output)) as container:
        frame = next(container.decode(video=0))
        assert "location" not in container.metadata
    assert (frame.height, frame.width, frame.color_primaries, frame.color_trc) == (*size, 9, 18)
    assert pix_fmt in (frame.format.name, "gray")
    assert all(is_black(frame.to_ndarray(format="bgr24"), box) for box in scene.face_boxes(1))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_video_that_is_cut_short_leaves_no_output(tmp_path, scene, suffix):
    path = write_clip(
        tmp_path / f"cut{suffix}", [scene.image_bgr(index / 5) for index in range(20)], fps=5
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "cut short" in redact_files([path], tmp_path / "out").failed[0].error
    assert not list(tmp_path.glob("out/*"))


def test_playlist_named_like_a_video_is_not_followed(tmp_path, clip):
    (tmp_path / "private.mp4").write_bytes(clip.read_bytes())
    (path := tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    assert "not a video" in redact_files([path], tmp_path / "out").failed[0].error


def ffmpeg(source, target, *options):
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", source, *options, target], check=True)
    return target


def test_repeated_timestamps_do_not_lengthen_the_video(tmp_path, clip):
    path = ffmpeg(
        clip, tmp_path / "a.mkv", "-vf", "setpts=trunc(N/2)*0.2/TB", "-vsync", "passthrough"
    )
    assert read_clip(redacted(path, tmp_path))[-1][0] == pytest.approx(2.8, abs=0.01)


def test_closing_still_keeps_its_length(tmp_path, scene):
    short = write_clip(
        tmp_path / "short.mp4",
        [scene.image_bgr(0)] * 3,
        prepare=lambda _, s: s.options.update(bf="0"),
    )
    path = ffmpeg(
        short,
        tmp_path / "a.mp4",
        "-c",
        "copy",
        "-bsf:v",
        r"setts=duration=if(eq(N\,2)\,4/TB\,DURATION)",
    )
    with av.open(str(redacted(path, tmp_path))) as container:
        assert container.duration / av.time_base == pytest.approx(4.08, abs=0.01)


def test_interlaced_video_is_made_progressive_and_covered(tmp_path, scene, clip):
    path = ffmpeg(clip, tmp_path / "a.mp4", "-vf", "interlace=lowpass=off", "-flags", "+ildct")
    frames = read_clip(redacted(path, tmp_path))
    assert [time_s for time_s, _ in frames] == pytest.approx(np.arange(15) / 5)
    assert all(is_black(image, box) for t, image in frames for box in scene.face_boxes(t))


def test_narrow_pixels_are_widened_for_detection_and_stay_narrow(tmp_path, scene, clip):
    output = redacted(
        ffmpeg(clip, tmp_path / "a.mp4", "-vf", "scale=384:540,setsar=2.5", "-t", "0.3"), tmp_path
    )
    assert all(
        is_black(read_clip(output)[0][1], box * (0.4, 1, 0.4, 1)) for box in scene.face_boxes(0)
    )
    with av.open(str(output)) as container:
        assert float(container.streams.video[0].sample_aspect_ratio) == 2.5
