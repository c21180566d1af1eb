import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.agent import boxes
from passerby.agent.cover import paint as painting
from passerby.agent.cover.paint import hidden_pixels, paint
from passerby.agent.cover.redacted import Redacted
from passerby.agent.cover.soft import coarse_colours
from passerby.agent.faces import Faces
from passerby.agent.roles.decisions import Decisions
from passerby.agent.source.photo import Photo
from passerby.agent.source.plane import Plane

NOBODY = Faces.join([])
STYLES = ["soft", "black", "white", "blur", "pixelate"]
SHAPE = (90, 120)


@st.composite
def some_faces(draw):
    rows = st.tuples(
        st.floats(0, 119),
        st.floats(0, 89),
        st.floats(4, 110),
        st.floats(0.6, 1.2),
        st.floats(-3.2, 3.2),
    )
    x, y, height, aspect, tilt = np.array(draw(st.lists(rows, min_size=1, max_size=4))).T
    centres = np.stack([x, y], axis=1)
    faces = Faces.frontal(boxes.around(centres, np.stack([height * aspect, height], axis=1)))
    landmarks = (
        boxes.rotated(faces.landmarks_xy - centres[:, None], tilt[:, None]) + centres[:, None]
    )
    return Faces(faces.boxes_xyxy, faces.scores, landmarks)


def noise(seed, mode="RGB", dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, (*SHAPE, len(mode)), dtype)


def painted(pixels, faces, style, mode="RGB", kept=NOBODY):
    photo = Photo(pixels.copy(), mode)
    paint(photo.planes(), faces, kept, style)
    return photo.pixels


@given(
    some_faces(),
    st.sampled_from(["L", "RGB", "RGBA", "CMYK"]),
    st.sampled_from([np.uint8, np.uint16]),
)
def test_hidden_pixels_reach_the_soft_cover_only_through_its_coarse_colour(faces, mode, dtype):
    first = noise(1, mode, dtype)
    hidden = hidden_pixels(SHAPE, faces, NOBODY)
    second = np.where(hidden[..., None], noise(2, mode, dtype) // 3, first)
    colours = []

    def first_pictures_colours(plane, patches):
        colours.append(coarse_colours(plane, patches))
        return colours[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(painting, "coarse_colours", first_pictures_colours)
        assert np.array_equal(
            painted(first, faces, "soft", mode), painted(second, faces, "soft", mode)
        )
    assert colours[0].shape == (len(faces), len(mode))


def test_coarse_colour_takes_few_values():
    rng = np.random.default_rng(0)
    skin = [
        (rng.uniform(0.5, 1) * np.array([220, 170, 140]) + rng.normal(0, 3, 3)) for _ in range(500)
    ]
    patches = [np.full((4, 4, 3), tone, np.uint8) for tone in skin]
    plane = Plane(patches[0], (0, 0, 0), (255, 255, 255), 255)
    assert len(np.unique(coarse_colours(plane, patches), axis=0)) < 50


@given(some_faces(), st.sampled_from(STYLES))
def test_every_style_replaces_the_face_opaquely_and_nothing_far_away(faces, style):
    pixels = noise(0, "RGBA")
    result = painted(pixels, faces, style, "RGBA")
    hidden = hidden_pixels(SHAPE, faces, NOBODY)
    points = np.indices(SHAPE).T[..., ::-1].swapaxes(0, 1)[:, :, None] + 0.5
    offsets = np.abs(points - boxes.centres(faces.boxes_xyxy))
    assert hidden[(offsets < 0.42 * boxes.extents(faces.boxes_xyxy)).all(axis=3).any(axis=2)].all()
    assert (result[hidden] == pixels[hidden]).all(axis=1).mean() < 0.02
    assert np.median(result[hidden][:, 3]) == 255
    is_far = (offsets.max(axis=3) > 1.7 * boxes.extents(faces.boxes_xyxy).max(axis=1) + 3).all(
        axis=2
    )
    assert np.array_equal(result[is_far], pixels[is_far])


def test_cover_takes_in_hair_ears_and_the_last_row_and_column():
    hidden = hidden_pixels(SHAPE, Faces.frontal([[40, 30, 70, 68], [100, 70, 130, 105]]), NOBODY)
    assert hidden[13, 55]
    assert hidden[48, 33]
    assert hidden[48, 77]
    assert hidden[-1, -1]


@pytest.mark.parametrize("style", STYLES)
def test_subject_is_spared_but_never_within_the_bystanders_box(style):
    pixels = noise(0)
    result = painted(
        pixels, Faces.frontal([[60, 30, 90, 68]]), style, kept=Faces.frontal([[30, 25, 66, 72]])
    )
    assert np.array_equal(result[42:54, 35:59], pixels[42:54, 35:59])
    assert (result[42:54, 60:66] != pixels[42:54, 60:66]).any(axis=2).all()


def test_a_raw_picture_cannot_pose_as_redacted():
    with pytest.raises(TypeError, match="only redact"):
        Redacted(Photo(noise(0), "RGB"), Decisions.cover_all(NOBODY), True, object())
