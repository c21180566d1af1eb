import os
import struct
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from passerby.agent.api import Settings, redact_files
from tests.support.media import core, is_black, is_unchanged
from tests.support.needs import program

BLACK = Settings(style="black")


@pytest.fixture
def upright(scene):
    return Image.fromarray(scene.image_bgr(1)[..., ::-1])


def redacted(path, settings=BLACK):
    [result] = redact_files([path], path.parent / "out", settings).files
    assert result.error is None
    return result.output


def assert_only_bystanders_covered(saved, scene, original):
    *passing, posing = scene.face_boxes(1)
    pixels = np.asarray(saved.convert("RGB"))
    assert all(is_black(pixels, box) for box in passing)
    assert is_unchanged(pixels, np.asarray(original.convert("RGB")), posing)


@pytest.mark.parametrize("tag", range(1, 9))
def test_exif_orientation(tmp_path, scene, upright, tag):
    # Turning by the inverse tag gives the pixels that a camera would have stored.
    upright.getexif()[Base.Orientation] = {6: 8, 8: 6}.get(tag, tag)
    stored, exif = ImageOps.exif_transpose(upright), Image.Exif()
    exif[Base.Orientation] = tag
    stored.save(tmp_path / "a.JPG", exif=exif, quality=92)
    assert_only_bystanders_covered(
        ImageOps.exif_transpose(Image.open(redacted(tmp_path / "a.JPG"))), scene, upright
    )


@pytest.mark.parametrize(
    ("name", "mode", "saved_mode"),
    [
        ("a.jpg", "L", "L"),
        ("a.jpeg", "CMYK", "CMYK"),
        ("a.png", "RGB", "RGB"),
        ("a.png", "LA", "LA"),
        ("a.png", "P", "RGB"),
    ],
)
def test_modes(tmp_path, scene, upright, name, mode, saved_mode):
    original = upright.quantize() if mode == "P" else upright.convert(mode)
    original.save(tmp_path / name, quality=92)
    saved = Image.open(redacted(tmp_path / name))
    assert saved.mode == saved_mode
    assert_only_bystanders_covered(saved, scene, original)


def test_face_under_transparency_is_found_and_its_cover_is_opaque(tmp_path, scene, upright):
    upright.putalpha(0)
    upright.save(tmp_path / "a.png")
    saved = np.asarray(Image.open(redacted(tmp_path / "a.png")))
    assert (core(saved, scene.face_boxes(1)[0]) == (0, 0, 0, 255)).all()
    assert saved[0, 0, 3] == 0


def test_sixteen_bit_png_keeps_every_bit_outside_the_covers(tmp_path, scene):
    deep = scene.image_bgr(1).astype(np.uint16) * 256 + 77
    cv2.imwrite(str(tmp_path / "a.png"), deep)
    for _ in range(2):
        saved = cv2.imread(str(redacted(tmp_path / "a.png")), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(saved[400:], deep[400:])
    assert not core(saved, scene.face_boxes(1)[0]).any()


def test_credit_time_colour_and_quality_stay_and_the_rest_goes(tmp_path, upright):
    exif = Image.Exif()
    exif[Base.Copyright] = "© Zoë".encode()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05", Base.BodySerialNumber: "SECRET"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (1.0, 2.0, 3.0)}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    path = tmp_path / "a.jpg"
    extras = {"exif": exif, "icc_profile": profile, "comment": "SECRET", "xmp": b"<x>SECRET</x>"}
    upright.save(
        path, "MPO", quality=97, subsampling=0, save_all=True, append_images=[upright], **extras
    )
    os.utime(path, (1e9, 1e9))
    output = redacted(path)
    saved, content = Image.open(output), output.read_bytes()
    assert "© Zoë".encode() in content
    assert saved.getexif().get_ifd(IFD.Exif) == {Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    assert (saved.info["icc_profile"], saved.quantization) == (
        profile,
        Image.open(path).quantization,
    )
    assert output.stat().st_mtime == 1e9
    assert IFD.GPSInfo not in saved.getexif()
    assert b"SECRET" not in content
    assert content.count(b"\xff\xd8\xff") == 1


@pytest.mark.parametrize("tag", [Base.Make, Base.LensModel])
def test_fraction_in_a_text_tag_does_not_cost_the_photo(tmp_path, upright, tag):
    # One RATIONAL entry, no further directory, and the fraction itself.
    entry = struct.pack("<IHHHIIIII", 8, 1, tag, 5, 1, 26, 0, 1, 2)
    upright.save(path := tmp_path / "a.jpg", exif=b"Exif\0\0II*\0" + entry)
    assert Image.open(path).getexif()[tag] == 0.5
    saved = Image.open(redacted(path)).getexif()
    assert tag not in {**saved, **saved.get_ifd(IFD.Exif)}


def test_real_camera_files_lose_position_serials_and_second_pictures(tmp_path, data):
    originals = [
        path
        for path in (data / "formats").iterdir()
        if path.suffix in (".jpg", ".mpo", ".mov", ".MOV")
    ]
    assert not redact_files(originals, tmp_path).failed
    tags = [
        "-*GPS*",
        "-*Location*",
        "-*Serial*",
        "-*Thumbnail*",
        "-PreviewImage",
        "-MPImage*",
        "-MakerNotes:all",
        "-Embedded*",
    ]

    def report(paths):
        return subprocess.run(
            [program("exiftool"), "-q", "-q", "-ee", *tags, *paths], capture_output=True
        ).stdout

    assert b"GPS" in report(originals)
    assert report(tmp_path.iterdir()) == b""


def test_oversized_picture_is_refused_from_its_header(tmp_path, upright):
    upright.save(path := tmp_path / "huge.jpg")
    content = path.read_bytes()
    path.write_bytes(
        content.replace(struct.pack(">HH", 540, 960), struct.pack(">HH", 20000, 20000), 1)
    )
    assert "limit of 250 megapixels" in redact_files([path], tmp_path / "out").failed[0].error


@pytest.mark.parametrize("mode", ["RGB", "I;16"])
def test_png_keeps_its_credit_and_gamma_and_no_other_text(tmp_path, mode):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Copyright", "© Zoë")
    chunks.add_text("Comment", "SECRET")
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    Image.new(mode, (40, 30)).save(tmp_path / "a.png", pnginfo=chunks)
    saved = Image.open(redacted(tmp_path / "a.png"))
    assert (saved.mode, saved.text, saved.info["gamma"]) == (mode, {"Copyright": "© Zoë"}, 1)


def test_earlier_results_in_a_subfolder_are_not_done_again(tmp_path, upright):
    upright.save(tmp_path / "a.jpg")
    redact_files(str(tmp_path), tmp_path / "first")
    second = redact_files(tmp_path, tmp_path / "second")
    assert [file.path for file in second.files] == [tmp_path / "a.jpg"]
    assert second.ignored == [tmp_path / "first" / "a.jpg"]
