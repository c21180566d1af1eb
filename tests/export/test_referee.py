import numpy as np
import pytest

from passerby.agent import boxes
from passerby.agent.detect.pyramid import Pyramid
from passerby.agent.detect.referee import BOX_UNIT_PX
from passerby.agent.inference.store import ModelStore
from tests.support.needs import package

package("torch")

import torch  # noqa: E402

from passerby.export import augment  # noqa: E402
from passerby.export.referee import examples, train  # noqa: E402
from passerby.export.referee.network import STRIDE  # noqa: E402
from passerby.export.scenes import Scene  # noqa: E402


def test_shipped_referee_agrees_with_the_targets_of_its_training_views(scene):
    faces, store = scene.face_boxes(1), ModelStore()
    labelled = Scene(Pyramid(scene.image_bgr(1)), faces, faces)
    views, targets = examples.Examples([labelled], store.load("detector")).batch(
        1200, np.random.default_rng(0)
    )
    answers = store.load("referee")(np.ascontiguousarray(views[:, 16:-16, 16:-16]))[0]
    middle = targets[..., 7:9, 7:9]
    is_face, is_empty = middle[:, 0].mean(axis=(1, 2)) > 0.5, ~middle[:, 0].any(axis=(1, 2))
    assert min(is_face.sum(), is_empty.sum()) > 10
    assert (answers[is_face, 0] > -1).mean() > 0.9
    assert (answers[is_empty, 0] < -1).mean() > 0.95
    errors = answers[is_face, 1:3] - middle[is_face, 1:3].mean(axis=(2, 3))
    assert np.median(np.abs(errors)) * BOX_UNIT_PX < 2


def test_cropped_views_keep_their_cells():
    torch.manual_seed(0)
    cells = torch.rand(2, 3, examples.VIEW_CELLS, examples.VIEW_CELLS)
    views = cells.repeat_interleave(STRIDE, 2).repeat_interleave(STRIDE, 3).permute(0, 2, 3, 1)
    crops = [train._cropped(views, cells) for _ in range(20)]
    assert {part.shape[1:] for part, _ in crops} == {(side, side, 3) for side in (64, 96, 128)}
    for part, its_cells in crops:
        assert torch.equal(part[:, ::STRIDE, ::STRIDE].permute(0, 3, 1, 2), its_cells)


def test_labels_of_blended_views_do_not_count():
    torch.manual_seed(0)
    views = torch.tensor([0, 200] * 50, dtype=torch.uint8).view(-1, 1, 1, 1)
    blended, targets = train._blended(views, torch.ones(100, examples.BOX_WEIGHT + 1, 1, 1))
    is_changed = (blended != views).flatten()
    assert 10 < is_changed.sum() < 50
    for weight in (examples.FACE_WEIGHT, examples.BOX_WEIGHT):
        assert torch.equal(targets[:, weight].flatten() == 0, is_changed)


@pytest.mark.parametrize("seed", range(8))
def test_what_is_put_in_front_hides_part_of_a_face_and_never_all(seed):
    image, face = np.zeros((128, 128, 3), np.uint8), np.array([[44, 40, 84, 88]])
    augment.put_in_front(image, image + 255, face, np.random.default_rng(seed))
    assert 0 < image[40:88, 44:84, 0].sum() / 255 / boxes.areas(face)[0] < 0.6
