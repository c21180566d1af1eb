import base64
import csv
import json
import re
import subprocess

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image
from selenium.webdriver.common.by import By

from passerby.agent import boxes
from passerby.agent.api import Settings, redact_files
from passerby.agent.demo.scene import Figure, Scene
from passerby.agent.orientation import UPRIGHT
from passerby.host.audit.second_copies import has_uncovered_copy
from tests.support.command import passerby, passerby_json
from tests.support.media import dressed, portrait, save
from tests.support.needs import package, program

SCENE = Scene((Figure(0.15, 0.42, 0.08), Figure(0.55, 0.45, 0.28)), (960, 540))
BYSTANDER, FRIEND = SCENE.face_boxes(0).astype(int)


def with_bar(image, box):
    x0, y0, x1, y1 = box
    image[y0 + (y1 - y0) // 4 : (y0 + y1) // 2, x0:x1] = 0
    return image


def with_blur(image, box):
    x0, y0, x1, y1 = box
    margin = (x1 - x0) // 3
    head = image[y0 - margin : y1 + margin, x0 - margin : x1 + margin]
    head[:] = cv2.GaussianBlur(head, (0, 0), margin)
    return image


@pytest.fixture
def site(tmp_path):
    save(tmp_path / "site" / "=ann" / "clear.jpg", SCENE.image_bgr(0))
    save(tmp_path / "site" / "<i>bob" / "2020" / "bar.png", with_bar(SCENE.image_bgr(0), BYSTANDER))
    save(
        tmp_path / "site" / "cy" / "blur.jpg",
        with_blur(with_blur(SCENE.image_bgr(0), BYSTANDER), FRIEND),
    )
    return tmp_path / "site"


def audited(tmp_path, *arguments):
    return passerby_json("audit", *arguments, "-o", tmp_path / "report")


def by_name(audit):
    return {photo["path"].rpartition("/")[2]: photo for photo in audit["photos"]}


def test_levels_roles_and_tables(tmp_path, site):
    audit = audited(tmp_path, site)
    found = {
        name: [
            (f["role"], f["anonymisation"], f["method"])
            for f in sorted(p["faces"], key=lambda f: f["box"])
        ]
        for name, p in by_name(audit).items()
    }
    assert found == {
        "clear.jpg": [("bystander", "none", None), ("friend", "none", None)],
        "bar.png": [("bystander", "partial", "mask"), ("friend", "none", None)],
        "blur.jpg": [("bystander", "full", "blur"), ("friend", "full", "blur")],
    }
    assert by_name(audit)["bar.png"]["findings"] == ["weak_cover", "partly_covered"]
    assert audit["tables"]["anonymisation"]["rows"] == [
        ["none", 2, 1],
        ["partial", 0, 1],
        ["full", 1, 1],
    ]
    assert [row[0] for row in audit["tables"]["patterns"]["rows"]] == [
        "(001, 001)",
        "(100, 010)",
        "(100, 100)",
    ]
    assert ["by role: friend & bystander*", 3, 3] in audit["tables"]["company"]["rows"]
    with (tmp_path / "report" / "faces.csv").open(encoding="utf-8-sig") as file:
        assert {row["uploader"] for row in csv.DictReader(file)} == {"'=ann", "<i>bob", "cy"}


@pytest.mark.parametrize("style", ["soft", "black", "white", "blur", "pixelate"])
def test_our_own_output_passes(tmp_path, site, style):
    redact_files(site / "=ann", tmp_path / "out", Settings(style=style))
    [photo] = audited(tmp_path, tmp_path / "out", "--fail-on", "medium")["photos"]
    assert {(f["role"], f["anonymisation"]) for f in photo["faces"]} == {
        ("bystander", "full"),
        ("friend", "none"),
    }


def test_fail_on_and_bad_files_set_the_exit_status_and_the_rest_are_counted(tmp_path, site):
    assert passerby("audit", site, "--fail-on", "HIGH", cwd=tmp_path).returncode == 1
    (site / "cy" / "bad.jpg").write_text("junk")
    done = passerby("audit", site, "--json", cwd=tmp_path)
    assert (done.returncode, len(json.loads(done.stdout)["photos"])) == (1, 3)
    assert "bad.jpg: not a JPEG" in done.stderr


def test_position_and_stale_thumbnail_are_found_and_a_fresh_thumbnail_is_not(tmp_path, site):
    covered = cv2.imread(str(site / "cy" / "blur.jpg"))
    for name, shown, more in (
        ("stale", SCENE.image_bgr(0), ["-GPSLatitude=1"]),
        ("fresh", covered, []),
    ):
        thumbnail = save(
            tmp_path / "t.jpg", cv2.resize(shown, (160, 90), interpolation=cv2.INTER_AREA)
        )
        path = save(tmp_path / "files" / f"{name}.jpg", covered)
        subprocess.run(
            [
                program("exiftool"),
                "-q",
                "-overwrite_original",
                f"-ThumbnailImage<={thumbnail}",
                *more,
                path,
            ],
            check=True,
        )
    photos = by_name(audited(tmp_path, tmp_path / "files"))
    assert photos["stale.jpg"]["findings"] == ["position", "uncovered_copy"]
    assert photos["fresh.jpg"]["findings"] == []


def test_thumbnail_that_shows_whom_the_picture_crops_off_and_a_profile_are_examined(tmp_path):
    thumbnail = save(
        tmp_path / "t.jpg", cv2.resize(SCENE.image_bgr(0), (320, 180), interpolation=cv2.INTER_AREA)
    )
    path = save(tmp_path / "site" / "profile.jpg", SCENE.image_bgr(0)[:, 760:])
    subprocess.run(
        [program("exiftool"), "-q", "-overwrite_original", f"-ThumbnailImage<={thumbnail}", path],
        check=True,
    )
    audit = audited(tmp_path, tmp_path / "site")
    assert ([finding["kind"] for finding in audit["findings"]], audit["photos"]) == (
        ["uncovered_copy"],
        [],
    )


def test_stale_previews_of_tiff_and_heic_are_found(tmp_path, site):
    covered, clear = cv2.imread(str(site / "cy" / "blur.jpg")), SCENE.image_bgr(0)
    (folder := tmp_path / "files").mkdir()
    for name, shown in (("stale", clear), ("fresh", covered)):
        preview = cv2.resize(shown, (320, 180), interpolation=cv2.INTER_AREA)
        for place, sub_directories in (("after", 0), ("below", 1)):
            with tifffile.TiffWriter(folder / f"{name}-{place}.tif") as tiff:
                tiff.write(covered[..., ::-1], subifds=sub_directories)
                tiff.write(preview[..., ::-1], subfiletype=1)
    pillow_heif.from_pillow(Image.fromarray(covered[..., ::-1])).save(
        folder / "fresh.heic", thumbnails=[320]
    )
    findings = {name: p["findings"] for name, p in by_name(audited(tmp_path, folder)).items()}
    assert findings == {name: ["uncovered_copy"] * ("stale" in name) for name in findings}
    assert len(findings) == 5

    # No encoder here writes a stale thumbnail, so the file is held against a covered picture.
    path = tmp_path / "clear.heic"
    pillow_heif.from_pillow(Image.fromarray(clear[..., ::-1])).save(path, thumbnails=[320])
    assert has_uncovered_copy(path, covered, UPRIGHT, BYSTANDER[None], 1, detector=None)


def test_position_in_a_video_s_xmp_is_found(tmp_path, clip):
    path = tmp_path / "tagged.mp4"
    subprocess.run([program("exiftool"), "-q", "-XMP:GPSLatitude=1", "-o", path, clip], check=True)
    photos = audited(tmp_path, path)["photos"]
    assert ["position" in photo["findings"] for photo in photos] == [True, False]


def test_an_empty_folder_does_not_pass(tmp_path):
    assert passerby("audit", tmp_path, cwd=tmp_path).returncode == 1


def test_covered_here_and_clear_there(tmp_path):
    save(tmp_path / "site" / "clear.jpg", dressed((0.5, 0.13, 1))[0])
    for outfit in (1, 2):
        image, faces = dressed((0.3, 0.08, outfit))
        save(tmp_path / "site" / f"{outfit}.jpg", with_blur(image, faces[0].astype(int)))
    [finding] = [
        f for f in audited(tmp_path, tmp_path / "site")["findings"] if f["kind"] == "linkable"
    ]
    assert finding["photos"] == [str(tmp_path / "site" / "1.jpg")]


def test_a_video_is_sampled(tmp_path, clip):
    assert [photo["time_s"] for photo in audited(tmp_path, clip)["photos"]] == [0, 2]


def test_exclusions_and_groups_as_a_spreadsheet_saves_them(tmp_path, site):
    (tmp_path / "skip.txt").write_text('\ufeff"2020\\BAR.png";stock photo\r\n\r\n')
    (tmp_path / "groups.csv").write_text(
        "\ufeffOur accounts\n\nUploader;Account\n=ANN;Verified\ncy;ordinary\n"
    )
    audit = audited(
        tmp_path, site, "--exclude", tmp_path / "skip.txt", "--groups", tmp_path / "groups.csv"
    )
    assert (sorted(by_name(audit)), audit["excluded"]) == (["blur.jpg", "clear.jpg"], 1)
    assert audit["tests"][0]["counts"] == {"ordinary": [0, 1], "verified": [1, 0]}
    assert audit["tests"][0]["test"]["chi_square"] == 2
    (tmp_path / "groups.csv").write_text("uploader,account\nnobody,x\n")
    assert (
        "line 2: there is no uploader"
        in passerby("audit", site, "--groups", tmp_path / "groups.csv", cwd=tmp_path).stderr
    )


def test_uploader_unique_people_and_excluded_portraits(tmp_path, data, embedder_folder):
    for name, person in {"profile": 0, "me": 0, "pal": 1, "pal again": 1, "star": 2}.items():
        save(tmp_path / "site" / "ann" / f"{name}.jpg", portrait(data, person))
    save(tmp_path / "stars" / "star.jpg", portrait(data, 2))
    (tmp_path / "a.toml").write_text("keep_similarity = 0.95\nhide_similarity = 0.95")
    flags = [
        "--models",
        embedder_folder,
        "--config",
        tmp_path / "a.toml",
        "--exclude-portraits",
        tmp_path / "stars",
    ]
    audit = audited(tmp_path, tmp_path / "site", *flags)
    photos = by_name(audit)
    assert {name: photo["faces"][0]["role"] for name, photo in photos.items()} == {
        "me.jpg": "uploader",
        "pal.jpg": "friend",
        "pal again.jpg": "friend",
    }
    assert "recurring_person" in photos["pal.jpg"]["findings"]
    assert [row[3] for row in audit["tables"]["faces"]["rows"]] == [2, 1]


def test_scene_model_names_a_sensitive_venue(tmp_path, site):
    package("onnx")
    import onnx

    # The logits are the mean of each colour, so a red picture is of the first class.
    graph = "g (float[1,3,224,224] x) => (float[1,3,1,1] y) { y = GlobalAveragePool(x) }"
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {graph}'),
        tmp_path / "scenes.onnx",
    )
    (tmp_path / "scenes.txt").write_text("/h/hospital_room 0\n/p/park 1\n/s/sky 2\n")
    save(site / "cy" / "red.jpg", cv2.add(SCENE.image_bgr(0), (0, 0, 90, 0)))
    photos = by_name(audited(tmp_path, site, "--scene-model", tmp_path / "scenes.onnx"))
    assert {name: photo["venue"] for name, photo in photos.items() if photo["venue"]} == {
        "red.jpg": "hospital room"
    }


def test_report_in_chromium_shows_no_face_and_keeps_names_as_text(
    tmp_path, site, browser, pipeline
):
    audited(tmp_path, site)
    page = tmp_path / "report" / "audit.html"
    browser.get(page.as_uri())
    assert "<i>bob" in browser.find_element(By.TAG_NAME, "body").text
    assert len(browser.find_elements(By.TAG_NAME, "svg")) == 2
    thumbnails = re.findall(r"base64,([^\"]+)", page.read_text())
    assert len(thumbnails) == len(browser.find_elements(By.TAG_NAME, "img")) > 0
    for encoded in thumbnails:
        faces = pipeline.detector.search_photo(
            cv2.imdecode(np.frombuffer(base64.b64decode(encoded), np.uint8), 1)
        )
        assert not (
            boxes.overlaps(faces[faces.scores > 0.99].boxes_xyxy, FRIEND[None] / 3) > 0.3
        ).any()
