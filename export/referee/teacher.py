"""The referee's teacher: DINOv2, which learns faces from few photos but is far too slow to ship."""

import timm
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from passerby.export.referee.examples import VIEW_CELLS
from passerby.export.referee.network import answer_layer, scaled

FEATURES = 384
_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
# Views are enlarged so that each of the referee's cells is one patch.
_SIDE_PX = 14 * VIEW_CELLS
_READ_BLOCKS = [8, 11]


class Teacher(nn.Module):
    """Takes views as bytes; gives the referee's cells, and the features behind them."""

    def __init__(self) -> None:
        super().__init__()
        backbone = timm.create_model(_BACKBONE, True, img_size=_SIDE_PX, drop_path_rate=0.1)
        assert isinstance(backbone, VisionTransformer)
        self.backbone = backbone.requires_grad_(False)
        backbone.blocks.requires_grad_()
        self.head = nn.Sequential(
            nn.Conv2d(len(_READ_BLOCKS) * FEATURES, 256, 1), nn.GELU(),
            nn.Conv2d(256, 128, 3, padding=1), nn.GELU(), answer_layer(128),
        )  # fmt: skip

    def forward(self, views_bgr: Tensor) -> tuple[Tensor, Tensor]:
        rgb = functional.interpolate(scaled(views_bgr.flip(3)), _SIDE_PX, mode="bilinear")
        maps = self.backbone.forward_intermediates(
            rgb, _READ_BLOCKS, norm=True, intermediates_only=True
        )
        assert isinstance(maps, list)
        return self.head(torch.cat(maps, dim=1)), maps[-1]
