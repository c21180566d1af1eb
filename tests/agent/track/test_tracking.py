import av
import numpy as np
import pytest

from passerby.agent.demo.scene import POSING, Figure, Scene
from passerby.agent.faces import Faces
from passerby.agent.pipeline import Pipeline
from passerby.agent.settings import Settings
from passerby.agent.source.frame import Frame, to_encodable
from passerby.agent.source.video import open_video_file
from tests.support.media import is_black


def as_frames(images, fps=25):
    for index, image in enumerate(images):
        picture = to_encodable(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24"))
        picture.pts, picture.time_base = index, av.AVRational(1, fps)
        yield Frame(picture)


def redacted_images(pipeline, frames):
    return [r.picture.upright_bgr() for r in pipeline.redact_frames(frames, fixed_camera=True)]


@pytest.fixture
def in_black():
    return Pipeline(Settings(style="black"))


def test_cover_holds_before_the_first_detection_and_through_missed_ones(in_black, monkeypatch):
    scene = Scene((Figure(0.2, 0.35, 0.12, speed=0.4),), (640, 360))
    sweep, shown = in_black.detector.sweep, iter(range(99))
    monkeypatch.setattr("passerby.agent.track.observer.usable_cores", lambda: 1)
    monkeypatch.setattr(
        in_black.detector,
        "sweep",
        lambda *look: sweep(*look) if next(shown) in (5, 6, 22) else Faces.join([]),
    )
    images = redacted_images(in_black, scene.frames(1.2))
    assert [
        is_black(image, scene.face_boxes(index / 25)[0]) for index, image in enumerate(images)
    ] == [True] * 30


def test_tiny_face_is_covered_in_the_frames_between_sweeps(in_black):
    scene = Scene((Figure(-0.02, 0.45, 0.021, speed=0.1),))
    for index, image in enumerate(redacted_images(in_black, scene.frames(1))):
        box = scene.face_boxes(index / 25)[0]
        assert box[0] < 0 or is_black(image, box), index


def test_face_that_shows_for_one_frame_is_covered(in_black):
    empty, visited = Scene(()), Scene((Figure(0.3, 0.4, 0.06),))
    images = [(visited if index == 7 else empty).image_bgr(0) for index in range(14)]
    assert is_black(redacted_images(in_black, as_frames(images))[7], visited.face_boxes(0)[0])


def test_fast_pan_leaves_no_frame_exposed(in_black):
    scene = Scene(tuple(Figure(0.1 * index, 0.42, 0.03) for index in range(1, 10)), (3200, 720))
    wide = scene.image_bgr(0)
    images = redacted_images(
        in_black, as_frames(wide[:, left : left + 1280] for left in range(0, 1900, 100))
    )
    for index, image in enumerate(images):
        faces = scene.face_boxes(0) - np.array([100, 0, 100, 0]) * index
        assert all(is_black(image, box) for box in faces if box[0] > 0 and box[2] < 1280), index


def test_newcomer_after_a_cut_does_not_inherit_the_subject_s_role(in_black):
    scene = Scene((POSING,), (640, 360))
    before = scene.image_bgr(0)
    after = before[:, ::-1][:, np.arange(640) - 600]
    after = np.where(np.abs(np.arange(640) - 301)[:, None] < 40, after, 255 - after).astype(
        np.uint8
    )
    images = redacted_images(in_black, as_frames([before] * 15 + [after] * 8, fps=10))
    covered = [is_black(image, scene.face_boxes(0)[0]) for image in images]
    assert covered == [True] * 10 + [False] * 5 + [True] * 8


def test_subject_is_covered_again_when_someone_crosses(in_black):
    scene = Scene((Figure(0.05, 0.54, 0.2, speed=0.17), POSING), (640, 360), fps=10)
    decisions = [r.decisions for r in in_black.redact_frames(scene.frames(3.2), fixed_camera=True)]
    assert decisions[13].is_subject.sum() == 1
    assert any("crossed another person" in frame.reasons for frame in decisions)


def test_lone_figure_walking_at_the_camera_stays_covered(in_black):
    scene = Scene((Figure(0.5, 0.4, 0.12, growth=0.06),), (640, 360), fps=10)
    images = redacted_images(in_black, scene.frames(4))
    assert all(
        is_black(image, scene.face_boxes(index / 10)[0]) for index, image in enumerate(images)
    )


@pytest.mark.parametrize(
    ("name", "poses"),
    [
        ("face-demographics-walking.gif", False),
        ("face-demographics-walking-and-pause.gif", True),
    ],
)
def test_real_pedestrians_stay_covered_and_people_who_pose_do_not(pipeline, data, name, poses):
    with open_video_file(data / "clips" / name) as video:
        decisions = [r.decisions for r in pipeline.redact_frames(video.frames(), fixed_camera=True)]
    assert sum(len(frame.faces) > 0 for frame in decisions) > 20
    assert any(frame.is_subject.any() for frame in decisions) == poses
