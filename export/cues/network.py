"""The cue model that cameras run."""

from torch import Tensor, nn

from passerby.agent.risk.cues import STRIPE_FEATURES
from passerby.export.mobilenet import mobilenet_stages, narrowing


class CueModel(nn.Module):
    """Takes bytes of shape (crop, 128, 64, BGR); gives the shape (crop, stripe, feature)."""

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.stages = mobilenet_stages(pretrained=pretrained)
        self.widening = narrowing(96, 192)
        self.answer = nn.Conv2d(192, STRIPE_FEATURES, 1)

    def forward(self, crops_bgr: Tensor) -> Tensor:
        # Crops are not standardised, as lightness and colour are much of what identifies clothes.
        maps = self.widening(self.stages((crops_bgr.permute(0, 3, 1, 2).float() - 116) / 58))
        rows = maps.mean(dim=3, keepdim=True)
        stripes: Tensor = self.answer(rows[:, :, 1:] + rows[:, :, :-1])
        return stripes.flatten(2).transpose(1, 2)
