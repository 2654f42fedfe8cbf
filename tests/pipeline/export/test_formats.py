import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from salientshape.export.base import Sample
from salientshape.export.cutouts import cutout_file, encode_rgba
from salientshape.export.formats import FORMATS, export_format
from salientshape.export.images import jpeg_and_objects
from salientshape.images.encoding import encode_grey, encode_mask, encode_photo
from tests.support.discs import iou
from tests.support.scenes import GREEN, RED, coverage, files_in, pixels, scene

OTHER = "%2E.%2Fé"


def test_masks_are_binary_upright_and_named_after_their_photos(awkward, truth, out):
    done = awkward.export(out, "masks")
    names = {f"red disc/{stem}.png" for stem in (*truth, "z copy")}
    assert files_in(out) == names | {f"{OTHER}/other.png", f"{OTHER}/shared.png"}
    assert (done.photos, done.failures) == (8, {})
    for stem, covered in truth.items():
        mask = pixels(out / f"red disc/{stem}.png")
        assert set(np.unique(mask)) == {0, 255}
        assert iou(mask > 0, covered > 0.5) > 0.95, stem


def test_stored_instances_part_one_piece_into_polygons_at_the_originals_size():
    covered = coverage(800, 400, [(0.3, 0.5, 0.42), (0.7, 0.5, 0.42)]).clip(0, 1)
    mask = covered[::2, ::2] > 0.5
    numbers = np.uint8(mask * (1 + (np.arange(400) >= 200)))
    sample = Sample(encode_photo(scene(covered)), encode_mask(mask), 800, 400)
    assert len(jpeg_and_objects(sample)[1]) == 1
    (_, [left]), (_, [right]) = jpeg_and_objects(replace(sample, instances=encode_grey(numbers)))[1]
    spans = [(each[:, 0].min(), each[:, 0].max()) for each in (left, right)]
    np.testing.assert_allclose(spans, [(72, 400), (400, 728)], atol=3)


def test_saliency_maps_have_the_photos_size(awkward, truth, out):
    awkward.export(out, "saliency", keyword="red disc")
    for stem, covered in truth.items():
        saliency = pixels(out / f"red disc/{stem}.png")
        assert saliency[covered > 0.5].mean() > saliency[covered < 0.5].mean() + 100


def test_cutouts_keep_the_originals_pixels_and_have_no_fringe(awkward, truth, out):
    awkward.export(out, "cutouts", keyword="red disc")
    for stem, covered in truth.items():
        assert iou(pixels(out / f"red disc/{stem}.png")[..., 3] > 127, covered > 0.5) > 0.95
    cutout = pixels(out / "red disc/twin.png.png").astype(int)
    alpha = cutout[..., 3]
    assert ((alpha > 0) & (alpha < 255)).sum() > 100
    assert np.abs(cutout[..., :3] - RED).max() < 45  # The ground is 160 away.
    assert (cutout[90, 60] == (*RED, 255)).all()


def test_a_cutout_keeps_transparency_and_the_colour_profile():
    covered = coverage(120, 90)
    original = np.dstack([scene(covered, RED, RED), np.rint(covered * 200).astype(np.uint8)])
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    file = io.BytesIO()
    Image.fromarray(original).save(file, "PNG", icc_profile=profile)
    cutout = Image.open(io.BytesIO(cutout_file(file.getvalue(), encode_mask(covered > 0.5))))
    assert cutout.info["icc_profile"] == profile
    assert (np.array(cutout)[..., 3] <= original[..., 3]).all()
    assert (np.array(cutout)[covered > 0.5][:, :3] == RED).all()
    assert cutout.getpixel((48, 40))[3] == 200


@pytest.mark.parametrize(("aspect", "ratio"), [(None, 1), ("16:9", 16 / 9), (0.75, 0.75)])
def test_crops_have_the_aspect_and_hold_the_object(awkward, truth, out, aspect, ratio):
    awkward.export(out, "crops", keyword="red disc", aspect=aspect)
    for stem in ("large", "sideways"):
        crop = pixels(out / f"red disc/{stem}.jpg")
        assert crop.shape[1] / crop.shape[0] == pytest.approx(ratio, rel=0.02)
        assert (crop[..., 0] > 140).sum() == pytest.approx(truth[stem].sum(), rel=0.01)
        assert crop.size / 3 < 0.6 * truth[stem].size


def test_a_trimmed_cutout_is_the_box_of_the_whole_one(awkward, tmp_path):
    for trim in (False, True):
        awkward.export(tmp_path / str(trim), "cutouts", keyword="../é", trim=trim)
    whole, trimmed = (
        Image.open(tmp_path / each / OTHER / "other.png") for each in ("False", "True")
    )
    assert np.array_equal(trimmed, whole.crop(whole.getbbox())) and trimmed.width < 100


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("size", [(1, 1), (400, 1), (2, 400), (900, 1)])
def test_odd_photos_that_are_all_object(name, size):
    file = io.BytesIO()
    Image.new("RGB", size, GREEN).save(file, "PNG")
    mask = encode_mask(np.ones((size[1], min(size[0], 400)), bool))
    made = export_format(name).render(Sample(file.getvalue(), mask, *size))
    assert Image.open(io.BytesIO(made.files[0])).size == size


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (70, 50)])
def test_pillow_and_opencv_read_a_cutouts_png_back_exactly(shape):
    rgba = np.random.default_rng(0).integers(0, 256, (shape[0], shape[1] + 3, 4), np.uint8)[:, 3:]
    png = encode_rgba(rgba)
    assert np.array_equal(pixels(io.BytesIO(png)), rgba)
    bgra = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(bgra[..., [2, 1, 0, 3]], rgba)
