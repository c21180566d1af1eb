"""Prepares the detector's activations for one int8 range per tensor."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor, nn

from passerby.export.detector.network import Convolution, Detector, Rounding, Unit

# The share of values that may fall outside a range, at each end.
_CLIPPED = 1e-5


@torch.no_grad()
def equalise_channels(detector: Detector, images_bgr: Tensor) -> None:
    """Rescales channels to like ranges without changing what the network computes.

    This is cross-layer equalisation (Nagel et al. 2019), driven by measured activations.
    Tensors that the neck adds together are left alone.
    """
    peaks = _observe(detector, images_bgr, lambda values: values.abs().amax((0, 2, 3)))

    def rescale(producer: Convolution, consumer: Convolution) -> None:
        peak = peaks[producer.rounding]
        scale = peak.clamp(min=peak.max() / 30) / 4
        producer.conv.weight /= scale.view(-1, 1, 1, 1)
        assert producer.conv.bias is not None
        producer.conv.bias /= scale
        depthwise = consumer.conv.groups > 1
        consumer.conv.weight *= scale.view((-1, 1, 1, 1) if depthwise else (1, -1, 1, 1))

    features = detector.features
    chains: list[list[nn.Module]] = [
        [features.stem, features.to_8],
        [features.to_16],
        [features.to_32, features.laterals[2]],
    ]
    chains += [[unit] for unit in (*features.laterals[:2], *detector.heads)]
    for chain in chains:
        layers = [m for m in nn.ModuleList(chain).modules() if isinstance(m, Convolution)]
        for producer, consumer in itertools.pairwise(layers):
            rescale(producer, consumer)


@torch.no_grad()
def simulate_int8(detector: Detector, images_bgr: Tensor) -> None:
    """Fixes each activation's range and turns rounding on. The last layers stay in float."""

    def bounds(values: Tensor) -> Tensor:
        flat = values.flatten()
        outliers = int(len(flat) * _CLIPPED) + 1
        low, high = flat.topk(outliers, largest=False).values[-1], flat.topk(outliers).values[-1]
        return torch.stack([low.clamp(max=0), high.clamp(min=1e-3)])

    last = {head.depthwise.rounding for head in detector.heads if isinstance(head, Unit)}
    for rounding, measured in _observe(detector, images_bgr, bounds).items():
        rounding.bounds.copy_(measured)
        rounding.enabled = rounding not in last


def _observe(
    detector: Detector, images_bgr: Tensor, measure: Callable[[Tensor], Tensor]
) -> dict[Rounding, Tensor]:
    seen: dict[Rounding, Tensor] = {}
    hooks = [
        module.register_forward_hook(lambda layer, _, out: seen.update({layer: measure(out)}))
        for module in detector.modules()
        if isinstance(module, Rounding)
    ]
    detector(images_bgr)
    for hook in hooks:
        hook.remove()
    return seen
