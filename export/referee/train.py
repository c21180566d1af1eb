"""Trains the referee to mark the centres of faces."""

from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from passerby.agent.detect.referee import BOX_CHANNELS, FACE_CHANNEL
from passerby.export.convert import as_network
from passerby.export.detector.fitting import cell_list
from passerby.export.detector.network import Detector
from passerby.export.loop import Training, restore
from passerby.export.referee.examples import Examples
from passerby.export.referee.network import Referee
from passerby.export.scenes import Scene

_BATCH, _STEPS = 32, 4000


def train_referee(scenes: list[Scene], training: Training) -> Referee:
    detector = restore(Detector(), training.checkpoints, "detector").to(training.device)
    examples = Examples(scenes, as_network(detector))
    training.begin()
    referee = training.place(Referee(pretrained=True))

    def loss(rng: Generator) -> Tensor:
        images, targets = map(training.tensor, examples.batch(_BATCH, rng))
        cells = cell_list([referee.cells(images)])
        logits, wanted = cells[..., FACE_CHANNEL], targets[..., FACE_CHANNEL]
        face = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        # Most cells are plainly empty, and would drown the others.
        face = face * (logits.sigmoid() - wanted).abs() ** 1.5
        box = functional.smooth_l1_loss(
            cells[..., BOX_CHANNELS], targets[..., BOX_CHANNELS], beta=0.05, reduction="none"
        )
        return (face * targets[..., -2] + 0.7 * box.sum(dim=2) * targets[..., -1]).sum() / _BATCH

    new = nn.ModuleList([referee.narrowings, referee.merge, referee.head])
    groups = [
        {"params": referee.stages.parameters(), "lr": 5e-4, "weight_decay": 0.03},
        {"params": new.parameters(), "lr": 3e-3, "weight_decay": 0.03},
    ]
    training.fit("referee", referee, loss, _STEPS, groups)
    return referee
