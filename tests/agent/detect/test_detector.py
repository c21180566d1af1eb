import cv2
import numpy as np
import pytest

from passerby.agent import boxes
from passerby.agent.cover.paint import hidden_pixels
from passerby.agent.demo.scene import Figure, Scene
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.faces import Faces
from tests.support.media import core


def hidden(pipeline, image):
    faces = pipeline.detector.search_photo(np.ascontiguousarray(image))
    return hidden_pixels(image.shape, faces, Faces.join([]))


def covers(mask, face_boxes):
    return all(core(mask, box).mean() > 0.9 for box in face_boxes)


@pytest.mark.parametrize("face_px", [15, 24, 60, 200, 700, 1500])
def test_faces_of_every_size(pipeline, face_px):
    scene = Scene((Figure(0.52, 0.47, face_px / 1400),), (1800, 1400))
    assert covers(hidden(pipeline, scene.image_bgr(0)), scene.face_boxes(0))


@pytest.mark.parametrize("face_px", [16, 30, 50, 90])
def test_faces_on_every_side_of_the_seams_between_tiles(pipeline, face_px):
    row = tuple(
        Figure(0.03 + 0.0717 * index, 0.455 + 0.007 * index, face_px / 1080) for index in range(14)
    )
    scene = Scene(row, (1920, 1080))
    assert covers(hidden(pipeline, scene.image_bgr(0)), scene.face_boxes(0))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_untagged_sideways_and_inverted_pictures(pipeline, scene, turns):
    mask = hidden(pipeline, np.rot90(scene.image_bgr(1), turns))
    assert covers(np.rot90(mask, -turns), scene.face_boxes(1))


@pytest.mark.parametrize("gain", [1, 0.12])
def test_grey_and_dark_pictures(pipeline, scene, gain):
    grey = (cv2.cvtColor(scene.image_bgr(1), cv2.COLOR_BGR2GRAY) * gain).astype(np.uint8)
    assert covers(hidden(pipeline, cv2.merge([grey] * 3)), scene.face_boxes(1))


@pytest.mark.parametrize(("x", "y"), [(0.005, 0.4), (0.995, 0.4), (0.5, 0.03), (0.5, 0.97)])
def test_face_cut_by_the_edge(pipeline, x, y):
    scene = Scene((Figure(x, y, 0.2),), (640, 480))
    assert covers(hidden(pipeline, scene.image_bgr(0)), scene.face_boxes(0))


def test_face_behind_a_medical_mask(pipeline):
    scene = Scene((Figure(0.5, 0.4, 0.2),), (640, 480))
    image = cv2.ellipse(scene.image_bgr(0), (320, 216), (36, 26), 0, 0, 360, (235, 200, 150), -1)
    assert covers(hidden(pipeline, image), scene.face_boxes(0))


def test_one_box_for_each_face_and_none_in_an_empty_street(pipeline, scene):
    found = pipeline.detector.sweep(Pyramid(scene.image_bgr(1)))
    assert (
        len(found[found.scores > 0.5])
        == len(boxes.match(found.boxes_xyxy, scene.face_boxes(1), 0.5))
        == 4
    )
    assert hidden(pipeline, Scene(()).image_bgr(0)).mean() < 0.001


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (700, 2), (33, 31), (97, 3000)])
def test_odd_shapes(pipeline, shape):
    assert not hidden(pipeline, np.full((*shape, 3), 128, np.uint8)).any()
