import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

import salientshape
from salientshape.export.cutters import make_cutter
from salientshape.export.segment import mask_file
from salientshape.images.encoding import decode_mask
from salientshape.images.masks import full_size
from salientshape.images.photos import from_image
from salientshape.results import Results
from tests.support.commands import run_serially


def white_cut_out(scale):
    """A white disc with a soft edge and a hair, and a small square, over hidden red."""
    alpha = np.zeros((240 * scale, 320 * scale), np.uint8)
    cv2.circle(alpha, (120 * scale, 120 * scale), 60 * scale, 255, -1, cv2.LINE_AA)
    alpha[120 * scale, 20 * scale : 70 * scale] = 255
    alpha[40 * scale : 90 * scale, 230 * scale : 280 * scale] = 255
    pixels = np.full((*alpha.shape, 4), 250, np.uint8)
    pixels[alpha == 0], pixels[..., 3] = (255, 0, 0, 0), alpha
    return pixels


@pytest.mark.parametrize("scale", [1, 4])
def test_a_cut_out_keeps_its_alpha_everywhere(tmp_path, scale):
    pixels = white_cut_out(scale)
    opaque, file = pixels[..., 3] > 127, tmp_path / "discs/a.png"
    file.parent.mkdir()
    Image.fromarray(pixels).save(file)
    for photo in (file, pixels):
        assert np.array_equal(salientshape.cut(photo).mask, opaque)
    assert np.array_equal(decode_mask(mask_file(make_cutter(), file.read_bytes())), opaque)

    run_serially(file.parent, tmp_path / "out", rounds=1)
    results = Results(tmp_path / "out")
    [row] = results.objects().to_pylist()
    assert row["area"] == pytest.approx(opaque.mean(), rel=0.02) and len(row["objects"]) == 2
    results.export(tmp_path / "cutouts", "cutouts", workers=1)
    exported = np.asarray(Image.open(tmp_path / "cutouts/discs/a.png"))
    assert np.array_equal(exported[..., 3], pixels[..., 3])
    assert (exported[..., :3] == 250).all()


def test_a_part_of_a_cut_out_is_enlarged_along_its_alpha():
    pixels = white_cut_out(4)
    mask, expected = from_image(Image.fromarray(pixels)).mask, pixels[..., 3] > 127
    mask[:, 260:], expected[:, 832:] = False, False
    assert np.array_equal(full_size(mask, pixels), expected)


@pytest.mark.parametrize(
    ("opaque", "radius", "hole", "is_cut_out"),
    [
        ((0, 0, 199, 149), 20, None, False),
        ((0, 30, 199, 119), 0, None, False),
        ((0, 0, 199, 149), 0, (60, 40, 140, 110), False),
        ((50, 30, 150, 120), 0, None, True),
        ((0, 0, 199, 149), 70, None, True),
    ],
)
def test_corners_padding_and_holes_make_no_cut_out(opaque, radius, hole, is_cut_out):
    image = Image.new("RGBA", (200, 150))
    ImageDraw.Draw(image).rounded_rectangle(opaque, radius, "olive")
    if hole:
        ImageDraw.Draw(image).rectangle(hole, (0, 0, 0, 0))
    assert (from_image(image).mask is not None) == is_cut_out
