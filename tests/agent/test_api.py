import numpy as np
import pytest

from passerby.agent.api import InputError, Redactor, Settings
from tests.support.media import core, is_black, is_unchanged


def test_subject_stays_and_bystanders_go(scene):
    image = scene.image_bgr(1)
    result = Redactor(Settings(style="black")).redact(image)
    *passing, posing = scene.face_boxes(1)
    assert np.array_equal(image, scene.image_bgr(1))
    assert all(is_black(result.image_bgr, box) for box in passing)
    assert np.array_equal(core(result.image_bgr, posing), core(image, posing))
    assert [face.reason for face in result.faces if face.role == "subject"] == [
        "the largest face, facing the camera"
    ]


def test_zones_cover_ground_and_bar_subjects(scene):
    image, posing = scene.image_bgr(1), scene.face_boxes(1)[-1]
    corner, middle = [(0, 0.8), (0.2, 0.8), (0.2, 1), (0, 1)], [(0.3, 0), (0.7, 0), (0.5, 1)]
    zoned = Redactor(Settings(style="black", covered_zones=[corner])).redact(image).image_bgr
    assert not zoned[433:, :192].any()
    assert is_unchanged(zoned, image, posing)
    assert is_black(
        Redactor(Settings(style="black", no_subject_zones=[middle])).redact(image).image_bgr, posing
    )


@pytest.mark.parametrize(
    "image", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)]
)
def test_wrong_array_is_refused(image):
    with pytest.raises(InputError, match="expected uint8"):
        Redactor().redact(image)
