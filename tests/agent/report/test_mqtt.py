import json
import re
import subprocess
import time
from contextlib import closing

import pytest

from passerby.agent.errors import UsageError
from passerby.agent.report import broker as broker_module
from passerby.agent.report.broker import Broker
from passerby.agent.report.commands import tightened
from passerby.agent.report.messages import Alert, Command, Message, Summary
from passerby.agent.settings import Settings
from tests.support.agents import STILL_FACE, agent, segments
from tests.support.command import wait_until
from tests.support.media import is_black, read_clip
from tests.support.needs import REPOSITORY, program
from tests.support.servers import Mosquitto


def trouble_with(**settings):
    with closing(Broker(Settings(**settings))) as broker:
        broker.start()
        broker.wait_for_answer(10)
        return broker.trouble


@pytest.mark.parametrize("message", [Summary, Alert, Command])
def test_published_schema_is_current(message):
    published = REPOSITORY / "docs" / "schemas" / f"{message.__name__.lower()}.json"
    assert json.loads(published.read_text()) == message.model_json_schema()


def test_summaries_wait_for_a_late_broker_and_commands_outlive_its_restart(tmp_path):
    server, output = Mosquitto(tmp_path), tmp_path / "out"
    with agent(output, mqtt=server.url, cover="bystanders", accept_commands=True):
        # By now the agent retries at intervals that leave the listener time to subscribe.
        wait_until(lambda: len(segments(output)) >= 1)
        with server, server.client() as listener:
            sequence = [
                summary["sequence"] for summary in wait_until(lambda: listener.objects("/summary"))
            ]
            assert sequence == list(range(len(sequence)))
            wait_until(lambda: not is_black(read_clip(segments(output)[-1])[-1][1], STILL_FACE))
            server.stop()
            server.start()
            wait_until(lambda: listener.texts("/status") == ["online", "online"])
            listener.publish("passerby/door/command", b"\xff not JSON", 1)
            listener.publish("passerby/door/command", '{"cover": "all"}', 1)
            wait_until(lambda: listener.objects("/summary")[-1]["cover"] == "all")
            time.sleep(0.5)
    assert is_black(read_clip(segments(output)[-1])[-1][1], STILL_FACE)


def test_commands_are_off_by_default_and_home_assistant_finds_every_sensor(tmp_path, broker):
    with broker.client() as listener:
        listener.publish("passerby/Tür 1/command", '{"cover": "all"}', 1, retain=True)
        with agent(
            tmp_path / "out", mqtt=broker.url, cover="bystanders", name="Tür 1", home_assistant=True
        ):
            wait_until(lambda: len(listener.objects("/summary")) > 1)
    summary, [announced] = listener.objects("/summary")[-1], listener.objects("/config")
    assert summary["cover"] == "bystanders"
    assert any(
        re.fullmatch(r"homeassistant/device/[A-Za-z0-9_-]+/config", m.topic) for m in listener.heard
    )
    assert announced["device"]["identifiers"]
    assert announced["origin"]["name"]
    components = announced["components"].values()
    assert len({component["unique_id"] for component in components}) == 10
    for component in components:
        assert component["state_topic"] == "passerby/Tür 1/summary"
        assert re.search(r"value_json\.(\w+)", component["value_template"])[1] in summary


@pytest.mark.parametrize(
    ("before", "command", "after"),
    [
        (("bystanders", "blur"), {"cover": "all", "style": "soft"}, ("all", "soft")),
        (("all", "black"), {"style": "soft"}, ("all", "black")),
        (("all", "soft"), {"cover": "bystanders"}, ("all", "soft")),
        (("all", "soft"), {"style": "blur"}, ("all", "soft")),
        (("bystanders", "soft"), {"cover": "all", "output": "/"}, ("bystanders", "soft")),
    ],
)
def test_a_command_can_only_tighten(before, command, after):
    settings = tightened(Settings(cover=before[0], style=before[1]), json.dumps(command).encode())
    assert (settings.cover, settings.style) == after


def test_offline_queue_keeps_the_newest(broker, monkeypatch):
    monkeypatch.setattr(broker_module, "MAX_QUEUED_MESSAGES", 5)
    with broker.client() as listener, closing(Broker(Settings(mqtt=broker.url))) as client:
        for number in range(50):
            client.publish(Message("numbers", str(number)))
        client.start()
        wait_until(lambda: listener.texts("numbers") == ["45", "46", "47", "48", "49"])


def test_refused_login_is_logged_without_the_password_and_recording_goes_on(tmp_path, caplog):
    with Mosquitto(tmp_path, "", {"door": "r1ght@#%41/"}) as server:
        (secret := tmp_path / "secret").write_text("r1ght@#%41/\n")
        assert (
            trouble_with(mqtt=f"mqtt://door@127.0.0.1:{server.port}", mqtt_password_file=secret)
            is None
        )
        with agent(tmp_path / "out", mqtt=f"mqtt://door:wr0ng@#%@127.0.0.1:{server.port}"):
            wait_until(lambda: len(segments(tmp_path / "out")) > 1)
    assert caplog.text.count("refused: Not authorized") == 1
    assert "wr0ng" not in caplog.text


def test_tls_checks_the_broker_and_logs_in_by_certificate(tmp_path):
    for name in ("broker", "door"):
        options = [
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            f"/CN={name}",
        ]
        files = [
            "-keyout",
            f"{name}.key",
            "-out",
            f"{name}.pem",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
        ]
        subprocess.run(
            [program("openssl"), "req", "-x509", *options, *files],
            cwd=tmp_path,
            check=True,
            capture_output=True,
        )
    configuration = "certfile broker.pem\nkeyfile broker.key\ncafile door.pem\n"
    configuration += "require_certificate true\nuse_identity_as_username true"
    with Mosquitto(tmp_path, configuration) as server:
        url, trust = f"mqtts://127.0.0.1:{server.port}", {"mqtt_ca_file": tmp_path / "broker.pem"}
        login = {"mqtt_cert_file": tmp_path / "door.pem", "mqtt_key_file": tmp_path / "door.key"}
        assert trouble_with(mqtt=url, **trust, **login) is None
        assert "certificate verify failed" in trouble_with(mqtt=url, **login)
        assert trouble_with(mqtt=url, **trust) is not None
    with pytest.raises(UsageError, match="must be mqtts://"):
        trouble_with(mqtt=server.url, **trust)
