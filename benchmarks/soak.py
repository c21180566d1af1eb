"""Memory, frame rate and latency of `passerby run` on a looped clip served over RTSP."""

import argparse
import re
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.tools import header, row
from tests.support.command import running
from tests.support.servers import Mosquitto, RtspServer


def memory_mb(process, field):
    return (
        int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
        / 1024
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    header(
        "Minute", "Resident MB", "Peak MB", "Frames/s", "Dropped", "Median latency", "p99 latency"
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        RtspServer(folder := Path(scratch)) as rtsp,
        rtsp.publishing(options.video),
        Mosquitto(folder) as broker,
        broker.client() as listener,
        running(
            folder / "log",
            "run",
            "--source",
            rtsp.url("camera"),
            "-o",
            folder / "out",
            "--mqtt",
            broker.url,
            env={"PASSERBY_KEEP_GB": 0.5},
        ) as process,
    ):
        for sixth in range(1, 7):
            listener.heard.clear()
            time.sleep(options.minutes * 10)
            summaries = [summary for summary in listener.objects("/summary") if summary["frames"]]

            def median(key, summaries=summaries):
                return statistics.median(summary[key] for summary in summaries)

            row(
                f"{options.minutes * sixth / 6:g}",
                *(f"{memory_mb(process, field):.0f}" for field in ("VmRSS", "VmHWM")),
                f"{median('fps'):.1f}",
                sum(summary["dropped_frames"] for summary in summaries),
                *(f"{median(key):.0f} ms" for key in ("latency_ms", "latency_p99_ms")),
            )


if __name__ == "__main__":
    main()
