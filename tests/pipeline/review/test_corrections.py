"""Corrections show at once, follow the content, survive everything, and can be taken back."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from skimage import data

from salientshape import Results, UsageError
from salientshape.images.encoding import decode_mask
from salientshape.run import graph
from tests.pipeline.sources.support import serving
from tests.support.commands import cli, run_serially, stamps


@pytest.fixture
def stored(photos, out):
    run_serially(photos, out, rounds=1)
    return Results(out)


@pytest.fixture
def shared(results, out):
    """Two keywords whose photos have the same names."""
    return Results(shutil.copytree(results.store.root.url, out))


def rows(results, keyword="fish"):
    return {row["image"]: row for row in results.objects(keyword).to_pylist()}


def verdicts(results):
    found = results.sql("SELECT keyword, image, verdict FROM objects WHERE verdict IS NOT NULL")
    return {
        f"{keyword}/{image}": verdict
        for keyword, image, verdict in zip(*found.to_pydict().values(), strict=True)
    }


def block(row):
    mask = np.zeros((row["height"], row["width"]), bool)
    mask[20:60, 30:90] = True
    return mask


def test_they_show_at_once_survive_a_rerun_under_other_names_and_can_be_undone(stored, photos, out):
    before = rows(stored)
    good, other = [image for image, row in before.items() if row["kept"]][:2]
    bad = next(image for image, row in before.items() if not row["kept"])
    masks = {other: block(before[other])}
    assert stored.correct(keep=bad, reject=good, masks=masks) == {"keep": 1, "reject": 1, "mask": 1}

    def check(results, name=str):
        now = rows(results)
        assert [now[name(each)]["kept"] for each in (bad, good, other)] == [True, False, True]
        assert [now[name(other)][f"box_{side}"] for side in ("x", "y", "width")] == [30, 20, 60]
        keyword = results.stored("fish")
        [cut] = keyword.cuts(keyword.last_round, [name(other)], ["mask"])
        assert (decode_mask(cut["mask"]) == masks[other]).all()
        assert results.sql("SELECT * EXCLUDE keyword FROM objects").equals(keyword.objects())

    check(stored)
    first_cuts = stamps(out, "rounds/*/round=0/*")
    run_serially(photos, out, rounds=1)
    assert stamps(out, "rounds/*/round=0/*") == first_cuts
    assert pq.read_table(out / "objects")["verdict"].null_count == 9
    for file in list(photos.iterdir()):
        file.rename(photos / f"new {file.name}")
    Results(out).remove("fish")
    run_serially(photos, out, rounds=1, saliency="ft")
    later = Results(out)
    check(later, "new {}".format)

    later.correct(undo=[f"new {other}", f"new {good}"])
    assert verdicts(later) == {f"fish/new {bad}": "keep"}
    automatic = later.sql(
        "SELECT mask, area FROM rounds WHERE round = 1 AND image = ?", [f"new {other}"]
    )
    assert automatic.to_pylist()[0].items() <= rows(later)[f"new {other}"].items()
    assert later.sql("FROM corrections").num_rows == 5


def test_undo_steps_back_and_clear_takes_back_all(stored):
    seen = []
    for action in ("keep", "reject", "clear", "undo", "undo", "undo", "undo"):
        stored.correct(**{action: "0001.jpg"})
        seen.append(rows(stored)["0001.jpg"]["verdict"])
    assert seen == ["keep", "reject", None, "reject", "keep", None, None]


def test_two_people_correcting_during_a_run_lose_nothing(photos, bucket, monkeypatch):
    run_serially(photos, bucket, rounds=0)
    names, publish = sorted(file.name for file in photos.iterdir()), graph.publish

    def person(action, images):
        own = Results(bucket)
        for image in images:
            own.correct(**{action: image})

    def interrupted(*arguments):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(person, ("keep", "reject"), (names[:6], names[6:])))
        return publish(*arguments)

    monkeypatch.setattr(graph, "publish", interrupted)
    run_serially(photos, bucket, rounds=1)
    now = rows(Results(bucket))
    assert [now[name]["kept"] for name in names] == [True] * 6 + [False] * 6


@pytest.mark.parametrize(
    "name",
    [
        "fish/0003.jpg",
        "images/fish/0003.jpg",
        "C:\\data\\fish\\0003.png",
        "{}/fish/images/0003.jpg",
    ],
)
def test_a_photo_may_be_named_by_its_path_or_its_exported_file(shared, collection, name):
    shared.correct(reject=name.format(collection.parent))
    assert verdicts(shared) == {"fish/0003.jpg": "reject"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"reject": "0003.jpg"}, "could be 'fish/0003.jpg' or 'starfish/0003.jpg'"),
        ({"reject": "fish/003.jpg"}, "no readable photo"),
        ({"reject": "fish/0001.jpg"}, "both kept and rejected"),
        ({"masks": {"fish/0002.jpg": np.ones((10, 90))}}, "other proportions"),
        ({"masks": {"fish/0002.jpg": "nowhere.png"}}, "no mask"),
    ],
)
def test_one_mistake_stores_nothing(shared, given, message):
    with pytest.raises(UsageError, match=message):
        shared.correct(keep="fish/0001.jpg", **given)
    assert verdicts(shared) == {}


@pytest.mark.parametrize(
    "text",
    [
        "keyword,image,verdict\nfish,0001.jpg,keep\nstarfish,0002.jpg,reject\nfish,0003.jpg,\n",
        "\ufeffMy review;;\r\n\r\nKeyword;File name;Keep\r\n"
        'fish; 0001.jpg ;TRUE\r\n;;\r\n"starfish";0002;no\r\n',
        "url\timage\tverdict\nx\tfish/0001.jpg\tKeep\nurl\timage\tverdict\ny\tstarfish/0002.jpg\t0",
    ],
)
def test_a_table_as_people_save_it(shared, tmp_path, text):
    (tmp_path / "review.csv").write_bytes(text.encode())
    shared.correct(file=tmp_path / "review.csv")
    assert verdicts(shared) == {"fish/0001.jpg": "keep", "starfish/0002.jpg": "reject"}


def test_a_wrong_row_is_named(shared, tmp_path):
    (tmp_path / "review.csv").write_text("image,verdict\nfish/0001.jpg,keep\nfish/0002.jpg,maybe\n")
    with pytest.raises(UsageError, match=r"review\.csv, line 3: the verdict 'maybe'"):
        shared.correct(file=tmp_path / "review.csv")


def test_masks_and_coco_from_another_tool(shared, collection, tmp_path):
    masks = collection.parent / "fish/masks"
    with pytest.raises(UsageError, match="folder per keyword"):
        shared.correct(file=masks)
    assert shared.correct("fish", file=masks) == {"mask": len(list(masks.iterdir()))}
    file = min(masks.iterdir())
    truth = np.asarray(Image.open(file)) > 0
    assert (decode_mask(rows(shared)[f"{file.stem}.jpg"]["mask"]) == truth).all()

    starfish = rows(shared, "starfish")
    images = [
        {"id": at, "file_name": f"images/starfish/{name}"}
        | {side: starfish[name][side] for side in ("width", "height")}
        for at, name in enumerate(["0001.jpg", "0002.jpg"])
    ]
    square = {"image_id": 0, "category_id": 7, "segmentation": [[10, 10, 50, 10, 50, 40, 10, 40]]}
    categories = [{"id": 6, "name": "fish"}, {"id": 7, "name": "starfish"}]
    coco = {"images": images, "annotations": [square], "categories": categories}
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    assert shared.correct(file=tmp_path / "coco.json") == {"mask": 1, "reject": 1}
    now = rows(shared, "starfish")
    assert now["0001.jpg"]["objects"][0].items() >= {"x": 10, "y": 10, "width": 40}.items()
    assert not now["0002.jpg"]["kept"]


def test_the_command(stored, out, tmp_path):
    Image.fromarray(block(rows(stored)["0002.jpg"])).save(tmp_path / "a=b.png")
    said = cli("correct", out, "--reject", "0001.jpg", "--mask", f"0002.jpg={tmp_path}/a=b.png")
    assert said.stdout.startswith("Stored 2 corrections: 1 mask, 1 reject.")
    assert verdicts(stored) == {"fish/0001.jpg": "reject", "fish/0002.jpg": "keep"}


def test_queries_follow_at_once_and_the_next_run_learns(stored, photos, sketch, out):
    first, *_, last = (each.image for each in stored.query(sketch))
    drawn = np.zeros(block(rows(stored)[last]).shape, bool)
    drawn[20:120, 30:40] = drawn[20:30, 30:130] = True
    stored.correct(reject=first, masks={last: drawn})
    assert first not in [each.image for each in stored.query(sketch)]
    assert stored.query(drawn.astype(np.uint8) * 255)[0].image == last
    run_serially(photos, out, rounds=1)
    exemplars = Results(out).stored("fish").exemplars()
    assert exemplars[0] == last
    assert first not in exemplars
    assert rows(Results(out))[last]["solidity"] < 0.5


def coco_file(path, row, name, *polygons):
    image = {"id": 0, "file_name": name, "width": row["width"], "height": row["height"]}
    annotations = [{"image_id": 0, "category_id": 1, "segmentation": [each]} for each in polygons]
    categories = [{"id": 1, "name": "thing"}]
    path.write_text(
        json.dumps({"images": [image], "annotations": annotations, "categories": categories})
    )
    return path


def test_touching_objects_stay_apart_through_an_import_and_a_later_edit(shared, tmp_path):
    squares = [10, 10, 50, 10, 50, 40, 10, 40], [50, 10, 70, 10, 70, 40, 50, 40]
    file = coco_file(tmp_path / "a.json", rows(shared)["0001.jpg"], "0001.jpg", *squares)
    with pytest.raises(UsageError, match=r"could be 'fish/0001.* or 'starfish/0001"):
        shared.correct(file=file)

    def boxes():
        return [(each["x"], each["width"]) for each in rows(shared)["0001.jpg"]["objects"]]

    shared.correct("fish", file=file)
    assert boxes() == [(10, 40), (50, 20)]
    mask = decode_mask(rows(shared)["0001.jpg"]["mask"])
    mask[10:40, 70:80] = mask[60:80, 100:120] = True
    shared.correct("fish", masks={"0001.jpg": mask})
    assert boxes() == [(10, 40), (50, 30), (100, 20)]


def test_downloaded_photos_are_found_by_their_exported_names(photos, out, tmp_path):
    with serving() as server:
        server.pages = {
            f"/p/{file.name}": file.read_bytes() for file in sorted(photos.iterdir())[:3]
        }
        (tmp_path / "fish.txt").write_text(
            "".join(f"{server.url}{at}?id=1\n" for at in server.pages)
        )
        run_serially(tmp_path / "fish.txt", out, allow_private_urls=True, rounds=0)
    results = Results(out)
    results.export(tmp_path / "data", "coco", workers=1)
    assert results.correct(file=tmp_path / "data/annotations.json") == {"mask": 3}
    results.correct(reject=str(next(tmp_path.glob("data/images/fish/*/p/0001.jpg"))))
    assert [each for _, each in sorted(verdicts(results).items())] == ["keep", "reject", "keep"]


def test_open_results_follow_a_run_and_outlast_a_damaged_correction(stored, photos, out, tmp_path):
    stored.correct(reject="0001.jpg")
    [damaged] = out.glob("corrections/*/*")
    stored.correct(reject="0002.jpg")
    damaged.write_bytes(b"PAR1")
    run_serially(photos, out, rounds=0)
    assert stored.export(tmp_path / "masks", "masks", workers=1).photos == 11


def test_corrections_hold_when_larger_copies_arrive(stored, photos, out):
    before = rows(stored)
    bad, fixed = [name for name, row in before.items() if row["kept"]][:2]
    stored.correct(reject=bad, masks={fixed: block(before[fixed])})
    for image in (bad, fixed):
        with Image.open(photos / image) as photo:
            large = photo.resize((2 * photo.width, 2 * photo.height))
        large.save(photos / f"large {image}", quality=95)
    run_serially(photos, out, rounds=1)
    now = rows(Results(out))
    assert now[bad]["near_duplicate_of"] == f"large {bad}" and not now[f"large {bad}"]["kept"]
    assert now[f"large {fixed}"]["near_duplicate_of"] == fixed
    assert now[fixed]["kept"] and not now[f"large {fixed}"]["kept"]


def test_a_photo_is_refused_as_a_mask(stored, tmp_path):
    row = rows(stored)["0000.jpg"]
    Image.fromarray(data.astronaut()).resize((row["width"], row["height"])).save(tmp_path / "a.jpg")
    with pytest.raises(UsageError, match="looks like a photo"):
        stored.correct(masks={"0000.jpg": tmp_path / "a.jpg"})
