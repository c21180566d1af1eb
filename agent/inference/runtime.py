"""Runs a network on ONNX Runtime or OpenVINO. No other module imports either."""

import importlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from passerby.agent.arrays import Floats
from passerby.agent.errors import ModelError
from passerby.agent.threads import usable_cores

Runtime = Literal["onnxruntime", "openvino"]
Network = Callable[..., list[Floats]]
"""Takes its input arrays in order and returns its outputs. Safe to call from several threads."""

_first_call = threading.Lock()


def import_onnxruntime(submodule: str = "") -> Any:
    # The library reads this while it loads; its API switch can come too late.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return importlib.import_module(f"onnxruntime.{submodule}".rstrip("."))


def import_openvino() -> Any:
    # Some releases ignore the variable. Hiding the sender makes OpenVINO use its own stub.
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    try:
        return importlib.import_module("openvino")
    except ImportError as error:
        raise ModelError("OpenVINO is not installed; install the 'openvino' extra") from error


def load_network(path: Path, runtime: Runtime) -> Network:
    """Loads an ONNX file, or OpenVINO's own format, to use one core in each call."""
    load = _load_on_openvino if runtime == "openvino" else _load_on_onnxruntime
    # Neither runtime has a base class for its errors.
    try:
        infer = load(path)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"{runtime} cannot load {path}: {error}") from error

    def run(*inputs: Floats) -> list[Floats]:
        try:
            return infer(*inputs)
        except Exception as error:
            raise ModelError(f"{path.name} failed on {runtime}: {error}") from error

    return run


def _load_on_onnxruntime(path: Path) -> Network:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # A plan is kept for each input shape, and shapes here keep changing.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [node.name for node in session.get_inputs()]
    return lambda *inputs: list(session.run(None, dict(zip(names, inputs, strict=True))))


def _load_on_openvino(path: Path) -> Network:
    options = {
        "INFERENCE_PRECISION_HINT": "f32",
        "NUM_STREAMS": usable_cores(),
        "INFERENCE_NUM_THREADS": usable_cores(),
        "ENABLE_CPU_PINNING": False,
    }
    compiled = import_openvino().Core().compile_model(path, "CPU", options)
    per_thread = threading.local()

    def run(inputs: tuple[Floats, ...]) -> list[Floats]:
        return list(per_thread.request.infer(inputs, share_inputs=True).to_tuple())

    def infer(*inputs: Floats) -> list[Floats]:
        if hasattr(per_thread, "request"):
            return run(inputs)
        # Two threads that hand OpenVINO their first arrays at the same moment can deadlock in it.
        with _first_call:
            per_thread.request = compiled.create_infer_request()
            return run(inputs)

    return infer
