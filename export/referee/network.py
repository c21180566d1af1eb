"""The referee: a whole detector while it learns, of which only the middle is read in use."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from passerby.agent.detect.referee import BOX_CHANNELS, CROP, FACE_CHANNEL
from passerby.export.mobilenet import narrowing, stem_and_blocks

STRIDE = 8
STAGE_WIDTHS, WIDTH = (40, 112, 192), 48
# It has no pooling over the whole picture, so a small crop gives what a large one does.
_BACKBONE = "efficientnet_lite0.ra_in1k"
_FACE_SHARE = 0.007


class Referee(nn.Module):
    """Takes bytes of shape (crop, row, column, BGR); gives face logit and box offsets."""

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        stem, blocks = stem_and_blocks(_BACKBONE, pretrained=pretrained, drop_path=0.1)
        stages = [*stem, *blocks[:3]], blocks[3:5], blocks[5:6]
        self.stages = nn.ModuleList(nn.Sequential(*layers) for layers in stages)
        self.narrowings = nn.ModuleList(narrowing(width, WIDTH) for width in STAGE_WIDTHS)
        self.merge = narrowing(WIDTH, WIDTH, 3)
        self.head = nn.Sequential(narrowing(WIDTH, WIDTH, 3), answer_layer(WIDTH))

    def maps(self, images_bgr: Tensor) -> list[Tensor]:
        """What the head reads, and the two deep stages that went into that."""
        features = scaled(images_bgr)
        stages = [features := stage(features) for stage in self.stages]
        fine, middle, coarse = (
            narrow(stage) for narrow, stage in zip(self.narrowings, stages, strict=True)
        )
        return [fine + doubled(self.merge(middle + doubled(coarse))), *stages[1:]]

    def forward(self, crops_bgr: Tensor) -> Tensor:
        centre = CROP.side_px // STRIDE // 2
        cells = self.head(self.maps(crops_bgr)[0])
        cells = cells[..., centre - 1 : centre + 1, centre - 1 : centre + 1]
        logits = cells[:, [FACE_CHANNEL]].amax(dim=(2, 3))
        return torch.cat([logits, cells[:, BOX_CHANNELS].mean(dim=(2, 3))], dim=1)


def answer_layer(inputs: int) -> nn.Module:
    """For each cell: is a face centred here, its offset and its log extents."""
    layer = nn.Conv2d(inputs, CROP.channels, 1)
    assert layer.bias is not None
    layer.bias.data[FACE_CHANNEL] = math.log(_FACE_SHARE)
    return layer


def scaled(images: Tensor) -> Tensor:
    return (images.permute(0, 3, 1, 2).float() - 115) / 58


def doubled(features: Tensor, mode: str = "nearest") -> Tensor:
    larger: Tensor = functional.interpolate(features, scale_factor=2.0, mode=mode)
    return larger
