import ast
import re

import pytest

from passerby.agent.settings import Settings, load_settings
from tests.support.needs import REPOSITORY

LAYERS = ["cli", "export", "host", "agent", "models"]


def imports(folder):
    for path in (REPOSITORY / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield path, node.module


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_down(layer):
    above = tuple(f"passerby.{name}" for name in LAYERS[: LAYERS.index(layer)])
    assert [found for found in imports(layer) if found[1].startswith(above)] == []


def test_only_export_and_the_study_import_torch_and_nothing_imports_a_runtime_directly():
    roots = {(layer, name.partition(".")[0]) for layer in LAYERS for _, name in imports(layer)}
    paths = [path for layer in LAYERS for path, name in imports(layer) if name in ("torch", "timm")]
    assert [path for path in paths if not {"export", "study"} & set(path.parts)] == []
    assert not [found for found in roots if found[1] in ("onnxruntime", "openvino")]


def test_shipped_models_fit_in_ten_megabytes():
    assert 0 < sum(path.stat().st_size for path in (REPOSITORY / "models").glob("*.onnx")) < 10e6


def test_manual_lists_every_setting():
    manual = (REPOSITORY / "docs" / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []


def test_every_line_of_the_example_settings_is_valid(tmp_path):
    example = (REPOSITORY / "deploy" / "passerby.toml").read_text()
    (file := tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", example))
    assert load_settings(file).home_assistant
