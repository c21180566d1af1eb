import numpy as np
import pytest

from passerby.agent.errors import InputError
from passerby.host.evaluate.exposure import Exposure
from passerby.host.evaluate.labelled_photos import FaceLabel
from passerby.host.evaluate.role_tables import FeatureRow
from passerby.host.evaluate.roles import RoleScores
from passerby.host.evaluate.tables import read_by_photo
from tests.support.command import passerby_json

TABLE = """photo,role,size,focus,region,brightness,yaw,pitch,roll
a,subject,0.09,1.5,5,1.1,3,-4,2
a,bystander,0.002,0.3,3,0.9,0,9,0
"""


def test_exposure_and_stray_cover_follow_their_definitions():
    original = np.full((100, 200, 3), 200, np.uint8)
    original[90:] = 0
    redacted = original.copy()
    redacted[16:35, 15:35] = redacted[16:32, 55:75] = redacted[:10, 180:] = 0
    box = {"photo": "a", "y": 10, "w": 30, "h": 30}
    labels = [
        FaceLabel(x=10, **box),
        FaceLabel(x=50, blur=2, **box),
        FaceLabel(x=90, occlusion=2, **box),
        FaceLabel(x=90, invalid=1, **box),
        FaceLabel(photo="a", x=0, y=60, w=11, h=20),
    ]
    exposure = Exposure()
    exposure.add(original, redacted, labels)
    assert (
        exposure.faces["all"],
        exposure.share_exposed(),
        exposure.share_exposed("blur heavy"),
    ) == (2, 0.5, 1)
    assert exposure.stray_cover == 0.01


def test_role_scores_take_bystander_as_positive():
    scores = RoleScores.of(
        [np.array([1, 1, 1, 0], bool), np.array([0, 0], bool)],
        [np.array([1, 0, 0, 1], bool), np.array([0, 0], bool)],
    )
    assert (
        scores.accuracy,
        scores.precision,
        scores.recall,
        scores.f1,
        scores.fpr,
    ) == pytest.approx((0.5, 0.5, 1 / 3, 0.4, 1 / 3))
    assert (scores.accuracy_by_subjects["1"], scores.accuracy_by_subjects["2"]) == (0.25, 1)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", ";").replace(".", ","),
        "My labels, 2020\n\n" + TABLE.replace("\na,b", "\n,,,\n\na,b"),
        TABLE.upper().replace("\nA", "\na"),
        TABLE.replace(",", " , "),
    ],
)
def test_table_as_people_save_it(tmp_path, text):
    (tmp_path / "clean.csv").write_text(TABLE)
    (tmp_path / "saved.csv").write_text(text, newline="")
    assert read_by_photo(tmp_path / "saved.csv", FeatureRow) == read_by_photo(
        tmp_path / "clean.csv", FeatureRow
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("bystander", "friend"), "line 3: role: "),
        (TABLE.replace("0.09", "nan"), "line 2: size: "),
        (TABLE.replace("0.09", "0,09"), "line 2: more cells"),
        (TABLE.replace("yaw", "turn"), "lacks the columns yaw"),
        (TABLE.replace("roll", "roll,size"), "stands twice"),
        (TABLE.splitlines()[0], "no rows"),
    ],
)
def test_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_by_photo(path, FeatureRow)


def test_shipped_classifier_beats_the_paper_in_both_precisions(data):
    table = data / "roles" / "dataset1-valid.csv"
    exact, rounded = (
        passerby_json("evaluate", "roles", table, "--precision", p) for p in ("float", "int8")
    )
    assert exact["accuracy"] >= 0.945
    assert rounded["accuracy"] >= exact["accuracy"] - 0.003
    assert {"precision", "recall", "f1", "fpr"} < exact.keys()


def test_roles_from_pixels_and_from_boxes_alone(data):
    roles = data / "roles"
    pixels = passerby_json(
        "evaluate",
        "roles",
        roles / "wider-boxes.csv",
        "--images",
        data / "wider" / "images",
        "--min-size",
        12,
    )
    # Floors just under the figures in docs/benchmarks.md, to catch a regression.
    assert pixels["recall"] >= 0.96
    assert pixels["fpr"] <= 0.24
    assert (
        passerby_json("evaluate", "roles", roles / "dataset2b-boxes.csv", "--boxes-only")[
            "accuracy"
        ]
        > 0.87
    )


def test_exposure_on_real_photos(data):
    result = passerby_json("evaluate", "faces", data / "wider", "--split", "tune")
    assert result["faces"] > 1000
    assert result["exposed"] < 0.055
    assert result["stray_cover"] < 0.005
