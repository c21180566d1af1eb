import subprocess
import sys
import time
from fractions import Fraction

import av
import numpy as np
import pytest

from passerby.agent.api import Settings, redact_files, run_camera
from passerby.agent.cover.paint import paint
from passerby.agent.faces import Faces
from passerby.agent.risk import gallery
from passerby.agent.risk.linking import Appearances, link, match
from passerby.agent.roles.decisions import Decisions
from passerby.agent.source.frame import Frame, to_encodable
from passerby.agent.source.photo import Photo
from passerby.agent.source.stills import read_photo
from tests.support.command import passerby, passerby_json
from tests.support.media import dressed, is_black, read_clip, save, write_clip


def torso(face_xyxy):
    x0, y0, x1, y1 = face_xyxy
    return x0, y1 + (y1 - y0), x1, y1 + 3 * (y1 - y0)


@pytest.fixture
def album(tmp_path):
    """Outfit 1 poses in the first photo and passes in the second, where outfit 3 passes too."""
    save(tmp_path / "album" / "posing.jpg", dressed((0.5, 0.13, 1))[0])
    image, faces = dressed((0.1, 0.045, 1), (0.5, 0.16, 2), (0.9, 0.045, 3))
    save(tmp_path / "album" / "<b>passing.jpg", image)
    return tmp_path / "album", faces


def test_risk_names_the_linking_photo_in_originals_and_in_results(tmp_path, album):
    folder, faces = album
    redact_files(folder, tmp_path / "out")
    for given in (folder, tmp_path / "out"):
        linked, *strangers = passerby_json("risk", given, "-o", tmp_path / "report")["people"]
        assert (linked["level"], linked["linkability"] > 0.95) == ("high", True)
        assert all(other["linkability"] < 0.5 for other in strangers)
        assert linked["box"][:2] == pytest.approx(faces[0, :2], abs=12)
        assert [link["path"] for link in linked["links"]] == [str(given / "posing.jpg")]
    page = (tmp_path / "report" / "risk.html").read_text()
    assert ("<b>passing" in page, page.count("data:image/jpeg")) == (False, 2)
    assert "--body-cover risky" in passerby("risk", folder).stdout


def test_risk_needs_no_torch():
    check = "import sys, passerby.host.api; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(
    ("policy", "covered"), [(None, [0, 0, 0]), ("risky", [1, 0, 0]), ("always", [1, 0, 1])]
)
def test_redact_applies_the_advice(tmp_path, album, policy, covered):
    folder, faces = album
    redact_files(folder, tmp_path / "out", Settings(style="black", body_cover=policy))
    saved = read_photo(tmp_path / "out" / "<b>passing.jpg").bgr()
    assert [is_black(saved, torso(face)) for face in faces] == covered


def test_soft_body_cover_owes_nothing_to_the_clothes():
    painted = []
    for outfit in (1, 2):
        image, boxes = dressed((0.5, 0.08, outfit))
        faces = Faces.frontal(boxes)
        paint(Photo(image, "RGB").planes(), faces, faces[:0], "soft", faces)
        painted.append(image)
    assert np.array_equal(*painted)


def appearances(vectors, photos):
    stripes = np.zeros((len(photos), 7, 64), np.float32)
    stripes[:, :, : len(vectors[0])] = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True))[
        :, None
    ]
    return Appearances(stripes, np.array([(photo, photo + 1) for photo in photos]))


def test_two_people_in_one_photo_are_never_linked():
    twins = appearances([[1, 0], [1, 0]], [0, 1])
    assert match(twins, twins[:1]).probabilities == pytest.approx([0, 1], abs=0.01)


def test_a_link_carries_over_through_another_covered_appearance():
    covered, clear = appearances([[1, 0.5], [1, 2.3]], [0, 1]), appearances([[1, 0]], [2])
    assert link(covered, clear).logits[1] > match(covered, clear).logits[1] + 0.3


def test_camera_reports_the_link_and_covers_that_body(tmp_path):
    posing = dressed((0.5, 0.13, 1))[0]
    passing, faces = dressed((0.1, 0.045, 1), (0.9, 0.045, 3))
    clip = write_clip(
        tmp_path / "a.mp4", [posing] * 20 + [dressed()[0]] * 12 + [passing] * 10, fps=10
    )
    for policy, bodies in ((None, [True, False]), ("never", [False, False])):
        settings = Settings(
            source=str(clip),
            output=tmp_path / str(policy),
            style="black",
            body_cover=policy,
            summary_interval_s=99,
        )
        summary = run_camera(settings).last_summary
        assert (summary.risk_level, summary.whole_bodies_covered) == ("high", sum(bodies))
        assert summary.linkability > 0.6
        first_passing = read_clip(*settings.output.glob("*.mp4"))[32][1]
        assert [is_black(first_passing, torso(face)) for face in faces] == bodies


def test_gallery_is_bounded_and_forgets(pipeline, monkeypatch):
    monkeypatch.setattr(gallery, "MAX_PEOPLE", 5)
    image, boxes = dressed((0.5, 0.1, 1))
    memory, picture = (
        pipeline.new_gallery(),
        to_encodable(av.VideoFrame.from_ndarray(image, "bgr24")),
    )
    for person in range(12):
        picture.pts, picture.time_base = person, Fraction(1)
        memory.watch(
            Frame(picture), Decisions(Faces.frontal(boxes), np.array([False]), [""], [person]), 1
        )
    assert memory.close_interval().level == "medium"
    assert len(memory) == 5
    later = time.monotonic() + 601
    monkeypatch.setattr(gallery.time, "monotonic", lambda: later)
    assert (memory.close_interval().linkability, len(memory)) == (None, 0)
