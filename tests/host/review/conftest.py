import json
import re
from contextlib import contextmanager
from urllib.request import Request, urlopen

import pytest

from tests.support.command import running, wait_until


@pytest.fixture
def review(tmp_path):
    @contextmanager
    def serving(folder, *flags):
        with running(log := tmp_path / "review.log", "review", folder, *flags):
            yield wait_until(lambda: re.search(r"http://\S+", log.read_text())).group()

    return serving


def ask(url, body=None, **headers):
    with urlopen(Request(url, body and json.dumps(body).encode(), headers)) as response:
        return json.load(response)
