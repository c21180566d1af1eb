"""`passerby fleet` against simulated cameras, each with its own connection to one broker."""

import argparse
import json
import re
import resource
import tempfile
import time
import urllib.request
from pathlib import Path

import paho.mqtt.client as mqtt

from benchmarks.soak import memory_mb
from benchmarks.tools import header, row
from tests.support.command import running, wait_until
from tests.support.messages import summary
from tests.support.servers import Mosquitto


def fetch(url):
    started = time.perf_counter()
    body = urllib.request.urlopen(url).read()
    return body, f"{(time.perf_counter() - started) * 1000:.0f} ms"


def simulate(port, count, interval_s, rounds):
    cameras = [mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, f"camera{n}") for n in range(count)]
    for camera in cameras:
        camera.connect("127.0.0.1", port, keepalive=600)
    started = time.monotonic()
    for sequence in range(rounds):
        for number, camera in enumerate(cameras):
            time.sleep(
                max(0, started + (sequence + number / count) * interval_s - time.monotonic())
            )
            camera.loop_read()
            name = f"camera{number:04}"
            camera.publish(
                f"passerby/{name}/summary", summary(name, sequence, interval_s=interval_s), 1
            )
    time.sleep(1)
    for camera in cameras:
        camera.disconnect()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=1000)
    count = parser.parse_args().cameras
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (count + 500, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    header(
        "Cameras", "Interval", "Sent", "Heard", "Share of a core", "Memory", "Page data", "Metrics"
    )
    for interval_s, rounds in ((10, 6), (1, 60)):
        with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
            log = Path(scratch, "log")
            with running(log, "fleet", "--mqtt", broker.url, "--port", 0) as process:
                wait_until(
                    lambda log=log: "connected" in log.read_text() and "Serving" in log.read_text()
                )
                url = re.search(r"http://\S+", log.read_text())[0]
                simulate(broker.port, count, interval_s, rounds)
                ticks = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]))
                (data, data_time), (_, metrics_time) = (
                    fetch(url + "fleet.json"),
                    fetch(url + "metrics"),
                )
                heard = sum(camera["summaries"] for camera in json.loads(data)["cameras"])
                load, memory = ticks / 100 / (interval_s * rounds), memory_mb(process, "VmHWM")
                row(
                    count,
                    f"{interval_s} s",
                    count * rounds,
                    heard,
                    f"{load:.0%}",
                    f"{memory:.0f} MB",
                    data_time,
                    metrics_time,
                )


if __name__ == "__main__":
    main()
