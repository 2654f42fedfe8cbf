import shutil
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from salientshape import Results, SalientShapeError, UsageError
from salientshape.export.cutters import make_cutter
from salientshape.export.segment import segment_files
from salientshape.export.selection import select
from salientshape.files.marks import MANIFEST
from salientshape.sources.archive import Archive
from salientshape.sources.folder import Folder
from tests.pipeline.export.support import images, rewrite
from tests.support.commands import run_serially
from tests.support.scenes import files_in, pixels


def best(results, keyword, count):
    return {
        f"{keyword}/{each.replace('.jpg', '.png')}" for each in images(results, keyword)[:count]
    }


def test_top_masks_are_the_stored_ones_however_they_are_chunked(results, out, monkeypatch):
    monkeypatch.setattr("salientshape.store.columns.BLOCK", 7)
    results.export(out, "masks", top=20, workers=2)
    assert files_in(out) == best(results, "fish", 20) | best(results, "starfish", 20)
    for row in results.objects("starfish")[:20].to_pylist():
        exported = pixels(out / "starfish" / row["image"].replace(".jpg", ".png"))
        assert (exported == pixels(pa.BufferReader(row["mask"]))).all()


def test_own_outputs_among_the_photos_are_never_ranked(fresh, photos, tmp_path):
    before = fresh.objects()
    fresh.export(photos / "set", "coco")
    (photos / "odd").mkdir()
    (photos / "odd" / MANIFEST).write_bytes(b"\xff[1]")
    list(segment_files([str(photos / "0000.jpg")], str(photos / "masks"), make_cutter()))
    assert run_serially(photos, tmp_path / "results", rounds=0)["fish"].failures == {"not_image": 1}
    assert Results(tmp_path / "results").objects()[:12].equals(before)


def test_an_export_that_is_named_is_a_source(fresh, photos, tmp_path, out):
    fresh.export(tmp_path / "crops", "crops", top=2)
    shutil.copy(photos / "0000.jpg", tmp_path / "crops")
    assert run_serially(tmp_path / "crops", out, rounds=0)["crops"].readable == 3


def test_saliency_maps_need_no_originals(fresh, photos, out):
    shutil.rmtree(photos)
    assert fresh.export(out, "saliency").photos == len(files_in(out)) == 12


def test_originals_are_read_from_an_archive(photos, tmp_path, out):
    with zipfile.ZipFile(tmp_path / "pack.zip", "w") as archive:
        archive.write(photos / "0000.jpg", "in/0000.jpg")
    run_serially(tmp_path / "pack.zip", tmp_path / "results", rounds=0)
    Results(tmp_path / "results").export(out, "crops")
    assert files_in(out) == {"pack/in/0000.jpg"}


def test_only_a_photos_own_shard_is_listed_and_a_folder_never(fresh, photos, tmp_path, monkeypatch):
    for shard in ("a", "b"):
        with zipfile.ZipFile(tmp_path / f"{shard}.zip", "w") as archive:
            for name in ("0000.jpg", "0001.jpg") if shard == "a" else ("0002.jpg", "0003.jpg"):
                archive.write(photos / name, name)
    run_serially(tmp_path / "*.zip", tmp_path / "shards", ["fish"], rounds=0)
    listed, items_of = [], Archive._items_of
    monkeypatch.setattr(Archive, "_items_of", lambda a, f: listed.append(f.name) or items_of(a, f))
    monkeypatch.delattr(Folder, "items")
    done = Results(tmp_path / "shards").export(tmp_path / "b", "masks", where="image LIKE 'b.%'")
    assert (done.photos, listed) == (2, ["b.zip"])
    assert fresh.export(tmp_path / "all", "masks").photos == 12


def test_a_run_that_publishes_during_an_export_stops_it(fresh, photos, out, monkeypatch):
    def rerun_first(*arguments):
        (photos / "0000.jpg").unlink()
        run_serially(photos, fresh.store.root.url, rounds=0)
        return select(*arguments)

    monkeypatch.setattr("salientshape.export.exporter.select", rerun_first)
    with pytest.raises(SalientShapeError, match="replaced or damaged during the export"):
        fresh.export(out, "masks")
    assert not out.exists()


def test_has_object_means_kept_and_comes_before_top(fresh, out, tmp_path):
    fresh = rewrite(fresh, kept=[False, True] * 6)
    fresh.export(out, "masks", has_object=True, top=2)
    ranks = [best(fresh, "fish", count) for count in range(5)]
    assert files_in(out) == (ranks[2] - ranks[1]) | (ranks[4] - ranks[3])
    assert fresh.export(tmp_path / "every", "masks").doubtful == 6


def test_a_rejected_photo_is_in_no_format_unless_all_are(fresh, out):
    fresh = rewrite(fresh, kept=[False] + [True] * 11, verdict=["reject"] + [None] * 11)
    assert fresh.export(out, "masks").skipped == {"rejected": 1}
    assert fresh.export(out, "masks", all=True).photos == 12


def test_where_is_a_condition_on_objects(results, out):
    results.export(out, "masks", where="keyword = 'fish' AND rank > 2 -- not the best", top=3)
    assert files_in(out) == best(results, "fish", 5) - best(results, "fish", 2)


def test_a_sketch_exports_the_best_kept_matches_of_its_query(results, sketch, out, tmp_path):
    rows = results.objects(None, ["image", "kept"]).to_pylist()
    kept = {(row["keyword"], row["image"]) for row in rows if row["kept"]}
    matches = [each for each in results.query(sketch, top=5) if (each.keyword, each.image) in kept]
    names = [f"{each.keyword}/{each.image}" for each in matches]
    results.export(out, "crops", sketch=sketch, top=len(names))
    assert files_in(out) == {*names}
    where = f"image != '{matches[0].image}'"
    assert results.export(tmp_path / "next", "crops", sketch=[sketch], where=where).photos == 20
    assert {*names} - files_in(tmp_path / "next") == {names[0]}


def test_a_trimmed_match_is_the_matching_object_alone(fresh, tmp_path):
    image = images(fresh)[0]
    [cut] = fresh.stored("fish").cuts(0, [image], ["mask"])
    mask = np.zeros_like(pixels(pa.BufferReader(cut["mask"])))
    mask[10:80, 10:80] = mask[100:120, 10:150] = mask[-3:, -3:] = 255
    fresh.correct(masks={image: mask})
    bar = np.pad(np.zeros((40, 280), np.uint8), 60, constant_values=255)
    for sketch, size in ((None, (110, 140)), (bar, (20, 140))):
        out = tmp_path / str(size)
        fresh.export(out, "cutouts", where=f"image = '{image}'", sketch=sketch, trim=True)
        assert pixels(next(out.glob("fish/*"))).shape[:2] == pytest.approx(size, abs=5)


def test_photos_with_no_object_get_a_mask_and_no_crop(fresh, tmp_path):
    fresh = rewrite(fresh, area=[0.1] * 3 + [0] * 9)
    assert fresh.export(tmp_path / "masks", "masks").photos == 12
    done = fresh.export(tmp_path / "crops", "crops")
    assert (done.photos, done.skipped) == (3, {"no_mask": 9})


def test_from_s3_to_s3(photos, bucket, s3_server):
    files = s3_server.filesystem()
    files.put(str(photos), f"{bucket}/fish", recursive=True)
    run_serially(f"{bucket}/fish", f"{bucket}/results", rounds=0)
    Results(f"{bucket}/results").export(f"{bucket}/set", "yolo", top=5, all=True)
    assert len(files.find(f"{bucket}/set/labels")) == 5


@pytest.mark.parametrize(
    ("format", "options", "complaint"),
    [
        ("cutout", {}, "Did you mean 'cutouts'"),
        ("masks", {"aspect": "1:1"}, "is for crops"),
        ("masks", {"trim": True}, "is for cutouts"),
        ("masks", {"split": "90/10"}, "is for coco and yolo"),
        ("coco", {"all": True, "has_object": True}, "Give one"),
        ("coco", {"sketch": []}, "empty"),
        *(("coco", {"split": each}, "90/10") for each in ("80/10", "0/100", "x", "110/-10", 0.9)),
        *(("coco", {"where": each}, "not a condition") for each in ("rnk < 3", "", "image > 1")),
        ("coco", {"where": "true); SELECT (1"}, "not a condition"),
        ("masks", {"top": 0}, "at least 1"),
        ("masks", {"workers": 0}, "at least 1"),
        ("masks", {"workers": 1, "scheduler": "tcp://127.0.0.1:1"}, "only one of"),
        ("masks", {"keyword": "fsh"}, "Did you mean 'fish'"),
        *(("crops", {"aspect": each}, "16:9") for each in ("1:0", "-1:-1", "wide", "nan", "inf")),
    ],
)
def test_wrong_calls_write_nothing(results, out, format, options, complaint):
    with pytest.raises(UsageError, match=complaint):
        results.export(out, format, **options)
    assert not out.exists()
