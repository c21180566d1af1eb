import importlib.util
import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def need(is_present, what):
    """Skips without it, except in CI, which must have everything."""
    if not is_present and os.environ.get("CI"):
        pytest.fail(f"needs {what}")
    if not is_present:
        pytest.skip(f"needs {what}", allow_module_level=True)


def program(name):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    need(path, f"the program {name}")
    return path


def package(name):
    need(importlib.util.find_spec(name), f"the package {name}")
