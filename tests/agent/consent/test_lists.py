import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import cv2
import numpy as np
import pytest

from passerby.agent.api import ModelError, Redactor, Settings, UsageError, redact_files
from passerby.agent.consent.embedder import SFACE, Embedder
from passerby.agent.report.commands import tightened
from passerby.agent.roles.decisions import ON_HIDE_LIST
from tests.support.command import passerby_json
from tests.support.media import is_black, portrait, read_clip, save, write_clip


@pytest.fixture
def pair(data):
    """Person 0 poses, and person 1 stands far behind."""
    image = np.full((500, 900, 3), 120, np.uint8)
    image[:, 150:650] = cv2.resize(portrait(data, 0), (500, 500))
    image[20:170, 730:880] = cv2.resize(portrait(data, 1), (150, 150), interpolation=cv2.INTER_AREA)
    return image


@pytest.fixture
def settings(tmp_path, data, embedder_folder):
    def with_lists(keep=(), hide=(), **more):
        for name, people in {"keep": keep, "hide": hide}.items():
            for person in people:
                more[name] = save(tmp_path / name / f"{person}.jpg", portrait(data, person)).parent
        # The stand-in knows the same photo again, and little more.
        thresholds = {"keep_similarity": 0.85, "hide_similarity": 0.85}
        return Settings(**{"models": embedder_folder, "style": "black", **thresholds, **more})

    return with_lists


@pytest.mark.parametrize(
    ("lists", "roles"),
    [
        ({"keep": [2], "hide": [3]}, ["subject", "bystander"]),
        ({"keep": [1]}, ["subject", "subject"]),
        ({"hide": [0]}, ["bystander", "bystander"]),
        ({"keep": [0, 1], "hide": [1]}, ["subject", "bystander"]),
        ({"keep": [1], "cover": "all"}, ["bystander", "subject"]),
    ],
)
def test_lists_overrule_the_classifier_and_hide_wins(settings, pair, lists, roles):
    faces = [face for face in Redactor(settings(**lists)).redact(pair).faces if face.score > 0.9]
    assert [face.role for face in sorted(faces, key=lambda face: face.box)] == roles


def test_objector_is_sought_among_faces_that_only_a_review_would_keep(settings, data, pair):
    pair[20:170, 730:880] = 120
    pair[20:70, 730:780] = cv2.resize(portrait(data, 1), (50, 50), interpolation=cv2.INTER_AREA)
    everyone_objects = settings(hide=[1], hide_similarity=0.01)
    faces = [face for face in Redactor(everyone_objects).redact(pair).faces if face.score > 0.9]
    assert [face.reason for face in faces] == [ON_HIDE_LIST] * 2


def test_lists_hold_in_video(tmp_path, settings, pair):
    clip = write_clip(tmp_path / "a.mp4", [pair] * 10, fps=5)
    [result] = redact_files(clip, tmp_path / "out", settings(keep=[1], hide=[0])).files
    for _, image in read_clip(result.output):
        assert is_black(image, (320, 170, 480, 360))
        assert not is_black(image, (780, 70, 830, 125))


def test_command_to_cover_all_also_ends_the_keep_list(tmp_path):
    assert tightened(Settings(keep=tmp_path), b'{"cover": "all"}').keep is None


def test_changed_portraits_make_a_batch_start_again(tmp_path, settings, pair):
    path = save(tmp_path / "a.jpg", pair)
    runs = [
        redact_files(path, tmp_path / "out", settings(hide=people)) for people in ([2], [2], [0])
    ]
    assert [(run.files[0].skipped, run.files[0].subjects) for run in runs] == [
        (False, 1),
        (True, 1),
        (False, 0),
    ]


def test_unclear_portrait_or_unmeasured_embedder_stops_the_job(tmp_path, data, settings):
    save(tmp_path / "hide" / "two.jpg", np.hstack([portrait(data, 0), portrait(data, 1)]))
    with pytest.raises(UsageError, match=r"two\.jpg: a portrait must show one person"):
        Redactor(settings(hide=[0]))
    with pytest.raises(UsageError, match="set keep_similarity"):
        Redactor(settings(keep=[0], keep_similarity=None))


def test_alignment_and_input_are_those_of_opencv_s_sface(settings, data, pipeline, embedder_folder):
    image = portrait(data, 0)
    image[..., 0] //= 2
    faces = pipeline.detector.search_photo(image)[:1]
    reference = cv2.FaceRecognizerSF.create(str(embedder_folder / "embedder.onnx"), "")
    row = np.float32([[0, 0, 0, 0, *(faces.landmarks_xy.ravel() - 0.5), 1]])
    expected = reference.feature(reference.alignCrop(image, row)).ravel()
    [vector] = Embedder.load(settings()).embed(image, faces)
    assert vector @ expected / np.linalg.norm(expected) > 0.98


def test_measuring_an_embedder_suggests_a_stricter_keep_than_hide(tmp_path, data, embedder_folder):
    for person, number in np.ndindex(5, 4):
        save(tmp_path / str(person) / f"{number}.jpg", portrait(data, person, number))
    found = passerby_json("evaluate", "identities", tmp_path, "--models", embedder_folder)
    keep, hide = (found["thresholds"][f"suggested {name}"] for name in ("keep", "hide"))
    assert keep["false_matches"] == 0 < hide["false_matches"] < hide["true_matches"]


def test_model_is_fetched_once_and_only_with_its_hash(tmp_path, monkeypatch):
    served = tmp_path / "hub" / SFACE.repository / "resolve" / "main" / SFACE.name
    served.parent.mkdir(parents=True)
    served.write_bytes(b"weights")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "hub")
    with HTTPServer(("127.0.0.1", 0), handler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        with pytest.raises(ModelError, match="another hash"):
            SFACE.fetch()
        with pytest.raises(ModelError, match=r"404.*--models"):
            replace(SFACE, repository="absent").fetch()
        pinned = replace(SFACE, sha256=hashlib.sha256(b"weights").hexdigest())
        assert pinned.find(None) is None
        fetched = pinned.fetch()
        hub.shutdown()
    assert (pinned.find(None), pinned.find(served.parent)) == (fetched, served)
    with pytest.raises(ModelError, match="not the file with SHA-256"):
        SFACE.find(served.parent)
