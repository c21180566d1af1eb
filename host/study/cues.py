"""The host's cues: ResNet-50's middle stages and colour histograms, on a grid over each region.

The middle stages know texture and pattern; the last one knows only that this is a person.
"""

import cv2
import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn import functional

from passerby.agent.arrays import Floats, Pixels
from passerby.agent.errors import ModelError
from passerby.agent.risk.regions import BODY, HEAD, UPPER_BODY, resampled
from passerby.host.study.device import half_precision

BACKBONE = "resnet50.a1_in1k"
GRIDS = {"head": (3, 3), "upper body": (3, 1), "body": (7, 1), "scene": (7, 1)}
"""Rows and columns. Each cell overlaps its neighbours by half, which forgives a loose box."""
_SCENE_WH = (64, 128)
_MEAN_RGB, _SPREAD = (124, 116, 104), 58
_BATCH = 32


def region_crops(image_bgr: Pixels, head_xyxy: Floats) -> list[Pixels]:
    """In the order of `GRIDS`."""
    scene = resampled(image_bgr, np.array([0, 0, *image_bgr.shape[1::-1]]), _SCENE_WH)
    return [*(region.crop(image_bgr, head_xyxy) for region in (HEAD, UPPER_BODY, BODY)), scene]


class HostCues:
    def __init__(self, device: str) -> None:
        try:
            network = timm.create_model(BACKBONE, True, features_only=True, out_indices=(2, 3))
        except OSError as error:
            raise ModelError(f"timm/{BACKBONE} cannot be fetched from Hugging Face") from error
        self._network, self._device = network.eval().to(device), device

    def describe(self, crops_bgr: Pixels, grid: tuple[int, int]) -> dict[str, Floats]:
        """Each kind of cue, in the shape (crop, cell, feature)."""
        stages = zip(
            *(
                self._stages(crops_bgr[i : i + _BATCH], grid)
                for i in range(0, len(crops_bgr), _BATCH)
            ),
            strict=True,
        )
        texture, pattern = map(np.concatenate, stages)
        colour = np.stack([_histograms(crop, grid[0]) for crop in crops_bgr])
        return {"texture": texture, "pattern": pattern, "colour": colour}

    @torch.no_grad()
    def _stages(self, crops_bgr: Pixels, grid: tuple[int, int]) -> list[Floats]:
        rgb = torch.as_tensor(crops_bgr, device=self._device).flip(-1)
        pixels = (rgb - torch.tensor(_MEAN_RGB, device=self._device)) / _SPREAD
        pixels = pixels.permute(0, 3, 1, 2)
        # A whole figure may walk either way, so its mirror image counts as much.
        views = [pixels, pixels.flip(3)] if grid[0] > 3 else [pixels]
        with half_precision(self._device):
            maps = self._network(torch.cat(views))
        pooled = (torch.stack(_pooled(cells.float(), grid).chunk(len(views))) for cells in maps)
        return [cells.mean(dim=0).cpu().numpy() for cells in pooled]


def _pooled(maps: Tensor, grid: tuple[int, int]) -> Tensor:
    rows, columns = grid
    # A person stands in the middle of a stripe, and its ends show the background.
    across = torch.linspace(-1, 1, maps.shape[3], device=maps.device)
    weighted = maps * torch.exp(-2.5 * across**2) if columns == 1 else maps
    fine = functional.adaptive_avg_pool2d(weighted, (rows + 1, columns + 1))
    return functional.avg_pool2d(fine, 2, stride=1).flatten(2).transpose(1, 2)


def _histograms(crop_bgr: Pixels, rows: int) -> Floats:
    margin = crop_bgr.shape[1] // 5
    middle = crop_bgr[:, margin:-margin]
    # Clothes are mostly dull, so the Lab bins are fine around grey and the rest is clipped.
    lab = (
        cv2.cvtColor(middle, cv2.COLOR_BGR2LAB).clip((0, 98, 98), (255, 157, 157)).astype(np.uint8)
    )
    spaces = (
        (lab, [5, 10, 10], [0, 256, 98, 158, 98, 158]),
        (cv2.cvtColor(middle, cv2.COLOR_BGR2HSV), [12, 4, 4], [0, 180, 0, 256, 0, 256]),
    )
    counts = np.hstack([
        [cv2.calcHist([stripe], [0, 1, 2], None, bins, ranges).ravel()
         for stripe in np.array_split(image, rows + 1)]
        for image, bins, ranges in spaces
    ])  # fmt: skip
    return np.asarray(np.sqrt((counts[1:] + counts[:-1]) / middle.size))
