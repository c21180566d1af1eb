"""Reads YuNet's published weights out of its authors' `yuface` package."""

import ctypes
import importlib.util
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from passerby.agent.errors import ModelError
from passerby.export.detector.network import HEAD_WIDTHS, Detector, Unit

_BACKBONE_UNITS = ["0_dp", *(f"{block}_dp{half}" for block in range(1, 6) for half in (1, 2))]


def pretrained_detector() -> Detector:
    library = _open_library()

    def read(name: str, *shape: int) -> Tensor:
        values = (ctypes.c_float * math.prod(shape)).in_dll(library, name)
        return torch.tensor(np.ctypeslib.as_array(values)).reshape(shape)

    def fill(unit: Unit, widths: dict[str, int]) -> None:
        pointwise, depthwise = unit.pointwise.conv, unit.depthwise.conv
        start = 0
        for name, width in widths.items():
            rows = slice(start, start := start + width)
            kernels = read(f"{name}_dw_weight", 1, 3, 3, width).permute(3, 0, 1, 2)
            pointwise.weight.data[rows] = read(
                f"{name}_pw_weight", width, pointwise.in_channels, 1, 1
            )
            depthwise.weight.data[rows] = kernels
            for conv, kind in ((pointwise, "pw"), (depthwise, "dw")):
                assert conv.bias is not None
                conv.bias.data[rows] = read(f"{name}_{kind}_bias", width)

    detector = Detector()
    # The first convolution is stored as rows of 32: a 3x3 patch of BGR pixels, then padding.
    patches = read("backbone__model0_pw_weight", 16, 32)[:, :27].reshape(16, 3, 3, 3)
    detector.features.stem.conv.load_state_dict(
        {"weight": patches.permute(0, 3, 1, 2), "bias": read("backbone__model0_pw_bias", 16)}
    )
    names = [f"backbone__model{unit}" for unit in _BACKBONE_UNITS]
    names += [f"neck__lateral_convs__{level}" for level in range(3)]
    units = [module for module in detector.modules() if isinstance(module, Unit)]
    for name, unit in zip(names, units, strict=False):
        fill(unit, {name: unit.pointwise.conv.out_channels})
    for level, unit in enumerate(units[len(names) :]):
        fill(unit, {f"bbox_head__multi_level_{k}__{level}": n for k, n in HEAD_WIDTHS.items()})
    return detector


def _open_library() -> ctypes.CDLL:
    spec = importlib.util.find_spec("yuface")
    if spec is None or spec.origin is None:
        raise ModelError(
            "the starting weights come from the 'yuface' package, which the 'train' extra "
            "installs on x86-64 Linux with Python 3.11"
        )
    package = Path(spec.origin).parent
    for openmp in package.with_name("yuface.libs").glob("libgomp*"):
        ctypes.CDLL(str(openmp))
    return ctypes.CDLL(str(package / "libfacedetection.so"))
