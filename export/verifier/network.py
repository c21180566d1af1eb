"""The verifier: two pretrained towers on one crop, so that their mistakes differ."""

import timm
import torch
from torch import Tensor, nn

from passerby.agent.detect.verifier import TURN_CHANNELS
from passerby.export.detector.network import Features

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
_NARROW = 24


class Verifier(nn.Module):
    """Takes bytes of shape (crop, row, column, BGR); gives face logit, box offsets and turn.

    MobileNetV4's first three stages know objects and animals from ImageNet. Unlike
    MobileNetV3 they hold only convolutions and ReLUs, which survive int8.
    YuNet's backbone knows faces from all of WIDER FACE's training photos.
    """

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        mobilenet = timm.create_model(BACKBONE, pretrained=pretrained)
        stem = [mobilenet.get_submodule(name) for name in ("conv_stem", "bn1")]
        stages = list(mobilenet.get_submodule("blocks").children())
        self.objects = nn.Sequential(*stem, *stages[:3])
        # The last normalisation scales some channels a hundredfold, which int8 could not hold.
        [m for m in self.objects.modules() if isinstance(m, nn.BatchNorm2d)][-1].reset_parameters()
        self.faces = Features()
        self.from_objects, self.from_faces = _narrowing(96), _narrowing(64)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(2 * _NARROW, 96, 4), nn.ReLU())
        self.answer = nn.Linear(96, TURN_CHANNELS.stop)

    def forward(self, crops_bgr: Tensor) -> Tensor:
        # Standardising each crop makes dark and washed-out faces look like ordinary ones.
        pixels = crops_bgr.float()
        middle = pixels[:, 12:-12, 12:-12].flatten(1)
        mean = middle.mean(dim=1, keepdim=True)
        spread = (middle - mean).abs().mean(dim=1, keepdim=True) + 3
        pixels = ((pixels - mean[..., None, None]) / spread[..., None, None]).clamp(-4, 4)
        pixels = pixels.permute(0, 3, 1, 2)
        faces = self.faces(pixels * 42 + 115)[0][:, :, 2:6, 2:6]
        both = torch.cat([self.from_objects(self.objects(pixels)), self.from_faces(faces)], dim=1)
        answers: Tensor = self.answer(self.head(both).flatten(1))
        return answers


def _narrowing(inputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, _NARROW, 1, bias=False), nn.BatchNorm2d(_NARROW), nn.ReLU()
    )
