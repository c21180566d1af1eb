"""YuNet-s (Wu et al. 2023) with batch norm folded, and optional simulated int8 rounding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Seven-bit weights cannot saturate the 16-bit sums of AVX2's u8s8 multiplication.
WEIGHT_LEVELS = 63
HEAD_WIDTHS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}


class Rounding(nn.Module):
    """Rounds activations to the 256 steps of `bounds` while `enabled`."""

    bounds: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.enabled = False
        self.register_buffer("bounds", torch.tensor([0.0, 255.0]))

    def forward(self, values: Tensor) -> Tensor:
        if not self.enabled:
            return values
        low, high = self.bounds.tolist()
        step = (high - low) / 255
        return torch.fake_quantize_per_tensor_affine(values, step, round(-low / step), 0, 255)


class Convolution(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1,
        *, relu: bool,
    ) -> None:  # fmt: skip
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
        self.relu = relu
        self.rounding = Rounding()

    def forward(self, values: Tensor) -> Tensor:
        conv = self.conv
        weight: Tensor = conv.weight
        if self.rounding.enabled:
            step = weight.detach().abs().amax((1, 2, 3), keepdim=True) / WEIGHT_LEVELS + 1e-12
            weight = weight + ((weight / step).round() * step - weight).detach()
        values = functional.conv2d(
            values, weight, conv.bias, conv.stride, conv.padding, groups=conv.groups
        )
        rounded: Tensor = self.rounding(values.relu_() if self.relu else values)
        return rounded


class Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, *, relu: bool = True) -> None:
        super().__init__()
        self.pointwise = Convolution(inputs, outputs, 1, relu=False)
        self.depthwise = Convolution(outputs, outputs, 3, groups=outputs, relu=relu)

    def forward(self, values: Tensor) -> Tensor:
        result: Tensor = self.depthwise(self.pointwise(values))
        return result


def _stage(*widths: int) -> list[nn.Module]:
    return [nn.MaxPool2d(2), *map(Unit, widths, widths[1:])]


class Features(nn.Module):
    """Backbone and neck: BGR from 0 to 255 in, 64 channels at strides 8, 16 and 32 out."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = Convolution(3, 16, 3, stride=2, relu=True)
        self.to_8 = nn.Sequential(Unit(16, 16), *_stage(16, 16, 32, 32, 64), *_stage(64, 64, 64))
        self.to_16 = nn.Sequential(*_stage(64, 64, 64))
        self.to_32 = nn.Sequential(*_stage(64, 64, 64))
        self.laterals = nn.ModuleList(Unit(64, 64) for _ in range(3))
        self.sums = nn.ModuleList(Rounding() for _ in range(2))

    def forward(self, images_bgr: Tensor) -> list[Tensor]:
        at_8 = self.to_8(self.stem(images_bgr))
        at_16 = self.to_16(at_8)
        maps = [at_8, at_16, self.laterals[2](self.to_32(at_16))]
        for level in (1, 0):
            above = functional.interpolate(maps[level + 1], scale_factor=2.0)
            maps[level] = self.laterals[level](self.sums[level](maps[level] + above))
        return maps


class Detector(nn.Module):
    """Takes bytes of shape (image, row, column, BGR), with sides that are multiples of 32.

    YuNet's four heads at each stride are one unit here, which computes the same.
    """

    def __init__(self) -> None:
        super().__init__()
        self.features = Features()
        width = sum(HEAD_WIDTHS.values())
        self.heads = nn.ModuleList(Unit(64, width, relu=False) for _ in range(3))

    def forward(self, images_bgr: Tensor) -> list[Tensor]:
        maps = self.features(images_bgr.permute(0, 3, 1, 2).float())
        return [head(cells) for head, cells in zip(self.heads, maps, strict=True)]
