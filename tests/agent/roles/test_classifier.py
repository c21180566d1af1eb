from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.agent.demo.scene import Figure, Scene
from passerby.agent.faces import Faces
from passerby.agent.roles.classifier import RoleClassifier
from passerby.agent.roles.features import Measurements, measure
from passerby.agent.roles.pose import head_pose
from passerby.agent.settings import Settings
from passerby.host.evaluate.labelled_photos import read_labelled_photos


@pytest.fixture(scope="module")
def classifier():
    return RoleClassifier(Settings().model_store.load("roles"))


def subjects(pipeline, figures):
    return int(pipeline.decide(Scene(tuple(figures)).image_bgr(0)).is_subject.sum())


def test_lone_portrait_is_kept_and_a_lone_distant_face_is_not(pipeline):
    assert subjects(pipeline, [Figure(0.5, 0.4, 0.3)]) == 1
    assert subjects(pipeline, [Figure(0.85, 0.45, 0.025)]) == 0


def test_posed_group_of_twenty_stays_clear(pipeline):
    rows = [Figure(0.14 + 0.08 * column, y, 0.075) for y in (0.28, 0.44) for column in range(10)]
    assert subjects(pipeline, rows) == 20


def test_crowd_that_runs_out_of_the_picture_is_covered(pipeline):
    rows = [
        Figure(0.01 + 0.07 * column, y, 0.07)
        for y in (0.04, 0.18, 0.32, 0.46)
        for column in range(15)
    ]
    assert subjects(pipeline, rows) == 0


def test_unsure_means_covered(classifier, scene):
    image, faces = scene.image_bgr(1), Faces.frontal(scene.face_boxes(1))
    assert classifier.decide(image, faces, 0.6).is_subject.tolist() == [False, False, False, True]
    strict = classifier.decide(image, faces, 0.99999)
    assert not strict.is_subject.any()
    assert "not surely" in strict.reasons[3]
    doubtful = Faces(faces.boxes_xyxy, faces.scores * 0.6, faces.landmarks_xy)
    assert not classifier.decide(image, doubtful, 0.6).is_subject.any()


@given(st.integers(1, 30), st.integers(0, 99))
def test_order_of_the_faces_does_not_matter(classifier, count, seed):
    rng = np.random.default_rng(seed)
    size, focus, brightness = rng.lognormal([[-5], [0], [0]], 0.8, (3, count))
    faces = Measurements(
        size, focus, rng.integers(1, 10, count), brightness, *rng.normal(0, 20, (3, count))
    )
    order = rng.permutation(count)
    assert classifier.subject_probabilities(faces[order]) == pytest.approx(
        classifier.subject_probabilities(faces)[order], abs=1e-5
    )


def test_measurements_follow_the_table_s_definitions():
    image = np.full((300, 600, 3), 100, np.uint8)
    image[20:80, 420:480] = 200
    measured = measure(image, Faces.frontal([[420, 20, 480, 80]]))
    assert (measured.size[0], measured.region[0], measured.focus[0]) == (0.02, 3, 0)
    assert measured.brightness[0] == pytest.approx(200 / 102, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "yaw"), [("image00251", -55), ("image00475", 66), ("image00050", 1)]
)
def test_yaw_agrees_with_aflw2000(pipeline, data, name, yaw):
    faces = pipeline.decide(cv2.imread(str(Path(data, "pose", f"{name}.jpg")))).faces
    largest = np.argmax(np.ptp(faces.boxes_xyxy[:, 1::2], axis=1) * faces.scores)
    assert head_pose(faces.landmarks_xy)[largest, 0] == pytest.approx(yaw, abs=20)


@pytest.mark.parametrize(
    ("name", "is_posed"),
    [("5_Car_Accident_Accident_5_77.jpg", False), ("Meeting_11_406.jpg", True)],
)
def test_onlookers_are_covered_and_a_posed_row_is_not(pipeline, data, name, is_posed):
    [photo] = [p for p in read_labelled_photos(data / "wider", "all") if p.name.endswith(name)]
    kept = pipeline.decide(photo.read_bgr()).is_subject.sum()
    assert kept >= 6 if is_posed else kept <= 1
