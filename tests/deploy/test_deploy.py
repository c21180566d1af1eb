import os
import re
import subprocess
import sys

import pytest

from tests.support.command import wait_until
from tests.support.needs import REPOSITORY, program
from tests.support.servers import Mosquitto

UNITS = sorted((REPOSITORY / "systemd").glob("*.service"))


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_unit_scores_at_most_two(unit):
    command = [program("systemd-analyze"), "security", "--offline=true", unit]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert float(re.search(r"exposure level for \S+: ([\d.]+)", done.stdout)[1]) <= 2.0
    assert unit.name not in done.stderr


def test_the_two_units_differ_only_in_naming():
    plain, template = (
        [line for line in unit.read_text().splitlines() if line[:1] != "#"] for unit in UNITS
    )
    different = {
        line.split("=")[0] for line, other in zip(plain, template, strict=True) if line != other
    }
    assert different == {"Description", "ExecStart", "LoadCredential", "StateDirectory"}


def test_acl_lets_a_camera_speak_only_for_itself(tmp_path):
    acl = f"acl_file {REPOSITORY / 'deploy' / 'mosquitto.acl'}"
    with (
        Mosquitto(tmp_path, acl, {"door": "a", "fleet": "b"}) as server,
        server.client(("fleet", "b")) as fleet,
        server.client(("door", "a")) as door,
    ):
        for topic in ("passerby/yard/summary", "passerby/door/command", "passerby/door/summary"):
            door.publish(topic, "{}", 1)
        wait_until(lambda: fleet.heard)
    assert [message.topic for message in fleet.heard] == ["passerby/door/summary"]
    assert door.heard == []


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads every dependency, so only in CI")
def test_installer_can_run_twice_and_its_base_install_works_without_torch(tmp_path):
    def install():
        environment = os.environ | {"DESTDIR": str(tmp_path), "PYTHON": sys.executable}
        subprocess.run([REPOSITORY / "deploy" / "install.sh", "door"], env=environment, check=True)

    install()
    settings = tmp_path / "etc/passerby/door.toml"
    settings.write_text('cover = "all"')
    install()
    assert (settings.read_text(), settings.stat().st_mode & 0o777) == ('cover = "all"', 0o600)
    assert (tmp_path / "etc/systemd/system/passerby@.service").exists()
    demo = subprocess.check_output(
        [tmp_path / "opt/passerby/bin/passerby", "demo"], cwd=tmp_path, text=True
    )
    assert "covered 3 bystanders, kept 1 subject" in demo
    assert not list(tmp_path.glob("opt/passerby/lib/*/site-packages/torch"))
