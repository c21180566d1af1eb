from urllib.error import HTTPError

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from passerby.agent.api import OutputError, Settings, redact_files
from passerby.agent.demo.scene import Scene
from passerby.agent.source.stills import read_photo
from passerby.host.evaluate.role_tables import RoleBoxRow
from passerby.host.evaluate.tables import read_by_photo
from passerby.host.review.correcting import Correcting
from passerby.host.review.desk import Edit
from tests.host.review.conftest import ask
from tests.support.command import passerby_json, wait_until
from tests.support.media import is_black, save

BLACK = Settings(style="black")
NAME = "=<img src=x onerror=alert(1)>.jpg"
MISSED = (100, 380, 160, 450)


@pytest.fixture
def shoot(tmp_path, scene):
    save(tmp_path / "shoot" / NAME, scene.image_bgr(1))
    redact_files(tmp_path / "shoot", tmp_path / "out", BLACK)
    return tmp_path / "shoot"


def covered(tmp_path, scene):
    """The three who pass, the one who poses, and a place where nothing was found."""
    saved = read_photo(tmp_path / "out" / NAME).bgr()
    return [int(is_black(saved, box)) for box in (*scene.face_boxes(1), MISSED)]


def number_of(desk, box):
    return int(np.argmin([np.abs(face.box_xyxy - box).sum() for face in desk.sheet(0).faces]))


@pytest.fixture
def desk(tmp_path, shoot, scene):
    """The first passer-by is kept, the subject covered, and a face added."""
    desk = Correcting(tmp_path / "out")
    for box in scene.face_boxes(1)[[0, 3]]:
        desk.edit(0, Edit(action="flip", face=number_of(desk, box)))
    desk.edit(0, Edit(action="add", box_xyxy=MISSED))
    assert covered(tmp_path, scene) == [0, 1, 1, 1, 1]
    return desk


def test_corrections_survive_later_runs_and_stay_out_of_the_file(tmp_path, shoot, scene, desk):
    assert redact_files(shoot, tmp_path / "out", BLACK).files[0].skipped
    [again] = redact_files(
        shoot, tmp_path / "out", Settings(style="black", face_threshold=0.3)
    ).files
    assert (again.skipped, again.subjects, again.bystanders) == (False, 1, 4)
    assert covered(tmp_path, scene) == [0, 1, 1, 1, 1]
    assert b"review" not in again.output.read_bytes()


def test_a_later_rule_or_an_edited_original_ends_a_keep_but_no_cover(tmp_path, shoot, scene, desk):
    redact_files(shoot, tmp_path / "out", Settings(style="black", cover="all"))
    assert covered(tmp_path, scene) == [1] * 5
    save(shoot / NAME, scene.image_bgr(1) // 10 * 9)
    redact_files(shoot, tmp_path / "out", BLACK)
    assert covered(tmp_path, scene) == [1] * 5
    save(shoot / NAME, scene.image_bgr(1)[:, 50:])
    assert "cropped or turned after" in redact_files(shoot, tmp_path / "out", BLACK).failed[0].error


def test_covers_are_not_placed_on_a_turned_original(tmp_path, shoot, scene, desk):
    save(shoot / NAME, scene.image_bgr(1)[::-1, ::-1])
    assert "cropped or turned" in redact_files(shoot, tmp_path / "out", BLACK).failed[0].error


def test_corrections_follow_a_renamed_file_and_the_old_output_is_named(tmp_path, shoot, desk):
    (shoot / NAME).rename(shoot / "new.jpg")
    batch = redact_files(shoot, tmp_path / "out", Settings(style="black", body_cover="always"))
    [added] = [face for face in batch.files[0].faces if face.reason == "added in review"]
    assert is_black(read_photo(batch.files[0].output).bgr(), MISSED)
    assert (added.whole_body, batch.outdated) == (True, [tmp_path / "out" / NAME])


def test_a_photo_is_no_longer_done_once_other_people_are_clear_in_it(tmp_path, shoot):
    redact_files(shoot, tmp_path / "out", Settings(cover="all"))
    assert Correcting(tmp_path / "out").edit(0, Edit(action="done")).entry.is_done
    redact_files(shoot, tmp_path / "out")
    assert not Correcting(tmp_path / "out").sheet(0).entry.is_done


def test_flipping_back_and_resetting_restore_the_first_result(tmp_path, scene, desk):
    for box in (np.array(MISSED), scene.face_boxes(1)[3]):
        desk.edit(0, Edit(action="flip", face=number_of(desk, box)))
    assert covered(tmp_path, scene) == [0, 1, 1, 0, 0]
    assert not desk.edit(0, Edit(action="reset")).entry.is_done
    assert covered(tmp_path, scene) == [1, 1, 1, 0, 0]


def test_a_change_that_cannot_be_rendered_is_not_shown_as_made(shoot, desk):
    (shoot / NAME).unlink()
    before = desk.sheet(0)
    with pytest.raises(OutputError, match="no such file"):
        desk.edit(0, Edit(action="flip", face=0))
    assert desk.sheet(0) == before


def test_damaged_corrections_stop_that_file_rather_than_uncover_it(tmp_path, shoot, scene, desk):
    next((tmp_path / "out" / ".passerby" / "corrections").iterdir()).write_text("{")
    assert "damaged" in redact_files(shoot, tmp_path / "out").failed[0].error
    assert covered(tmp_path, scene) == [0, 1, 1, 1, 1]


def test_labels_are_a_table_that_training_reads(tmp_path, shoot, desk):
    result = passerby_json("review", tmp_path / "out", "--export", tmp_path / "labels.csv")
    [(name, rows)] = read_by_photo(tmp_path / "labels.csv", RoleBoxRow).items()
    assert (result["images"], name) == (str(shoot), f"./{NAME}")
    assert sorted(row.role for row in rows) == ["bystander"] * 4 + ["subject"]


def test_least_certain_photos_come_first(tmp_path, shoot):
    save(shoot / "zero.jpg", Scene((), (320, 240)).image_bgr(0))
    redact_files(shoot, tmp_path / "out", BLACK)
    assert [entry.name for entry in Correcting(tmp_path / "out").overview()["entries"]] == [
        "zero.jpg",
        NAME,
    ]


def test_other_users_and_other_sites_are_refused(tmp_path, shoot, review):
    with review(tmp_path / "out") as page:
        assert ask(page + "photos/0")["entry"]["name"] == NAME
        for url, body, headers, status in [
            (page.rsplit("/", 2)[0] + "/overview", None, {}, 403),
            (page[:-2] + "/overview", None, {}, 403),
            (page + "overview", None, {"Host": "evil.example"}, 403),
            (page + "photos/0", {"action": "flip"}, {"Origin": "http://evil.example"}, 403),
            (page + "photos/0/original", None, {"Sec-Fetch-Site": "same-site"}, 403),
            (page + "photos/1", None, {}, 404),
            (page + "photos/0", {"action": "flip", "face": 99}, {}, 409),
            (page + "photos/0", {"action": "explode"}, {}, 400),
        ]:
            with pytest.raises(HTTPError) as refusal:
                ask(url, body, **headers)
            assert refusal.value.code == status


def test_page_in_chromium(tmp_path, shoot, scene, review, browser):
    def settled(expected):
        wait_until(lambda: covered(tmp_path, scene) == expected)
        wait_until(lambda: not browser.find_elements(By.CSS_SELECTOR, ".busy"))

    with review(tmp_path / "out") as page:
        browser.get(page)
        subject = wait_until(lambda: browser.find_elements(By.CSS_SELECTOR, ".box.subject"))[0]
        assert browser.find_element(By.ID, "name").text == NAME
        assert "the largest face" in browser.find_element(By.ID, "faces").text
        subject.click()
        settled([1, 1, 1, 1, 0])
        ActionChains(browser).send_keys("f").perform()
        settled([1, 1, 1, 0, 0])
        frame = browser.find_element(By.ID, "frame")
        scale = frame.size["width"] / 960
        start, step = (
            np.subtract(MISSED[:2], (480, 270)) * scale,
            np.subtract(MISSED[2:], MISSED[:2]) * scale,
        )
        drag = ActionChains(browser).move_to_element_with_offset(frame, *start.astype(int).tolist())
        drag.click_and_hold().move_by_offset(*step.astype(int).tolist()).release().perform()
        settled([1, 1, 1, 0, 1])
        ActionChains(browser).send_keys("r").perform()
        settled([1, 1, 1, 0, 0])
        ActionChains(browser).send_keys("o", Keys.ENTER).perform()
        wait_until(lambda: "1 done" in browser.find_element(By.ID, "count").text)
        wait_until(browser.find_element(By.ID, "badge").is_displayed)
        assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []
