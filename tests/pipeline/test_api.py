import base64
import io
import subprocess
import sys
from pkgutil import iter_modules
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import salientshape
from salientshape import PhotoError, Results, SalientShapeError, UsageError, cut, submit
from tests.support.commands import run_serially
from tests.support.discs import iou
from tests.support.scenes import RED, coverage, pixels, save, scene


def test_help_loads_no_library_of_the_work():
    code = "import sys, salientshape.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "fsspec", "pydantic", "dask", "PIL"} & {*loaded}


def test_no_public_name_is_hidden_by_a_module():
    assert all(callable(getattr(salientshape, name)) for name in salientshape.__all__)
    assert not {each.name for each in iter_modules(salientshape.__path__)} & {*dir(salientshape)}
    assert not hasattr(salientshape, "cutt")


def test_an_array_an_image_and_a_file_are_cut_alike_at_their_own_size(tmp_path):
    covered = coverage(600, 900, [(0.55, 0.4, 0.25)])
    file = save(tmp_path / "sideways.png", covered, sideways=True)
    array = scene(covered)
    found = cut(array)
    assert (array == scene(covered)).all()
    assert found.saliency.shape == covered.shape and iou(found.mask, covered > 0.5) > 0.95
    assert tuple(found.cutout[360, 330]) == (*RED, 255) and found.cutout[0, 0, 3] == 0
    [box] = found.objects
    assert box[:4] == pytest.approx((180, 210, 300, 300), abs=5)
    assert box.area == pytest.approx(covered.mean(), rel=0.05)
    with Image.open(file) as image:
        others = [cut(each) for each in (image, file, array[:, :, ::-1][:, :, ::-1])]
    assert all(iou(other.mask, found.mask) > 0.99 for other in others)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500, 3), (40, 30, 4)])
def test_flat_and_tiny_arrays(shape):
    found = cut(np.zeros(shape, np.uint8))
    assert found.mask.shape == found.saliency.shape == found.cutout.shape[:2] == shape[:2]


@pytest.mark.parametrize(
    "wrong",
    [
        np.zeros((9, 9, 3)),
        np.zeros((3, 9, 9), np.uint8),
        np.zeros((0, 9, 3), np.uint8),
        Image.new("RGB", (0, 0)),
        b"bytes",
        "missing.jpg",
    ],
    ids=range(6),
)
def test_what_is_no_photo_is_refused(wrong):
    with pytest.raises(UsageError):
        cut(wrong)


def test_an_unreadable_file_has_a_status():
    with pytest.raises(PhotoError) as raised:
        cut(__file__)
    assert raised.value.status == "not_image"


def test_a_job_runs_on_the_users_client_and_leaves_it_open(own_client, photos, sketch, out):
    results = submit(photos, out, own_client, keyword="trout", sketch=sketch, limit=9, rounds=1)
    assert own_client.submit(abs, -1).result() == 1
    record = results.stored("trout").record
    assert (record.photos, record.settings.rounds, record.sketches) == (9, 1, ["sketch.png"])


def test_a_failed_keyword_raises(own_client, tmp_path, out):
    (tmp_path / "junk").mkdir()
    (tmp_path / "junk/a.jpg").write_text("no photo")
    with pytest.raises(SalientShapeError, match="'junk' failed"):
        submit(tmp_path / "junk", out, own_client)
    assert own_client.status == "running"


def test_wrong_settings_are_refused_before_any_work(own_client, photos, out):
    for wrong in ({"round": 1}, {"rounds": -1}, {"workers": 2}):
        with pytest.raises(UsageError, match=r"round|workers"):
            submit(photos, out, own_client, **wrong)
    assert not out.exists()


def test_a_sketch_may_be_a_file_an_image_or_an_array(results, sketch):
    wanted = results.query(sketch, top=5)
    drawing = pixels(sketch)
    for same in (drawing, Image.fromarray(drawing), [str(sketch)], (drawing, sketch)):
        assert results.query(same, top=5) == wanted
    with pytest.raises(UsageError, match="sketch"):
        results.query(np.zeros((50, 50), bool))


def test_a_mistake_in_sql_is_a_wrong_call(results):
    for query in ("FROM object", "SELECT rnak FROM objects", "SELEKT 1"):
        with pytest.raises(UsageError):
            results.sql(query)


def test_a_cut_keeps_no_tie_to_the_callers_pixels():
    array = np.dstack([scene(coverage(200, 150)), np.full((150, 200), 255, np.uint8)])
    found = cut(array)
    array[:] = 0
    assert tuple(found.cutout[found.mask][500]) != (0, 0, 0, 0)


def tiles(gallery):
    return ElementTree.fromstring(gallery._repr_html_()).findall("figure")


def test_a_gallery_shows_the_best_cutouts_or_the_matches(results, sketch):
    best = results.objects("fish", ["image"])["image"].to_pylist()[:3]
    shown = tiles(results.show("fish", top=3))
    assert [tile.findtext("figcaption") for tile in shown] == [f"fish: {each}" for each in best]
    picture = base64.b64decode(shown[0].find("img").get("src").partition(",")[2])
    assert Image.open(io.BytesIO(picture)).mode == "RGBA"
    assert len(tiles(results.show(top=2, view="outline"))) == 4
    matches = results.query(sketch, top=4)
    captions = [tile.findtext("figcaption") for tile in tiles(results.show(matches))]
    assert captions == [f"{match.keyword}: {match.image}" for match in matches]
    with pytest.raises(UsageError, match="Did you mean 'cutout'"):
        results.show(view="cutouts")


def test_names_stay_text_in_a_gallery(tmp_path, out):
    name = '<b>"x"&{0}'
    run_serially(save(tmp_path / name / f"{name}.jpg", coverage(90, 60)).parent, out, rounds=0)
    [tile] = tiles(Results(out).show())
    assert tile.findtext("figcaption") == tile.find("img").get("alt") == f"{name}: {name}.jpg"
