from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salientshape_ops.shape.sketch import SketchError, silhouette
from tests.support.drawings import corners, filled, inked, outlined, overlap

ALIKE = 0.85
LOOKS = {
    "black on white": ((0, 0, 0), (255, 255, 255)),
    "faint": ((240, 240, 240), (255, 255, 255)),
    "chalk": ((230, 230, 230), (20, 60, 30)),
    "yellow": ((255, 235, 0), (255, 255, 255)),
    "red on green": ((200, 30, 30), (30, 200, 30)),
}


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("cover", [outlined, filled])
def test_any_ink_on_any_paper(cover, look):
    assert overlap(silhouette(inked(cover("animal"), *LOOKS[look])), filled("animal")) > ALIKE


@pytest.mark.parametrize("name", ["animal", "house", "star"])
@pytest.mark.parametrize("look", ["black on white", "chalk"])
def test_a_silhouette_cropped_to_its_box(name, look):
    mask = filled(name)
    tight = mask[mask.any(1)][:, mask.any(0)]
    assert overlap(silhouette(inked(tight, *LOOKS[look])), mask) > ALIKE


def test_a_light_shape_with_a_slit_is_not_taken_for_a_sheet_of_paper():
    cover = filled("house", scale=0.9)
    cover[200:206, :180] = False
    assert overlap(silhouette(inked(cover, *LOOKS["chalk"])), cover) > ALIKE


def test_a_white_canvas_on_a_dark_screen():
    screen = np.pad(outlined("boot"), 70, constant_values=0.85)
    assert overlap(silhouette(inked(screen)), filled("boot")) > ALIKE


def test_two_winding_lines_with_open_ends():
    x = np.arange(40, 360)
    bulge = 30 + 110 * np.maximum(0, 1 - np.abs(x - 180) / 25)
    sides = [
        np.column_stack([x, 200 + side * (bulge + x / 10)]).astype(np.int32) for side in (-1, 1)
    ]
    body = cv2.fillPoly(np.zeros((400, 400)), [np.concatenate([sides[0], sides[1][::-1]])], 1)
    cover = cv2.polylines(np.zeros((400, 400)), sides, False, 1, 3)
    assert overlap(silhouette(inked(cover)), body > 0) > 0.75


def test_a_wide_gap_is_closed_and_the_space_between_legs_is_not():
    cover = outlined("animal")
    cover[140:165, 230:270] = 0
    assert overlap(silhouette(inked(cover)), filled("animal")) > ALIKE


def test_an_outline_that_lacks_a_whole_side():
    cover = cv2.polylines(np.zeros((400, 400)), [corners("house")], False, 1, 3)
    assert overlap(silhouette(inked(cover)), filled("house")) > ALIKE


def test_a_dashed_outline():
    dashes = (np.indices((400, 400)) // 14).sum(0) % 2
    assert overlap(silhouette(inked(outlined("boot") * dashes)), filled("boot")) > ALIKE


def test_an_outline_that_runs_off_a_corner():
    corner = np.s_[:290, 130:]
    assert overlap(silhouette(inked(outlined("house")[corner])), filled("house")[corner]) > ALIKE


def test_detail_strays_an_overshoot_and_a_picture_frame_are_ignored():
    cover = outlined("house")
    cv2.rectangle(cover, (150, 200), (190, 240), 1, 2)
    cv2.circle(cover, (360, 40), 12, 1, 2)
    cv2.line(cover, (296, 308), (330, 308), 1, 2)
    cv2.rectangle(cover, (1, 1), (398, 398), 1, 3)
    assert overlap(silhouette(inked(cover)), filled("house")) > 0.93


def test_stick_legs_are_kept():
    cover = cv2.ellipse(np.zeros((400, 400)), (200, 140), (120, 40), 0, 0, 360, 1, 3)
    for top, foot in ((130, 110), (270, 290)):
        cv2.line(cover, (top, 172), (foot, 300), 1, 3)
    shape = silhouette(inked(cover))
    feet = shape[-30].astype(int)
    assert (np.diff(feet) == 1).sum() == 2
    assert shape.shape[0] > 0.75 * shape.shape[1]


def photographed(cover, setting):
    random = np.random.default_rng(0)
    rows, columns = np.indices((600, 800))
    paper = np.full((600, 800, 3), (225.0, 218, 200))
    if setting == "ruled":
        paper[::30] = (160, 180, 200)
    paper[100:500, 200:600] *= 1 - cover[..., None] * (0.8, 0.8, 0.6)
    if setting.endswith("table"):
        sheet = np.array([[150, 60], [670, 85], [700, 545], [115, 525]])
        off_sheet = cv2.fillPoly(np.zeros((600, 800), np.uint8), [sheet], 1) == 0
        grain = 1 + 0.4 * cv2.blur(random.normal(size=(600, 800)), (40, 3))[off_sheet, None]
        paper[off_sheet] = grain * ((170, 160, 150) if "pale" in setting else (110, 75, 45))
    light = 1 - 0.4 * columns / 800
    if setting == "shadow":
        light *= 1 - 0.45 * (columns + 0.6 * rows > 620)
    photo = cv2.GaussianBlur(paper * light[..., None], (0, 0), 0.8)
    return (photo + random.normal(0, 4, photo.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("setting", ["plain", "shadow", "ruled", "dark table", "pale table"])
def test_a_phone_photo(setting):
    shape = silhouette(photographed(outlined("animal"), setting))
    assert overlap(shape, filled("animal")) > ALIKE


def test_a_phone_photo_of_a_painted_shape():
    assert overlap(silhouette(photographed(filled("boot"), "plain")), filled("boot")) > ALIKE


def _lines(*ends):
    return inked(
        cv2.polylines(np.zeros((300, 300)), [np.array(each) for each in ends], False, 1, 3)
    )


@pytest.mark.parametrize(
    ("drawing", "message"),
    [
        (np.full((300, 300, 3), 255, np.uint8), "blank"),
        (np.zeros((1, 1, 3), np.uint8), "blank"),
        (photographed(np.zeros((400, 400)), "plain"), "blank"),
        (_lines([(20, 30), (280, 250)]), "enclose no area"),
        (_lines([(20, 20), (280, 280)], [(20, 280), (280, 20)]), "enclose no area"),
        (np.random.default_rng(0).integers(256, size=(300, 300, 3), dtype=np.uint8), "blank"),
    ],
    ids=["white", "one pixel", "empty page", "line", "cross", "noise"],
)
def test_hopeless_drawings_are_refused(drawing, message):
    with pytest.raises(SketchError, match=message):
        silhouette(drawing)


@settings(max_examples=60)
@given(st.sampled_from([1, 2, 9, 60, 200]), st.sampled_from([1, 3, 60, 200]), st.integers(0, 999))
def test_any_scribble_gives_one_solid_region_or_a_refusal(height, width, seed):
    random = np.random.default_rng(seed)
    drawing = np.full((height, width, 3), random.integers(256, size=3), np.uint8)
    for _ in range(random.integers(5)):
        path = random.integers((width, height), size=(random.integers(1, 6), 2))
        colour = random.integers(256, size=3).tolist()
        cv2.polylines(drawing, [path], True, colour, int(random.integers(1, 25)))
    with suppress(SketchError):
        shape = silhouette(drawing).astype(np.uint8)
        assert len(cv2.findContours(shape, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]) == 1
