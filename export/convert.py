"""Turns a trained network into ONNX and OpenVINO files, in float and int8."""

import logging
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn
from torch.export import Dim

from passerby.agent.arrays import Floats
from passerby.agent.inference.runtime import Network, import_onnxruntime, import_openvino

_LARGE_TENSOR = 4500


@dataclass(frozen=True)
class Exportable:
    """A network with batches of real inputs: some to calibrate on, and others to check on.

    `probabilities` picks from the outputs the values that decisions rest on.
    `free_axes` maps each input axis whose length varies to the number it is a multiple of.
    `ranges` gives, by the name of a layer's weights, the range of that layer's int8 output;
    other ranges are measured. `float_layers` stay unquantised, also named by their weights.
    """

    network: nn.Module
    calibration: list[Floats]
    held_out: list[Floats]
    probabilities: Callable[[list[Floats]], Floats]
    free_axes: dict[int, int]
    int8_operators: list[str]
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    float_layers: list[str] = field(default_factory=list)


def write_float(model: Exportable, path: Path) -> None:
    import_onnxruntime()  # The exporter may import it, and must find its telemetry off.
    axes: dict[int, Dim] = {axis: Dim(f"axis{axis}") for axis in model.free_axes}
    axes |= {axis: step * axes[axis] for axis, step in model.free_axes.items() if step > 1}
    example = (torch.as_tensor(model.calibration[0]),)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            model.network.cpu().eval(), example, input_names=["input"], dynamic_shapes=(axes,),
            opset_version=18, verbose=False,
        )  # fmt: skip
    assert program is not None
    proto = program.model_proto
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    graph = proto.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")
    onnx.save(proto, path)


def write_int8(model: Exportable, float_path: Path, path: Path) -> None:
    quantization = import_onnxruntime("quantization")
    graph = onnx.load(float_path).graph
    layers = {name: node for node in graph.node for name in node.input[1:2]}
    relus = {node.input[0]: node.output[0] for node in graph.node if node.op_type == "Relu"}
    overrides = {
        tensor: [{"rmin": np.float32(low), "rmax": np.float32(high)}]
        for weights, (low, high) in model.ranges.items()
        for tensor in {layers[weights].output[0], relus.get(layers[weights].output[0])} - {None}
    }
    # The quantiser would advise a preprocessing step that the exporter has already done.
    logging.getLogger().addFilter(lambda record: "pre-processing" not in record.getMessage())
    quantization.quantize_static(
        float_path,
        path,
        _Batches(model.calibration),
        op_types_to_quantize=model.int8_operators,
        nodes_to_exclude=[layers[weights].name for weights in model.float_layers],
        per_channel=True,
        # Seven-bit weights; with eight, AVX2 processors without VNNI saturate.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        extra_options={"TensorQuantOverrides": overrides, "MatMulConstBOnly": True},
    )


def halve_weights(path: Path) -> None:
    """Stores the large weights in 16 bits. Both runtimes widen them again while they load."""
    proto = onnx.load(path)
    for tensor in proto.graph.initializer:
        name, values = tensor.name, onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _LARGE_TENSOR:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widening = onnx.helper.make_node("Cast", [tensor.name], [name], to=tensor.FLOAT)
            proto.graph.node.insert(0, widening)
    onnx.save(proto, path)


def write_openvino(onnx_path: Path) -> Path:
    openvino = import_openvino()
    model = openvino.Core().read_model(onnx_path)
    openvino.save_model(model, path := onnx_path.with_suffix(".xml"), compress_to_fp16=False)
    return path


class _Batches:
    """What ONNX Runtime's quantiser takes as a `CalibrationDataReader`."""

    def __init__(self, batches: Iterable[Floats]) -> None:
        self._batches = ({"input": batch} for batch in batches)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._batches, None)


def as_network(module: nn.Module) -> Network:
    """Calls a torch module as the agent calls a loaded model."""

    @torch.no_grad()
    def run(batch: Floats) -> list[Floats]:
        outputs = module(torch.as_tensor(batch, device=next(module.parameters()).device))
        return [
            output.cpu().numpy() for output in (outputs if isinstance(outputs, list) else [outputs])
        ]

    return run
