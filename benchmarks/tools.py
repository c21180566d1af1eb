"""Runs Passerby, its peer and the codec floor as whole processes."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PASSERBY = Path(sys.executable).with_name("passerby")
IN_BLACK = ("--cover", "all", "--style", "black")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="holds wider/, coco/ and clips/")
    parser.add_argument(
        "--deface", default="deface", help="deface 1.5.0, with onnx and onnxruntime"
    )
    return parser


def run(*command):
    # The peer does not switch its runtime's telemetry off.
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile("r") as memory:
        # A direct child would inherit this process's own peak.
        measured = ["/usr/bin/time", "-f", "%M", "-o", memory.name, *map(str, command)]
        started = time.perf_counter()
        done = subprocess.run(
            measured, stdout=log, stderr=log, env=environment, stdin=subprocess.DEVNULL
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read()[-2000:].decode(errors='replace')}")
        return Cost(seconds, int(memory.read()) / 1024)


def median_run(*command, repeats=3):
    """A folder after `-o` is emptied each time, as a second run would otherwise resume."""
    costs = []
    for _ in range(repeats):
        if "-o" in command:
            shutil.rmtree(command[command.index("-o") + 1], ignore_errors=True)
        costs.append(run(*command))
    return sorted(costs, key=lambda cost: cost.seconds)[repeats // 2]


def deface_folder(deface, paths, folder, *flags):
    """deface writes beside its inputs, so it works on copies, which its results then replace."""
    folder.mkdir()
    for path in paths:
        shutil.copyfile(path, folder / path.name)
    cost = run(deface, folder, *flags)
    for path in paths:
        (folder / f"{path.stem}_anonymized{path.suffix}").replace(folder / path.name)
    return cost


def transcode(source, target, preset):
    return [
        "ffmpeg",
        "-y",
        "-i",
        source,
        "-c:v",
        "libx264",
        "-preset",
        preset,
        "-c:a",
        "copy",
        target,
    ]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
