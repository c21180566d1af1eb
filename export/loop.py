"""The optimisation loop that every model shares."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from passerby.agent.errors import UsageError
from passerby.agent.threads import usable_cores
from passerby.host.study.device import half_precision

_CHECKPOINT_EVERY = 500
Module = TypeVar("Module", bound=nn.Module)
Draw = Callable[[Generator], tuple[Any, ...]]


@dataclass(frozen=True)
class _Steps(Dataset[tuple[int, Any]]):
    """For each step of a run, torch's seed and the batch."""

    name: str
    seed: int
    draw: Draw | None

    def __getitem__(self, step: int) -> tuple[int, Any]:
        rng = np.random.default_rng([self.seed, step, *self.name.encode()])
        return int(rng.integers(2**62)), rng if self.draw is None else self.draw(rng)


@dataclass(frozen=True)
class Training:
    """`effort` scales every model's number of steps; 1 rebuilds the shipped models."""

    checkpoints: Path
    seed: int = 0
    device: str = "cpu"
    effort: float = 1.0

    def begin(self) -> Generator:
        """Seeds torch, and returns the generator for everything else."""
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(self.seed)
        return np.random.default_rng(self.seed)

    def keep(self, name: str, model: nn.Module) -> Path:
        save(model.state_dict(), path := self.checkpoints / f"{name}.pt")
        return path

    def place(self, network: Module) -> Module:
        """Moves a convolutional network to the device, in the layout that trains fastest."""
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return network

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def half_precision(self) -> torch.autocast:
        return half_precision(self.device)

    def fit(
        self,
        name: str,
        model: nn.Module,
        loss_of_batch: Callable[[Any], Tensor],
        steps: int,
        groups: Iterable[dict[str, Any]],
        draw: Draw | None = None,
    ) -> None:
        """Runs AdamW with warm-up and cosine decay, resuming an interrupted run of this name.

        Each step is seeded by itself, so a resumed run ends with the same weights.
        The loss is given the step's generator, or the tensors of what `draw` makes from that.
        """
        steps = max(2, round(steps * self.effort))
        optimiser = torch.optim.AdamW(groups, fused=True)
        peak_rates = [group["lr"] for group in optimiser.param_groups]
        progress = self.checkpoints / f"{name}.seed{self.seed}.of{steps}.partial"
        first = 0
        if progress.exists():
            first, weights, moments = torch.load(progress, map_location=self.device)
            model.load_state_dict(weights)
            optimiser.load_state_dict(moments)
        model.train()
        batches = self._batches(_Steps(name, self.seed, draw), range(first, steps))
        bar = tqdm(batches, name, steps, initial=first, disable=None, leave=False)
        for step, (seed, batch) in enumerate(bar, first):
            torch.manual_seed(seed)
            factor = (
                min(1, (step + 1) / (0.04 * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
            )
            for group, rate in zip(optimiser.param_groups, peak_rates, strict=True):
                group["lr"] = rate * factor
            optimiser.zero_grad()
            torch.autograd.backward(loss_of_batch(batch))
            nn.utils.clip_grad_norm_(model.parameters(), 5.0)
            optimiser.step()
            if (step + 1) % _CHECKPOINT_EVERY == 0:
                save((step + 1, model.state_dict(), optimiser.state_dict()), progress)
        model.eval()
        progress.unlink(missing_ok=True)

    def _batches(self, steps: _Steps, numbers: range) -> Iterator[tuple[int, Any]]:
        if steps.draw is None:
            return map(steps.__getitem__, numbers)
        # A GPU outruns one core, so the others draw its batches ahead.
        workers = usable_cores() - 1 if self.device == "cuda" else 0
        cv2.setNumThreads(0)  # Its threads would not survive their fork.
        loader = DataLoader(steps, None, None, numbers, num_workers=workers, pin_memory=workers > 0)
        return (
            (seed, [tensor.to(self.device, non_blocking=True) for tensor in batch])
            for seed, batch in loader
        )


def save(state: object, path: Path) -> None:
    unfinished = path.with_suffix(".saving")
    torch.save(state, unfinished)
    os.replace(unfinished, path)


def restore(model: Module, checkpoints: Path, name: str) -> Module:
    path = checkpoints / f"{name}.pt"
    if not path.is_file():
        raise UsageError(f"{path}: no such checkpoint; run 'passerby train {name}' first")
    try:
        model.load_state_dict(torch.load(path, map_location="cpu"))
    except RuntimeError as error:
        raise UsageError(f"{path}: of another network; run 'passerby train {name}'") from error
    return model.eval()
