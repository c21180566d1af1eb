"""A stand-in for SFace, with its interface, for machines whose hub does not serve SFace."""

import timm
import torch

from passerby.agent.inference.runtime import import_onnxruntime
from passerby.agent.inference.store import OWN_EMBEDDER


class _StandIn(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = timm.create_model("vit_small_patch14_dinov2.lvd142m", True, img_size=112)

    def forward(self, rgb):
        return self.network((rgb - 115) / 58)


def export_stand_in(folder):
    import_onnxruntime()
    example = (torch.zeros(1, 3, 112, 112),)
    torch.onnx.export(
        _StandIn().eval(), example, folder / OWN_EMBEDDER, external_data=False, verbose=False
    )
    return folder
