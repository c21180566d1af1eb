"""The pretrained start of the small networks that look at crops."""

import timm
from torch import Tensor, nn

_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


def stem_and_blocks(
    name: str, *, pretrained: bool, drop_path: float = 0
) -> tuple[list[nn.Module], list[nn.Module]]:
    """The layers of one of timm's MobileNets or EfficientNets, for BGR rather than RGB."""
    backbone = timm.create_model(name, pretrained=pretrained, drop_path_rate=drop_path)
    stem = [backbone.get_submodule(layer) for layer in ("conv_stem", "bn1")]
    weight = stem[0].get_parameter("weight")
    weight.data = weight.data.flip(1)
    return stem, list(backbone.get_submodule("blocks").children())


def mobilenet_stages(*, pretrained: bool) -> nn.Sequential:
    """MobileNetV4's first three stages, for BGR: 96 channels at a stride of 16.

    Unlike MobileNetV3 they hold only convolutions and ReLUs, which survive int8.
    """
    stem, blocks = stem_and_blocks(_BACKBONE, pretrained=pretrained)
    stages = nn.Sequential(*stem, *blocks[:3])
    # The last normalisation scales some channels a hundredfold, which int8 could not hold.
    [m for m in stages.modules() if isinstance(m, nn.BatchNorm2d)][-1].reset_parameters()
    return stages


def narrowing(inputs: int, outputs: int, kernel: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def standardised(crops_bgr: Tensor) -> Tensor:
    """Channels first, and scaled so that dark and washed-out crops look like ordinary ones."""
    pixels = crops_bgr.float()
    middle = pixels[:, 12:-12, 12:-12].flatten(1)
    mean = middle.mean(dim=1, keepdim=True)
    spread = (middle - mean).abs().mean(dim=1, keepdim=True) + 3
    pixels = ((pixels - mean[..., None, None]) / spread[..., None, None]).clamp(-4, 4)
    return pixels.permute(0, 3, 1, 2)
