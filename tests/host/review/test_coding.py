import pytest
from selenium.webdriver.common.by import By

from passerby.host.review.coding import Coding
from passerby.host.review.desk import Edit
from tests.support.command import passerby_json, wait_until
from tests.support.media import save


@pytest.fixture
def audit(tmp_path, scene):
    save(tmp_path / "site" / "a.jpg", scene.image_bgr(1))
    passerby_json("audit", "site", "-o", "report", cwd=tmp_path)
    return tmp_path / "report"


def code(audit, coder, answers):
    desk = Coding(audit, coder)
    for face, is_changed in enumerate(answers):
        manipulation = "manipulated" if is_changed else "not manipulated"
        desk.edit(
            0, Edit(action="code", face=face, codes={"face": "face", "manipulation": manipulation})
        )
    return desk


def test_kappa_is_cohen_s_for_two_coders_and_fleiss_s_for_three(tmp_path, audit):
    assert "second coder" in code(audit, "A", [1, 1, 0, 0]).status()
    assert code(audit, "B", [1, 0, 0, 0]).status() == "Cohen kappa: manipulation 0.50"
    code(audit, "C", [1, 1, 0, 0]).edit(0, Edit(action="add", box_xyxy=(10, 400, 50, 450)))
    found = passerby_json("review", audit, "--export", tmp_path / "codes.csv")["agreement"]
    assert (found["statistic"], found["questions"]["face"]["regions"]) == ("Fleiss", 5)
    assert found["questions"]["manipulation"]["kappa"] == pytest.approx(23 / 35)
    assert len((tmp_path / "codes.csv").read_text().splitlines()) == 1 + 13


def test_coding_in_chromium_survives_a_new_audit(tmp_path, audit, review, browser):
    with review(audit, "--coder", "A") as page:
        browser.get(page)
        wait_until(browser.find_element(By.ID, "codes").is_displayed)
        browser.find_element(By.CSS_SELECTOR, "input[value=privacy]").click()
        wait_until(lambda: "privacy" in browser.find_element(By.ID, "faces").text)
    passerby_json("audit", tmp_path / "site", "-o", audit)
    assert Coding(audit, "a").sheet(0).faces[0].codes["intention"] == ("privacy",)
    assert Coding(audit, "b").sheet(0).faces[0].codes["intention"] == ()
