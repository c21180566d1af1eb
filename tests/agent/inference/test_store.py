import shutil

import numpy as np
import pytest

from passerby.agent import boxes
from passerby.agent.errors import ModelError
from passerby.agent.inference.store import Manifest, ModelStore, sha256_of
from passerby.agent.pipeline import Pipeline
from passerby.agent.settings import Settings
from tests.support.needs import REPOSITORY, package


@pytest.mark.parametrize(
    ("runtime", "precision"), [("onnxruntime", "int8"), ("openvino", "float"), ("openvino", "int8")]
)
def test_every_back_end_decides_alike(pipeline, scene, runtime, precision):
    package(runtime)
    expected = pipeline.decide(scene.image_bgr(1))
    found = Pipeline(Settings(runtime=runtime, precision=precision)).decide(scene.image_bgr(1))
    pairs = boxes.match(expected.faces.boxes_xyxy, found.faces.boxes_xyxy, 0.7)
    certain = np.flatnonzero(expected.faces.scores > 0.5)
    assert (
        found.is_subject[[pairs[face] for face in certain]].tolist()
        == expected.is_subject[certain].tolist()
    )


@pytest.fixture
def own_roles(tmp_path):
    file = shutil.copy(REPOSITORY / "models" / "roles.int8.onnx", tmp_path / "roles.float.onnx")
    (tmp_path / "manifest.json").write_text(
        Manifest(sha256={file.name: sha256_of(file)}).model_dump_json()
    )
    return file


def test_own_folder_replaces_only_the_models_that_it_lists(own_roles):
    own, shipped = ModelStore(own_roles.parent).versions(), ModelStore().versions()
    assert [name for name in shipped if own[name] != shipped[name]] == ["roles"]


def test_altered_or_missing_model_is_an_error_and_no_fallback(own_roles):
    own_roles.write_bytes(b"junk")
    with pytest.raises(ModelError, match="does not match its hash"):
        ModelStore(own_roles.parent).load("roles")
    own_roles.unlink()
    with pytest.raises(ModelError, match="no such model file"):
        ModelStore(own_roles.parent).load("roles")
    with pytest.raises(ModelError, match=r"manifest\.json"):
        ModelStore(own_roles.parent / "elsewhere").load("roles")
