"""A set transformer that judges all of a photo's faces together."""

import torch
from torch import Tensor, nn

MEMBERS = 6
_HEADS = 4


class Block(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(),
            nn.Linear(2 * width, width), nn.Dropout(dropout),
        )  # fmt: skip

    def forward(self, faces: Tensor, bias: Tensor) -> Tensor:
        query, key, value = self.project(faces).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        weights = (query @ key.transpose(2, 3) * query.shape[-1] ** -0.5 + bias).softmax(dim=-1)
        faces = faces + self.merge((weights @ value).transpose(1, 2).flatten(2))
        result: Tensor = faces + self.feed(faces)
        return result


class SetClassifier(nn.Module):
    """Takes features of shape (photo, face, feature) and gives each face's bystander logit.

    People who pose together stand at one distance and height, so attention is biased by how
    alike two faces are in size and cell.
    """

    def __init__(
        self, features: int, width: int = 48, depth: int = 3, dropout: float = 0.1
    ) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(features, width), nn.ReLU(), nn.Linear(width, width))
        self.likeness = nn.Parameter(torch.randn(depth, 4, _HEADS) * 0.7)
        self.blocks = nn.ModuleList(Block(width, dropout) for _ in range(depth))
        self.answer = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, features: Tensor, padding: Tensor | None = None) -> Tensor:
        size, row, column = features[..., :1], features[..., 1:4], features[..., 4:7]
        gap = size.transpose(1, 2) - size
        same_row, same_column = row @ row.transpose(1, 2), column @ column.transpose(1, 2)
        pairs = torch.stack([gap, -2 * gap.abs(), same_row, same_column], dim=-1)
        faces = self.embed(features)
        for block, likeness in zip(self.blocks, self.likeness, strict=True):
            bias = (pairs @ likeness).permute(0, 3, 1, 2)
            faces = block(faces, bias if padding is None else bias - 1e4 * padding[:, None, None])
        logits: Tensor = self.answer(faces)[..., 0]
        return logits


class Ensemble(nn.Module):
    """Gives each face's calibrated probability of being a bystander."""

    temperature: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(SetClassifier(features) for _ in range(MEMBERS))
        self.register_buffer("temperature", torch.tensor(1.0))

    def forward(self, features: Tensor) -> Tensor:
        logits = torch.stack([member(features) for member in self.members]).mean(dim=0)
        return (logits / self.temperature).sigmoid()
