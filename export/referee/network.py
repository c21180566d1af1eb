"""The referee: a whole detector while it learns, of which only the middle is read in use."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from passerby.agent.detect.referee import BOX_CHANNELS, CROP, FACE_CHANNEL
from passerby.export.mobilenet import narrowing, stem_and_blocks

STRIDE = 8
# It has no pooling over the whole picture, so a small crop gives what a large one does.
_BACKBONE = "efficientnet_lite0.ra_in1k"
_WIDTH, _FACE_SHARE = 48, 0.007


class Referee(nn.Module):
    """Takes bytes of shape (crop, row, column, BGR); gives face logit and box offsets."""

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        stem, blocks = stem_and_blocks(_BACKBONE, pretrained=pretrained)
        self.frozen = nn.Sequential(*stem, *blocks[:2]).requires_grad_(False).eval()
        self.stages = nn.ModuleList([blocks[2], nn.Sequential(*blocks[3:5]), blocks[5]])
        self.narrowings = nn.ModuleList(narrowing(width, _WIDTH) for width in (40, 112, 192))
        self.merge = narrowing(_WIDTH, _WIDTH, 3)
        answer = nn.Conv2d(_WIDTH, CROP.channels, 1)
        assert answer.bias is not None
        answer.bias.data[FACE_CHANNEL] = math.log(_FACE_SHARE)
        self.head = nn.Sequential(narrowing(_WIDTH, _WIDTH, 3), answer)

    def train(self, mode: bool = True) -> "Referee":
        super().train(mode)
        self.frozen.eval()
        return self

    def cells(self, images_bgr: Tensor) -> Tensor:
        """For each cell: is a face centred here, its offset and its log extents, in `FACE_PX`."""
        features = self.frozen((images_bgr.float().permute(0, 3, 1, 2) - 115) / 58)
        fine, middle, coarse = (
            narrow(features := stage(features))
            for stage, narrow in zip(self.stages, self.narrowings, strict=True)
        )
        cells: Tensor = self.head(fine + _doubled(self.merge(middle + _doubled(coarse))))
        return cells

    def forward(self, crops_bgr: Tensor) -> Tensor:
        centre = CROP.side_px // STRIDE // 2
        cells = self.cells(crops_bgr)[..., centre - 1 : centre + 1, centre - 1 : centre + 1]
        logits = cells[:, [FACE_CHANNEL]].amax(dim=(2, 3))
        return torch.cat([logits, cells[:, BOX_CHANNELS].mean(dim=(2, 3))], dim=1)


def _doubled(features: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(features, scale_factor=2.0)
    return doubled
