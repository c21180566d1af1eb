"""Every still format: the right faces covered, the picture kept, and the metadata sifted."""

import io
import json
import subprocess
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageSequence
from PIL.ExifTags import IFD, Base

from passerby.agent.api import InputError, Settings, redact_files
from passerby.agent.demo.scene import Scene
from passerby.agent.source.formats.jpeg import picture_data
from passerby.agent.source.stills import open_still, read_photo
from passerby.agent.write.atomic import is_own_output
from tests.support.media import core, is_black, is_unchanged
from tests.support.needs import package, program

pillow_heif.register_heif_opener()
BLACK = Settings(style="black")
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
KEPT = {
    "EXIF:Artist": "Zoë", "EXIF:Copyright": "© Zoë", "EXIF:ImageDescription": "Zoë's fair",
    "EXIF:DateTimeOriginal": "2020:01:02 03:04:05", "EXIF:ExposureTime": "1/250",
    "XMP:Creator": "Zoë & co", "XMP:Rights": "All mine", "EXIF:LensModel": "Voigtländer 40",
}  # fmt: skip
SECRETS = [
    "-EXIF:SerialNumber=SECRET", "-EXIF:UserComment=SECRET", "-GPSLatitude=48.1",
    "-XMP:GPSLongitude=11.5", "-XMP:RegionName=SECRET", "-XMP:PersonInImage=SECRET",
]  # fmt: skip
LEAKS = [
    "-*GPS*", "-*Location*", "-*Serial*", "-*Thumbnail*", "-PreviewImage", "-MPImage*", "-*Region*",
    "-MakerNotes:all", "-Embedded*", "-*GainMap*", "-*MotionPhoto*", "-Auxiliary*", "-Trailer:all",
]  # fmt: skip


def exiftool(*arguments):
    return subprocess.run([program("exiftool"), "-q", "-q", *arguments], capture_output=True).stdout


def redacted(path, settings=BLACK):
    [result] = redact_files(path, path.parent / "out", settings).files
    assert result.error is None
    assert is_own_output(result.output)
    return result.output


def assert_bystanders_covered(pixels_bgr, scene):
    *passing, posing = scene.face_boxes(1)
    assert all(is_black(pixels_bgr, box) for box in passing)
    assert is_unchanged(pixels_bgr, scene.image_bgr(1), posing)


@pytest.fixture
def image(scene):
    return Image.fromarray(scene.image_bgr(1)[..., ::-1])


@pytest.mark.parametrize("name", ["a.JPEG", "a.png", "a.Tif", "a.webp", "a.avif", "a.HEIC"])
def test_format_profile_and_credit_stay_and_secrets_go(tmp_path, scene, image, name):
    image.save(path := tmp_path / name, icc_profile=PROFILE)
    wanted = KEPT | ({"IPTC:By-line": "Zoe"} if name in ("a.JPEG", "a.Tif") else {})
    exiftool(
        "-overwrite_original",
        *(f"-{k}={v}" for k, v in wanted.items()),
        *SECRETS,
        "-IPTC:City=SECRET",
        path,
    )
    assert b"SECRET" in path.read_bytes()
    path.write_bytes(path.read_bytes() + b"\0\0\0\x0efreeSECRET")
    output = redacted(path)
    saved = Image.open(output)
    assert (saved.format, saved.info["icc_profile"]) == (Image.open(path).format, PROFILE)
    assert_bystanders_covered(np.asarray(saved.convert("RGB"))[..., ::-1], scene)
    [tags] = json.loads(exiftool("-j", "-G", output))
    assert {key: tags.get(key) for key in wanted} == wanted
    assert b"SECRET" not in output.read_bytes()
    assert exiftool(*LEAKS, output) == b""


def test_every_shared_file_is_saved_alike_and_clean(tmp_path, data):
    package("rawpy")
    batch = redact_files(data / "formats", tmp_path)
    assert (batch.failed, batch.ignored) == ([], [])
    assert b"GPS" in exiftool(*LEAKS, data / "formats")
    assert exiftool("-ee", *LEAKS, tmp_path) == b""
    for file in (f for f in batch.files if f.path.suffix.lower() not in (".mov", ".mp4", ".dng")):
        with open_still(file.path) as before, open_still(file.output) as after:
            old, new = next(before.pictures), next(after.pictures)
            assert after.format == before.format, file.path
            assert after.count == before.count or before.is_animation
        assert (new.pixels.shape, new.pixels.dtype) == (old.pixels.shape, old.pixels.dtype), (
            file.path
        )
        assert new.metadata.icc_profile == old.metadata.icc_profile
        assert np.median(cv2.absdiff(old.bgr(), new.bgr())) <= 3, file.path
        if before.format == "JPEG":
            assert file.output.read_bytes().count(b"\xff\xd8\xff") == 1


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_jpeg_without_a_cover_keeps_its_data_and_its_turn(tmp_path, options):
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    exif[IFD.Exif] = {IFD.Interop: {1: "R03"}}
    street = Image.fromarray(Scene((), (320, 240)).image_bgr(0))
    street.save(path := tmp_path / "a.jpg", exif=exif, comment="SECRET", **options)
    original = path.read_bytes()
    path.write_bytes(original + b"SECRET" + original)
    output = redacted(path)
    assert output.read_bytes().endswith(original[original.index(b"\xff\xdb") :])
    assert b"SECRET" not in output.read_bytes()
    assert Image.open(output).getexif()[Base.Orientation] == 6
    assert Image.open(output).getexif().get_ifd(IFD.Interop) == {1: "R03"}


def test_covered_jpeg_stays_progressive_with_its_subsampling(tmp_path, image):
    image.save(tmp_path / "a.jpg", progressive=True, subsampling=1, quality=96)
    before, after = Image.open(tmp_path / "a.jpg"), Image.open(redacted(tmp_path / "a.jpg"))
    assert (after.info["progressive"], after.layer, after.quantization) == (
        1,
        before.layer,
        before.quantization,
    )


@given(st.binary(max_size=200), st.integers(0, 600))
def test_picture_data_ignores_what_follows_and_notices_what_is_missing(trailer, cut):
    Image.effect_noise((24, 24), 80).save(content := io.BytesIO(), "JPEG")
    whole = content.getvalue()
    assert picture_data(whole + trailer) == picture_data(whole)
    with pytest.raises(ValueError, match="cut short"):
        picture_data(whole[: min(cut, len(whole) - 1)])


@pytest.mark.parametrize(
    "layout", [{}, {"planarconfig": "separate"}, {"compression": "lzw"}, {"bigtiff": True}]
)
def test_deep_tiff_pages_are_each_covered_and_previews_dropped(tmp_path, scene, layout):
    deep = scene.image_bgr(1)[..., ::-1].astype(np.uint16) * 256 + 77
    stored = np.moveaxis(deep, 2, 0) if "planarconfig" in layout else deep
    with tifffile.TiffWriter(tmp_path / "a.tiff", bigtiff=layout.pop("bigtiff", False)) as tiff:
        tiff.write(stored, photometric="rgb", **layout)
        tiff.write(deep[::2, ::2], photometric="rgb", subfiletype=1)
        tiff.write(255 - scene.image_bgr(1)[..., 1], photometric="miniswhite")
    first, second = (
        page.asarray() for page in tifffile.TiffFile(redacted(tmp_path / "a.tiff")).pages
    )
    assert np.array_equal(first[400:], deep[400:])
    assert np.array_equal(second[400:], scene.image_bgr(1)[400:, :, 1])
    assert not any(core(page, scene.face_boxes(1)[0]).any() for page in (first, second))


def test_ten_bit_heic_and_avif_keep_depth_and_colours(tmp_path, scene):
    deep = scene.image_bgr(1).astype(np.uint16) * 257
    hlg = {
        "color_primaries": 9,
        "transfer_characteristics": 18,
        "matrix_coefficients": 9,
        "full_range_flag": 1,
    }
    pillow_heif.from_bytes("BGR;16", scene.size_wh, deep.tobytes()).save(tmp_path / "a.heic", **hlg)
    cv2.imwrite(str(path := tmp_path / "a.avif"), deep >> 6, [cv2.IMWRITE_AVIF_DEPTH, 10])
    start, _, rest = path.read_bytes().partition(b"colrnclx")
    path.write_bytes(start + (colours := b"colrnclx\0\x09\0\x10") + rest[4:])
    heic, avif = redacted(tmp_path / "a.heic"), redacted(path)
    info = pillow_heif.open_heif(heic, convert_hdr_to_8bit=False).info
    assert (info["bit_depth"], info["nclx_profile"]["transfer_characteristics"]) == (10, 18)
    assert colours in avif.read_bytes()
    assert 255 < cv2.imread(str(avif), cv2.IMREAD_UNCHANGED).max() < 1024
    for output in (heic, avif):
        assert_bystanders_covered(read_photo(output).bgr(), scene)


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.apng", "a.avif"])
def test_animation_is_covered_in_every_frame_and_keeps_its_timing(tmp_path, scene, name):
    first, *others = (Image.fromarray(scene.image_bgr(step / 5)[..., ::-1]) for step in range(4))
    durations = [100, 200, 100, 300]
    first.save(tmp_path / name, save_all=True, append_images=others, duration=durations, loop=3)
    saved = Image.open(redacted(tmp_path / name))
    for step, frame in enumerate(ImageSequence.Iterator(saved)):
        pixels = np.asarray(frame.convert("RGB"))
        assert all(is_black(pixels, box) for box in scene.face_boxes(step / 5))
        assert frame.info["duration"] == durations[step]
    assert (step, saved.info.get("loop")) == (3, Image.open(tmp_path / name).info.get("loop"))


def test_content_decides_the_format_not_the_name(tmp_path, scene, image):
    image.save(tmp_path / "a.jpg", "HEIF")
    assert_bystanders_covered(read_photo(redacted(tmp_path / "a.jpg")).bgr(), scene)


@pytest.mark.parametrize(
    ("raw_format", "name", "dtype"),
    [("jpeg", "a.DNG.jpg", np.uint8), ("tiff", "a.DNG.tif", np.uint16)],
)
def test_raw_is_developed_and_covered(tmp_path, scene, raw_format, name, dtype):
    package("rawpy")
    linear = ((scene.image_bgr(1)[..., ::-1] / 255) ** 2.2 * 60_000).astype(np.uint16)
    tags = [(50706, "B", 4, b"\1\4\0\0"), (50708, "s", 0, "Test"), (Base.Artist, "s", 0, "Zoe")]
    tifffile.imwrite(
        tmp_path / "a.DNG",
        linear,
        photometric=34892,
        planarconfig="contig",
        extratags=tags,
        metadata=None,
    )
    output = redacted(tmp_path / "a.DNG", Settings(style="black", raw_format=raw_format))
    photo = read_photo(output)
    assert (output.name, photo.pixels.dtype, photo.metadata.exif[Base.Artist]) == (
        name,
        dtype,
        "Zoe",
    )
    assert [is_black(photo.bgr(), box) for box in scene.face_boxes(1)] == [True, True, True, False]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.avif", "a.heic", "a.gif"])
def test_truncated_file_is_refused_by_name(tmp_path, image, name):
    image.save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    [result] = redact_files(path, tmp_path / "out").failed
    assert result.error.startswith(f"{path}: ")
    assert not (tmp_path / "out" / name).exists()


def test_tiff_that_cannot_be_examined_names_why(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.float32))
    with pytest.raises(InputError, match="whole numbers of up to 16 bits"):
        read_photo(tmp_path / "a.tif")


@pytest.mark.parametrize("channels", [1, 3])
def test_deep_png_keeps_its_transparent_colour(tmp_path, channels):
    pixels = np.full((40, 40, channels), 30_000, np.uint16)
    pixels[:10] = 7
    content = cv2.imencode(".png", pixels)[1].tobytes()
    chunk = b"tRNS" + b"\0\7" * channels
    chunk = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    (path := tmp_path / "a.png").write_bytes(content[:33] + chunk + content[33:])
    saved = cv2.imread(str(redacted(path)), cv2.IMREAD_UNCHANGED)
    assert (saved[0, 0].tolist(), saved[-1, 0].tolist()) == ([7, 7, 7, 0], [30_000] * 3 + [65535])
