"""Writes a models folder, once every file in it agrees with its torch original."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from passerby.agent.errors import ModelError
from passerby.agent.inference.runtime import Network, Runtime, load_network
from passerby.agent.inference.store import (
    INT8_ONLY,
    MANIFEST,
    Manifest,
    ModelName,
    Precision,
    sha256_of,
)
from passerby.agent.write.atomic import atomic_path
from passerby.export.convert import (
    Exportable,
    as_network,
    halve_weights,
    write_float,
    write_int8,
    write_openvino,
)

TOLERANCE: dict[Precision, float] = {"float": 1e-3, "int8": 0.04}
# Most of a detector's cells are near zero in any precision, and would hide the error.
_RELEVANT_PROBABILITY = 0.05


@dataclass(frozen=True)
class Parity:
    """`error` is the mean difference in probability from torch, on held-out inputs."""

    model: ModelName
    precision: Precision
    runtime: Runtime
    error: float


def write_bundle(
    models: Mapping[ModelName, Exportable], folder: Path, *, onnx_only: bool = False
) -> list[Parity]:
    """Models that the folder already holds, and that are not given, stay."""
    hashes = dict(Manifest.read(folder).sha256) if (folder / MANIFEST).exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        checks = [
            check for name, model in models.items() for check in _export(name, model, Path(scratch))
        ]
        for check in checks:
            if not check.error <= TOLERANCE[check.precision]:
                raise ModelError(
                    f"{check.model} in {check.precision} on {check.runtime} differs from torch by "
                    f"{check.error:.4f}, over {TOLERANCE[check.precision]}; nothing was written"
                )
        hashes = {
            file: digest for file, digest in hashes.items() if file.split(".")[0] not in models
        }
        for file in Path(scratch).glob("*.onnx" if onnx_only else "*"):
            with atomic_path(folder / file.name) as unfinished:
                shutil.copyfile(file, unfinished)
            hashes[file.name] = sha256_of(file)
    with atomic_path(folder / MANIFEST) as unfinished:
        unfinished.write_text(
            Manifest(sha256=dict(sorted(hashes.items()))).model_dump_json(indent=2) + "\n"
        )
    return checks


def _export(name: ModelName, model: Exportable, folder: Path) -> Iterator[Parity]:
    paths = {precision: folder / f"{name}.{precision}.onnx" for precision in get_args(Precision)}
    write_float(model, paths["float"])
    write_int8(model, paths["float"], paths["int8"])
    halve_weights(paths["float"])
    if name in INT8_ONLY:
        paths.pop("float").unlink()

    def probabilities(network: Network) -> np.ndarray:
        return np.concatenate([model.probabilities(network(batch)) for batch in model.held_out])

    expected = probabilities(as_network(model.network))
    for precision, path in paths.items():
        files: dict[Runtime, Path] = {"onnxruntime": path, "openvino": write_openvino(path)}
        for runtime, file in files.items():
            found = probabilities(load_network(file, runtime))
            relevant = ~(np.maximum(found, expected) < min(_RELEVANT_PROBABILITY, expected.max()))
            yield Parity(name, precision, runtime, float(np.abs(found - expected)[relevant].mean()))
