import os

import pytest
from hypothesis import settings
from selenium import webdriver

from passerby.agent.demo.scene import Scene
from passerby.agent.pipeline import Pipeline
from passerby.agent.settings import Settings
from tests.support.media import write_clip
from tests.support.needs import REPOSITORY, need, package, program
from tests.support.servers import Mosquitto, RtspServer

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

for variable in [name for name in os.environ if name.startswith("PASSERBY_")]:
    del os.environ[variable]


@pytest.fixture(scope="session")
def data():
    folder = REPOSITORY.parent / "shared" / "data"
    need(folder.is_dir(), "the labelled data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline(Settings())


@pytest.fixture(scope="session")
def scene():
    """Three figures pass; the last one poses."""
    return Scene(size_wh=(960, 540), fps=10)


@pytest.fixture(scope="session")
def clip(scene, tmp_path_factory):
    """Thirty frames of `scene`."""
    path = tmp_path_factory.mktemp("clip") / "street.mp4"
    return write_clip(path, [scene.image_bgr(index / 10) for index in range(30)], fps=10)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture
def rtsp(tmp_path):
    with RtspServer(tmp_path) as server:
        yield server


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update", "window-size=1400,900"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="session")
def embedder_folder(tmp_path_factory):
    package("torch")
    from tests.support.embedder import export_stand_in

    return export_stand_in(tmp_path_factory.mktemp("embedder"))
