"""Trains the verifier on the detector's own mistakes."""

from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from passerby.agent.detect.verifier import BOX_CHANNELS, FACE_CHANNEL, TURN_CHANNELS
from passerby.export.convert import as_network
from passerby.export.detector.network import Detector
from passerby.export.loop import Training, restore
from passerby.export.scenes import Scene
from passerby.export.verifier.examples import Examples
from passerby.export.verifier.network import Verifier

_BATCH, _STEPS = 128, 2500


def train_verifier(scenes: list[Scene], training: Training) -> Verifier:
    detector = restore(Detector(), training.checkpoints, "detector").to(training.device)
    examples = Examples(scenes, as_network(detector))
    training.begin()
    verifier = training.place(Verifier(pretrained=True))
    verifier.faces.load_state_dict(detector.features.state_dict())
    verifier.faces.requires_grad_(False)

    def loss(rng: Generator) -> Tensor:
        crops, targets = map(training.tensor, examples.batch(_BATCH, rng))
        answers = verifier(crops)
        is_face = targets[:, 0]
        face = functional.binary_cross_entropy_with_logits(answers[:, FACE_CHANNEL], is_face)
        box = functional.smooth_l1_loss(
            answers[:, BOX_CHANNELS], targets[:, 1:5], beta=0.05, reduction="none"
        )
        turn = functional.cross_entropy(
            answers[:, TURN_CHANNELS], targets[:, 5].long(), reduction="none"
        )
        return face + (is_face * (0.5 * box.sum(dim=1) + 0.15 * turn)).mean()

    new = (verifier.from_objects, verifier.from_faces, verifier.head, verifier.answer)
    groups = [
        {"params": verifier.objects.parameters(), "lr": 3e-4, "weight_decay": 0.02},
        {"params": nn.ModuleList(new).parameters(), "lr": 2e-3, "weight_decay": 0.1},
    ]
    training.fit("verifier", verifier, loss, _STEPS, groups)
    return verifier
