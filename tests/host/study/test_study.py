import numpy as np
import pytest

from tests.support.command import passerby, passerby_json
from tests.support.media import dressed, save
from tests.support.needs import package

package("torch")

import torch  # noqa: E402

from passerby.host.study.inference import Field  # noqa: E402
from passerby.host.study.matcher import accuracy_at_equal_errors, entropy_baseline, roc  # noqa: E402


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Eight outfits under one and the same face; the last two are only for pretraining."""
    folder, rng = tmp_path_factory.mktemp("people"), np.random.default_rng(0)
    rows = ["path,x,y,w,h,identity,album,split"]
    for outfit, shot in np.ndindex(8, 8):
        image, [(x0, y0, x1, y1)] = dressed(
            (rng.uniform(0.3, 0.7), 0.1, outfit), size_wh=(240, 200)
        )
        save(folder / f"{outfit}-{shot}.jpg", image)
        split = "train" if outfit > 5 else ("tagged", "query")[shot % 2]
        head = f"{x0 - 2},{y0 - 4},{x1 - x0 + 4},{y1 - y0 + 6}"
        rows.append(f"{outfit}-{shot}.jpg,{head},{outfit},{shot // 4},{split}")
    (folder / "heads.csv").write_text("\n".join(rows))
    return folder / "heads.csv"


def accuracies(findings):
    found = {
        (r["scenario"], r["obfuscation"], r["method"]): r["accuracy"] for r in findings["results"]
    }
    assert len(found) == len(findings["results"])
    return found


def test_clothes_give_people_away_until_the_body_is_covered_and_a_rerun_uses_the_cache(
    tmp_path, manifest
):
    arguments = [
        "study",
        manifest,
        "-o",
        tmp_path,
        "--obfuscation",
        "black",
        "--obfuscation",
        "body",
    ]
    study = passerby_json(*arguments)
    for found in map(accuracies, (study, study["across_events"])):
        assert (
            min(found[s, "black", m] for s in ("S2", "S3", "S3'", "S3''") for m in ("unary", "crf"))
            > 0.9
        )
        assert found["S3", "body", "crf"] < 0.45
    assert {scenario for scenario, *_ in found} >= {
        "S0",
        "S1",
        "S1@1.25",
        "S1@2.5",
        "S1@5",
        "S1@10",
    }
    assert {m["method"] for m in study["matching"]} == {
        "pretrained",
        "fine-tuned",
        "entropy baseline",
    }
    assert "chance 16.7%" in (tmp_path / "study.html").read_text()
    cached = {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}
    assert passerby_json(*arguments) == study
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()} == cached


def test_the_camera_s_cues_on_a_cluster(tmp_path, manifest):
    package("distributed")
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=1, **options) as cluster:
        flags = [
            "--cues",
            "camera",
            "--obfuscation",
            "soft",
            "--cluster",
            cluster.scheduler_address,
        ]
        study = passerby_json("study", manifest, "-o", tmp_path, *flags)
    assert accuracies(study)["S3", "soft", "crf"] > 0.9


def test_a_missing_photo_is_named_with_its_line(tmp_path, manifest):
    (tmp_path / "heads.csv").write_text(manifest.read_text())
    done = passerby("study", tmp_path / "heads.csv", cwd=tmp_path)
    assert (done.returncode, "line 2: there is no photo" in done.stderr) == (1, True)


def test_a_confident_neighbour_corrects_a_query_unless_the_edge_is_pruned():
    unaries = np.array([[0.45, 0.55], [0.95, 0.05], [0.1, 0.9]])
    albums, matches = [np.array([0, 1]), np.array([2])], [np.full((2, 2), 0.7), np.ones((1, 1))]
    for beta, expected in ((0.5, [0, 0, 1]), (0.8, [1, 0, 1])):
        field = Field(albums, matches, 100, beta)
        assert (
            field.by_trees(unaries).tolist() == field.by_max_product(unaries).tolist() == expected
        )


def test_entropy_baseline_and_equal_errors():
    matches = entropy_baseline(torch.tensor([[1.0, 0], [0.9, 0.1], [0, 1.0]]))
    assert (matches[0, 2], matches[0, 0]) == (0, 1)
    assert matches[0, 1] == pytest.approx(1 - matches[1, 2])
    curve = roc(np.arange(8.0), np.array([0, 0, 0, 1, 0, 1, 1, 1], bool))
    assert accuracy_at_equal_errors(*curve) == 0.75
