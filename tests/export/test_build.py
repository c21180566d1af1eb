"""Trains each model for a few steps and takes it all the way to the agent."""

import csv
import json

import cv2
import numpy as np
import pytest

from passerby.agent.demo.scene import Figure, Scene
from passerby.agent.errors import ModelError, UsageError
from passerby.agent.inference.store import ModelStore
from tests.support.command import passerby, passerby_json
from tests.support.needs import package

package("torch")
package("yuface")

import torch  # noqa: E402

from passerby.agent import boxes  # noqa: E402
from passerby.agent.detect.proposals import propose  # noqa: E402
from passerby.agent.detect.pyramid import Pyramid  # noqa: E402
from passerby.export import bundle, loop  # noqa: E402
from passerby.export.convert import Exportable, as_network  # noqa: E402
from passerby.export.detector.ranges import equalise_channels  # noqa: E402
from passerby.export.detector.yunet_weights import pretrained_detector  # noqa: E402
from passerby.export.roles.baseline_features import contrast  # noqa: E402
from passerby.export.scenes import View  # noqa: E402


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Generated photos, with one table that serves for faces and for roles."""
    folder, rng = tmp_path_factory.mktemp("labelled"), np.random.default_rng(0)
    (folder / "images").mkdir()
    with (folder / "faces.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["photo", "x", "y", "w", "h", "role"])
        for index in range(24):
            passing = [
                Figure(x, 0.42, rng.uniform(0.05, 0.09))
                for x in rng.uniform((0.05, 0.8), (0.2, 0.95))
            ]
            scene = Scene((*passing, Figure(0.5, 0.4, rng.uniform(0.2, 0.3))), (480, 320))
            cv2.imwrite(str(folder / "images" / f"{index}.jpg"), scene.image_bgr(0))
            for (x0, y0, x1, y1), role in zip(
                scene.face_boxes(0), ["bystander"] * 2 + ["subject"], strict=True
            ):
                table.writerow([f"{index}.jpg", x0, y0, x1 - x0, y1 - y0, role])
    return folder


def test_published_weights_find_faces_and_equalising_changes_nothing(scene):
    detector, image = pretrained_detector(), scene.image_bgr(1)
    before = propose(as_network(detector), Pyramid(image), 0.6)
    equalise_channels(detector, torch.tensor(image[None, :512]))
    after = propose(as_network(detector), Pyramid(image), 0.6)
    assert len(boxes.match(before.boxes_xyxy, scene.face_boxes(1), 0.6)) == 4
    assert after.boxes_xyxy == pytest.approx(before.boxes_xyxy, abs=0.01)


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("angle", [0, np.pi / 2, np.pi])
def test_boxes_follow_their_pixels_into_a_training_view(angle, is_mirrored):
    image = np.zeros((300, 400, 3), np.uint8)
    image[100:160, 220:250] = 255
    view = View(np.array([200, 150]), 0.8, angle, 128, is_mirrored)
    x, y, w, h = cv2.boundingRect(view.of(Pyramid(image))[..., 0] // 128)
    [seen] = view.seen(np.array([[220, 100, 250, 160], [0, 0, 20, 20]]))
    assert seen == pytest.approx([x, y, x + w, y + h], abs=1)


def test_train_export_and_use(tmp_path, labelled, data):
    table = data / "roles" / "dataset1-train.csv"
    for model in (
        ["detector", labelled],
        ["verifier", labelled],
        ["referee", labelled],
        ["cues", labelled],
        ["finder", labelled],
        ["inspector", labelled],
        ["roles", table, "--photos", labelled / "faces.csv", labelled / "images"],
    ):
        # Until its batch norms have settled, the inspector does not pass the check of int8.
        effort = 0.02 if model[0] == "inspector" else 0.005
        done = passerby("train", *model, "--effort", effort, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    parity = passerby_json(
        "export", "-o", "own", "--faces", labelled, "--roles", table, cwd=tmp_path
    )["parity"]
    assert len(parity) == 26
    assert len(json.loads((tmp_path / "own" / "manifest.json").read_text())["sha256"]) == 39
    assert not set(ModelStore(tmp_path / "own").versions().values()) & set(
        ModelStore().versions().values()
    )
    assert b"site-packages" not in (tmp_path / "own" / "roles.float.onnx").read_bytes()
    arguments = ["--models", "own", "--runtime", "openvino", "--precision", "int8", "-o", "out"]
    [photo] = passerby_json("redact", labelled / "images" / "0.jpg", *arguments, cwd=tmp_path)[
        "files"
    ]
    assert photo["subjects"] + photo["bystanders"] >= 3


def test_all_of_the_paper_s_baselines_learn_from_own_photos(tmp_path, labelled):
    photos = ["--photos", labelled / "faces.csv", labelled / "images"]
    results = passerby_json("train", "baselines", *photos, cwd=tmp_path)["results"]
    assert results.keys() == {"FF", "FM", "FM+FF", "Darling"}
    assert all(scores["accuracy"] > 0.9 for scores in results.values())
    assert torch.load(tmp_path / "checkpoints" / "baseline-FM+FF.pt")["layers.0.weight"].shape == (
        128,
        532,
    )


def test_contrast_is_equation_1():
    assert contrast(np.array([[0, 10], [0, 10]], np.uint8)) == 50


@pytest.mark.parametrize("draw", [None, lambda rng: (rng.random(1, np.float32),)])
def test_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch, draw):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 4)
    training = loop.Training(tmp_path, seed=3)

    def train(steps_allowed):
        training.begin()
        model, allowance = torch.nn.Linear(3, 1), iter(range(steps_allowed))

        def loss(batch):
            next(allowance)
            return model(torch.rand(3) * (batch[0] if draw else batch.random())).square().sum()

        training.fit("toy", model, loss, 10, [{"params": model.parameters(), "lr": 0.1}], draw)
        return model.weight

    whole = train(10)
    with pytest.raises(StopIteration):
        train(6)
    assert torch.equal(train(6), whole)


def test_checkpoint_of_another_network_is_refused_by_name(tmp_path):
    loop.Training(tmp_path).keep("referee", torch.nn.Linear(3, 1))
    with pytest.raises(UsageError, match=r"referee\.pt: .*'passerby train referee'"):
        loop.restore(torch.nn.Linear(2, 1), tmp_path, "referee")


def test_export_that_fails_parity_writes_nothing(tmp_path):
    torch.manual_seed(0)
    # Calibrated on tiny inputs, int8 clips the real ones.
    inputs = np.random.default_rng(0).normal(0, 9, (1, 5, 4)).astype(np.float32)
    model = Exportable(
        torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Sigmoid()), [inputs / 1000], [inputs],
        lambda outputs: outputs[0].ravel(), {1: 1}, ["MatMul"],
    )  # fmt: skip
    with pytest.raises(ModelError, match="roles in int8 on onnxruntime differs"):
        bundle.write_bundle({"roles": model}, tmp_path / "own")
    assert not (tmp_path / "own").exists()
