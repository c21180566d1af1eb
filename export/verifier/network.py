"""The verifier: two pretrained towers on one crop, so that their mistakes differ."""

import torch
from torch import Tensor, nn

from passerby.agent.detect.verifier import TURN_CHANNELS
from passerby.export.detector.network import Features
from passerby.export.mobilenet import mobilenet_stages, narrowing, standardised

_NARROW = 24


class Verifier(nn.Module):
    """Takes bytes of shape (crop, row, column, BGR); gives face logit, box offsets and turn.

    MobileNetV4's first three stages know objects and animals from ImageNet.
    YuNet's backbone knows faces from all of WIDER FACE's training photos.
    """

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.objects = mobilenet_stages(pretrained=pretrained)
        self.faces = Features()
        self.from_objects, self.from_faces = narrowing(96, _NARROW), narrowing(64, _NARROW)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Conv2d(2 * _NARROW, 96, 4), nn.ReLU())
        self.answer = nn.Linear(96, TURN_CHANNELS.stop)

    def forward(self, crops_bgr: Tensor) -> Tensor:
        pixels = standardised(crops_bgr)
        faces = self.faces(pixels * 42 + 115)[0][:, :, 2:6, 2:6]
        both = torch.cat([self.from_objects(self.objects(pixels)), self.from_faces(faces)], dim=1)
        answers: Tensor = self.answer(self.head(both).flatten(1))
        return answers
