import numpy as np
import pytest

from passerby.agent import boxes
from passerby.agent.detect.detector import FaceDetector
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.detect.referee import consult
from passerby.agent.inference.store import ModelStore
from passerby.agent.orientation import QUARTER_TURNS
from passerby.agent.settings import Settings
from passerby.host.evaluate.labelled_photos import read_labelled_photos


@pytest.mark.parametrize("turn", [0, 1, 2, 3])
def test_it_tells_faces_from_clothes_and_betters_their_boxes(scene, turn):
    stored = QUARTER_TURNS[-turn].apply(scene.image_bgr(1))
    to_stored = QUARTER_TURNS[turn].to_stored(*scene.size_wh)
    faces = scene.face_boxes(1)
    steps = np.tile(boxes.extents(faces), 2)
    faces, beside, chests = (
        boxes.transformed(faces + steps * np.tile(shift, 2), to_stored)
        for shift in ((0, 0), (0.2, -0.1), (0, 2))
    )
    network, pyramid = ModelStore().load("referee"), Pyramid(stored)
    logits, bettered = consult(network, pyramid, beside, turn, map)
    assert logits.min() > -1
    assert (boxes.overlaps(bettered, faces) > boxes.overlaps(beside, faces)).diagonal().all()
    logits, left_alone = consult(network, pyramid, chests, turn, map)
    assert logits.max() < -2
    assert np.array_equal(left_alone, chests)


def test_only_photos_load_it(data, monkeypatch):
    loaded, load = [], ModelStore.load
    monkeypatch.setattr(ModelStore, "load", lambda *call: loaded.append(call[1]) or load(*call))
    images = [photo.read_bgr() for photo in read_labelled_photos(data / "wider", "tune")[:5]]
    detector = FaceDetector(Settings())
    for image in images:
        detector.sweep(Pyramid(image))
    assert "referee" not in loaded
    for image in images:
        detector.search_photo(image)
    assert loaded.count("referee") == 1
