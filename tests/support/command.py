import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

PASSERBY = Path(sys.executable).with_name("passerby")


def passerby(*arguments, env=None, **options):
    return subprocess.run(
        [PASSERBY, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=_environment(env),
        **options,
    )


def passerby_json(*arguments, **options):
    done = passerby(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def running(log, *arguments, env=None, **options):
    with log.open("w") as file:
        process = subprocess.Popen(
            [PASSERBY, *map(str, arguments)],
            stdout=file,
            stderr=file,
            env=_environment(env),
            **options,
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, timeout_s=40):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def _environment(extra):
    return os.environ | {key: str(value) for key, value in (extra or {}).items()}
