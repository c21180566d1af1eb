import json
import re
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families
from selenium.webdriver.common.by import By

from passerby.agent.report.messages import Alert
from passerby.host.fleet import state
from passerby.host.fleet.state import Fleet
from tests.support.agents import agent
from tests.support.command import passerby, running, wait_until
from tests.support.messages import summary

HOSTILE_NAME = '<img src=x onerror="document.title=1">\x5c'


def test_states_gaps_and_retirement(monkeypatch):
    fleet = Fleet()
    for sequence in (0, 1, 1, 4):
        fleet.hear("passerby/door/summary", summary("door", sequence, style="blur"))
    fleet.hear("passerby/shed/summary", summary("shed", interval_s=1))
    fleet.hear("passerby/yard/status", b"offline")
    fleet.hear("passerby/gone/status", b"offline")
    fleet.hear("passerby/gone/status", b"")
    alert = Alert(
        camera="gate", time=datetime.now(UTC), kind="disk_full", active=True, message="full"
    )
    fleet.hear("passerby/gate/alert", alert.model_dump_json().encode())
    later_s = time.monotonic() + 6
    monkeypatch.setattr(state.time, "monotonic", lambda: later_s)
    views = fleet.views()
    assert [(view.name, view.state) for view in views] == [
        ("shed", "silent"),
        ("yard", "offline"),
        ("gate", "alert"),
        ("door", "online"),
    ]
    assert (views[3].summaries, views[3].lost_summaries, views[3].risks) == (
        3,
        2,
        ["reversible cover"],
    )


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"\xff\xfe",
        b"[" * 10_000,
        b" " * 10**6 + summary("a"),
        b'{"version": 2}',
        summary("a").replace(b'"fps":25.0', b'"fps":NaN'),
    ],
    ids=["empty", "binary", "deep", "huge", "future", "nan"],
)
def test_bad_message_is_counted_and_nothing_else(payload):
    fleet = Fleet()
    fleet.hear("passerby/a/summary", payload)
    assert (fleet.rejected, fleet.views()) == (1, [])


def test_terminal_table_shows_a_real_agent(tmp_path, broker):
    with agent(tmp_path / "out", mqtt=broker.url):
        done = passerby("fleet", "--mqtt", broker.url, "--once", 3)
    assert done.returncode == 0
    assert re.search(r"door +online +[\d.]+ +1 +1 ", done.stdout)
    broker.stop()
    assert passerby("fleet", "--mqtt", broker.url, "--once", 1).returncode == 1


@pytest.fixture
def page(tmp_path, broker):
    log = tmp_path / "log"
    with broker.client() as client, running(log, "fleet", "--mqtt", broker.url, "--port", 0):
        url = wait_until(
            lambda: "connected" in log.read_text() and re.search(r"http://\S+", log.read_text())
        )[0]
        time.sleep(0.3)
        client.publish("passerby/door/summary", b"x" * 20_000_000, 1)
        for sequence in range(5):
            client.publish("passerby/door/summary", summary("door", sequence, fps=20 + sequence), 1)
        client.publish(f"passerby/{HOSTILE_NAME}/summary", summary("x", alerts=["overload"]), 1)
        wait_until(
            lambda: len(json.load(urllib.request.urlopen(url + "fleet.json"))["cameras"]) == 2
        )
        yield url


def test_metrics_and_guard_against_other_sites(page):
    text = urllib.request.urlopen(page + "metrics").read().decode()
    samples = {
        (s.name, *s.labels.values()): s.value
        for f in text_string_to_metric_families(text)
        for s in f.samples
    }
    assert samples["passerby_frames_per_second", "door"] == 24
    assert samples["passerby_alert", HOSTILE_NAME, "overload"] == 1
    assert samples["passerby_rejected_messages_total",] == 1
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(page, headers={"Host": "rebound.example"}))


def test_page_in_chromium(page, browser):
    def names():
        return browser.execute_script(
            "return [...document.querySelectorAll('td:first-child')].map(c => c.textContent)"
        )

    browser.get(page)
    assert wait_until(names) == [HOSTILE_NAME, "door"]
    assert not browser.find_elements(By.TAG_NAME, "img")
    browser.find_element(By.ID, "filter").send_keys("DOOR")
    assert names() == ["door"]
    assert browser.execute_script("return document.querySelector('polyline').points.length") == 5
