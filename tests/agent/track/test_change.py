import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from passerby.agent.api import Settings
from passerby.agent.demo.scene import Figure, Scene
from passerby.agent.pipeline import Pipeline
from passerby.agent.source.video import open_video_file
from passerby.agent.track.change import regions_around
from passerby.agent.track.schedule import schedule
from tests.support.media import is_black, write_clip


@given(st.lists(st.tuples(st.integers(0, 134), st.integers(0, 239)), min_size=1, max_size=6))
def test_regions_hold_every_mark_with_its_margin(points):
    marks = np.zeros((135, 240), np.uint8)
    marks[tuple(np.transpose(points))] = 1
    regions = regions_around(marks, 1920, 64)
    for y, x in points if regions is not None else ():
        low, high = (np.clip(np.multiply((x, y), 8) + step, 0, (1920, 1080)) for step in (-60, 68))
        assert ((regions[:, :2] <= low) & (regions[:, 2:] >= high)).all(axis=1).any()


def test_an_unchanged_scene_is_searched_all_over_every_two_seconds_and_not_between():
    planned = list(schedule(Scene(()).frames(3), 0.3))
    assert [n for n, frame in enumerate(planned) if frame.regions is None] == [0, 56, 74]
    assert not any(len(frame.regions) for frame in planned if frame.regions is not None)


def test_still_faces_stay_covered_and_one_that_shows_for_a_frame_is_covered_too(tmp_path):
    still = (Figure(0.2, 0.4, 0.03), Figure(0.4, 0.4, 0.2))
    visited = Scene((*still, Figure(0.8, 0.3, 0.05)))
    images = [(visited if n == 35 else Scene(still)).image_bgr(0) for n in range(45)]
    pipeline = Pipeline(Settings(cover="all", style="black"))
    with open_video_file(write_clip(tmp_path / "a.mp4", images)) as video:
        saved = [frame.picture.upright_bgr() for frame in pipeline.redact_frames(video.frames())]
    *lasting, brief = visited.face_boxes(0)
    assert all(is_black(image, box) for image in saved for box in lasting)
    assert is_black(saved[35], brief)
