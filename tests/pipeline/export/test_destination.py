"""An export never damages a good one."""

import hashlib
import json
import shutil
import signal
import threading
import time
from functools import partial

import pyarrow as pa
import pytest
import yaml

from salientshape import ExportError, Results, SalientShapeError, StorageError, UsageError
from salientshape.export import ledger
from salientshape.export.destination import STAGING, Destination
from salientshape.files.marks import MANIFEST
from salientshape.files.scanning import scan
from salientshape.files.storage import Location
from tests.pipeline.export.support import contents, images, rewrite
from tests.support.commands import cli, run_serially
from tests.support.loaders import READERS, photos_in, read_yolo
from tests.support.scenes import files_in


def interrupt(done, total):
    if done == total:
        raise KeyboardInterrupt


def edit_a_label(out):
    label = min((out / "labels/fish").iterdir())
    label.write_text("1" + label.read_text()[1:])


@pytest.fixture
def copied(results, tmp_path):
    """The results of fish and starfish, which a test may change."""
    shutil.copytree(results.store.root.path, tmp_path / "copied")
    return Results(tmp_path / "copied")


@pytest.mark.parametrize("format", READERS)
@pytest.mark.parametrize("narrower", [{"keyword": "starfish"}, {"top": 2}, {"where": "rank > 3"}])
def test_a_narrower_data_set_must_be_asked_for(results, out, tmp_path, format, narrower):
    ids = results.export(out, format, top=6).classes
    before, options = contents(out), {"top": 6} | narrower
    with pytest.raises(UsageError, match=r"would lose \d of the 6 photos of 'fish'.*allow-shrink"):
        results.export(out, format, **options)
    assert contents(out) == before
    done = results.export(out, format, **options, allow_shrink=True)
    anew = results.export(tmp_path / "new", format, **options)
    assert done.classes == anew.classes and done.classes.items() <= ids.items()
    assert contents(out).keys() == contents(tmp_path / "new").keys()


def test_other_formats_replace_only_their_own_files_of_the_exported_keywords(results, out):
    results.export(out, "masks", top=5)
    (out / "fish/notes.txt").write_text("mine")
    assert results.export(out, "masks", keyword="fish", top=4).removed == 1
    assert len(files_in(out / "starfish")) == 5 and (out / "fish/notes.txt").exists()
    assert results.export(out, "masks", top=1, allow_shrink=True).removed == 7


def test_the_same_command_follows_the_results(fresh, out):
    rewrite(fresh, kept=[True] * 12, area=[0.1] * 12).export(out, "yolo")
    done = rewrite(fresh, kept=[True] * 3 + [False] * 9).export(out, "yolo")
    assert (done.photos, done.removed) == (3, 18)


def test_an_interrupted_export_changes_nothing(results, out):
    with pytest.raises(KeyboardInterrupt):
        results.export(out, "yolo", top=3, report=interrupt)
    assert not out.exists()
    results.export(out, "yolo", top=3)
    before = contents(out)
    with pytest.raises(KeyboardInterrupt):
        results.export(out, "yolo", top=6, report=interrupt)
    assert contents(out) == before
    edit_a_label(out)
    with pytest.raises(UsageError, match="changed after it was exported"):
        results.export(out, "yolo", top=6)


def test_ctrl_c_waits_for_the_files_to_be_in_place(results, out, monkeypatch):
    results.export(out, "yolo", top=2)
    move, sent = Destination._move, []

    def interrupted(self, path):
        if not sent:
            sent.append(signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
            time.sleep(0.1)
        move(self, path)

    monkeypatch.setattr(Destination, "_move", interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            results.export(out, "yolo", top=5)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(photos_in(read_yolo(out))) == len(files_in(out / "images")) == 10


@pytest.mark.parametrize("moves", [0, 3, 9, 11])
def test_a_crash_among_the_moves_leaves_a_whole_data_set_and_a_guard(
    results, out, monkeypatch, moves
):
    results.export(out, "yolo", top=3)
    move, left = Destination._move, [moves]

    def crashing(self, path):
        if not left[0]:
            raise MemoryError
        left[0] -= 1
        move(self, path)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Destination, "_move", crashing)
        results.export(out, "yolo", top=5, split="50/50")
        raise MemoryError  # Every move was made.
    assert photos_in(read_yolo(out))
    (out / STAGING).mkdir()
    (out / STAGING / "left behind").touch()
    shutil.copytree(out, edited := out.with_name("edited"))
    edit_a_label(edited)
    with pytest.raises(UsageError, match="changed after it was exported"):
        results.export(edited, "yolo", top=5)
    results.export(out, "yolo", top=4, allow_shrink=True)
    assert photos_in(read_yolo(out)).keys() == files_in(out / "images")
    assert [each.name for each in out.glob(".*")] == [MANIFEST]


def test_an_edit_during_an_export_is_not_overwritten(results, out):
    results.export(out, "yolo", top=2)
    with pytest.raises(UsageError, match="changed after it was exported"):
        results.export(out, "yolo", top=3, report=lambda done, _: done == 1 and edit_a_label(out))
    assert min((out / "labels/fish").iterdir()).read_text().startswith("1")


def test_a_file_removed_during_an_export_is_not_left_out(results, out):
    results.export(out, "yolo", top=2)
    label = min((out / "labels/fish").iterdir())
    with pytest.raises(SalientShapeError, match="was removed during the export"):
        results.export(out, "yolo", top=2, report=lambda done, _: done == 1 and label.unlink())
    assert results.export(out, "yolo", top=2).photos == 4 and label.exists()


def test_a_folder_on_s3_is_scanned_page_by_page(bucket, s3_server, monkeypatch):
    s3_server.filesystem().pipe({f"{bucket}/a/{name}": b"1" for name in ("x", "y", "z", "in/w")})
    folder = Location(f"{bucket}/a", "output")
    monkeypatch.setattr(folder.fs, "call_s3", partial(folder.fs.call_s3, MaxKeys=2))
    before = dict(scan(folder))
    (folder / "y").write(b"2")
    assert [name for name, stamp in scan(folder) if stamp == before[name]] == ["x", "z"]


@pytest.mark.parametrize("on_s3", [False, True])
def test_of_two_exports_at_once_one_is_refused(results, out, request, on_s3):
    to, refusals = f"{request.getfixturevalue('bucket')}/set" if on_s3 else out, []

    def second(done, total):
        if done == 1:
            with pytest.raises(SalientShapeError, match="Another export is writing") as refusal:
                results.export(to, "yolo", top=1)
            refusals.append(refusal)

    assert results.export(to, "yolo", top=3, report=second).photos == 6
    assert refusals


def test_on_s3_an_export_is_replaced_whole_or_not_at_all(results, bucket, s3_server, out):
    files, to = s3_server.filesystem(), f"{bucket}/set [1]"

    def stored():
        return {path.partition("[1]/")[2]: files.cat_file(path) for path in files.find(bucket)}

    results.export(to, "yolo", top=3)
    before = stored()
    with pytest.raises(KeyboardInterrupt):
        results.export(to, "yolo", top=5, report=interrupt)
    with pytest.raises(UsageError, match="would lose"):
        results.export(to, "yolo", top=2)
    assert stored() == before
    results.export(to, "yolo", top=2, allow_shrink=True)
    results.export(out, "yolo", top=2)
    assert stored().keys() == files_in(out) | {MANIFEST}
    assert all(stored()[path] == (out / path).read_bytes() for path in files_in(out) if "/" in path)


def test_a_mostly_failed_export_exits_1_and_leaves_the_earlier_one(fresh, photos, out, tmp_path):
    fresh = rewrite(fresh, kept=[True] * 12, area=[0.1] * 12)
    fresh.export(out, "coco")
    before = contents(out)
    for name in images(fresh)[1:]:
        (photos / name).unlink()
    done = cli("export", fresh.store.root.url, "--to", out, "--format", "coco", status=1)
    assert "11 of 12 photos could not" in done.stderr and ".jpg: unavailable" in done.stderr
    with pytest.raises(ExportError, match="Nothing was changed"):
        fresh.export(out, "coco", allow_shrink=True)
    assert contents(out) == before
    with pytest.raises(ExportError, match="The other 1 are in") as error:
        fresh.export(tmp_path / "new", "coco")
    assert len(error.value.failures) == 11 and len(files_in(tmp_path / "new/images")) == 1


def test_a_few_failed_photos_are_set_aside_and_many_stop_the_export(fresh, photos, out):
    fresh.export(out, "masks")
    mask = (out / "fish/0000.png").read_bytes()
    (photos / "0000.jpg").unlink()
    shutil.copy(photos / "0002.jpg", photos / "0001.jpg")
    done = fresh.export(out, "masks")
    assert sorted(each.status for each in done.failures.values()) == ["changed", "unavailable"]
    assert not (out / "fish/0000.png").exists()
    assert (out / "_earlier/fish/0000.png").read_bytes() == mask
    before = contents(out)
    for number in (3, 4, 5):
        (photos / f"000{number}.jpg").unlink()
    with pytest.raises(ExportError, match="would lose 3 of the 10"):
        fresh.export(out, "masks")
    assert contents(out) == before
    assert fresh.export(out, "masks", allow_shrink=True).photos == 7


def test_an_earlier_export_outlives_the_loss_of_all_originals(fresh, photos, out):
    fresh.export(out, "masks")
    before = contents(out)
    shutil.rmtree(photos)
    with pytest.raises(StorageError, match="no folder"):
        fresh.export(out, "masks")
    photos.mkdir()
    with pytest.raises(ExportError, match="No photo could be exported"):
        fresh.export(out, "masks")
    assert contents(out) == before


@pytest.mark.parametrize("table", ["objects", "rounds"])
def test_a_damaged_keyword_costs_no_class_and_stops_no_new_export(copied, out, tmp_path, table):
    copied.export(out, "yolo", top=2)
    before = contents(out)
    min((tmp_path / "copied" / table / "keyword=fish").rglob("*.parquet")).write_bytes(b"PAR1")
    damaged = Results(tmp_path / "copied")
    with pytest.raises(SalientShapeError, match="'fish' cannot be read"):
        damaged.export(out, "yolo", top=2, allow_shrink=True)
    assert contents(out) == before
    assert damaged.export(tmp_path / "new", "yolo", top=2).classes == {"starfish": 1}


def test_a_folder_keeps_its_class_ids_when_a_keyword_is_removed(copied, out):
    copied.export(out, "yolo", top=2)
    copied.remove("fish")
    with pytest.raises(UsageError, match="would lose 2 of the 2 photos of 'fish'"):
        copied.export(out, "yolo", top=2)
    assert copied.export(out, "yolo", top=2, allow_shrink=True).classes == {"starfish": 1}
    assert {name for each in photos_in(read_yolo(out)).values() for name, _ in each} == {"starfish"}


def test_a_data_set_of_the_first_release_is_replaced_and_keeps_its_class_ids(results, out):
    """It had every photo, no splits, and nothing but checksums in its list of files."""
    results.export(out, "yolo", all=True)
    for name in ("train.txt", "val.txt", "DATA_CARD.md"):
        (out / name).unlink()
    description = {"train": "images", "val": "images", "names": {0: "starfish", 1: "fish"}}
    (out / "data.yaml").write_text(yaml.safe_dump(description))
    files = {path: hashlib.sha256((out / path).read_bytes()).hexdigest() for path in files_in(out)}
    (out / MANIFEST).write_text(json.dumps({"format": "yolo", "files": files}))
    done = results.export(out, "yolo")
    assert done.classes == {"starfish": 0, "fish": 1} and done.removed
    assert photos_in(read_yolo(out)).keys() == files_in(out / "images")


@pytest.mark.parametrize(
    ("format", "path"),
    [("masks", "fish/0000.png"), ("crops", "fish/0000.jpg"), ("yolo", "val.txt")],
)
def test_foreign_files_are_refused(results, out, format, path):
    (out / path).parent.mkdir(parents=True)
    (out / path).write_text("mine")
    before = contents(out)
    with pytest.raises(UsageError, match="not made by salientshape"):
        results.export(out, format, all=True)
    assert contents(out) == before


def test_a_file_cannot_take_the_place_of_a_folder(results, out, photos, tmp_path):
    (out / "fish/0000.png").mkdir(parents=True)
    with pytest.raises(UsageError, match="not made by salientshape"):
        results.export(out, "masks", all=True)
    (photos / "0001.png").mkdir()
    (photos / "0002.jpg").rename(photos / "0001.png/inner.jpg")
    run_serially(photos, tmp_path / "nested", rounds=0)
    with pytest.raises(UsageError, match=r"0001\.png would be both a file and a folder"):
        Results(tmp_path / "nested").export(tmp_path / "masks", "masks", all=True)


def test_many_folders_on_s3_are_listed_as_one_tree(bucket, s3_server, monkeypatch):
    paths = [f"images/{each}/a/x.jpg" for each in range(20)]
    s3_server.filesystem().pipe({f"{bucket}/{each}": b"1" for each in [*paths[5:], "top"]})
    folder, requests = Location(bucket, "output"), []
    call = folder.fs.call_s3
    monkeypatch.setattr(folder.fs, "call_s3", lambda *a, **k: requests.append(k) or call(*a, **k))
    monkeypatch.setattr(ledger, "MOST_LISTED", 10)
    places = ledger.present_files(folder, pa.chunked_array([[*paths, "top"]]))[0]
    assert sorted(places) == [*range(5, 21)] and len(requests) == 2


def test_another_format_and_a_file_are_refused(results, out):
    results.export(out, "yolo", top=2)
    with pytest.raises(UsageError, match="holds an export as yolo"):
        results.export(out, "masks")
    with pytest.raises(UsageError, match="is a file"):
        results.export(out / "data.yaml", "masks")


def test_a_list_of_files_cannot_reach_outside_its_folder(results, out, tmp_path):
    out.mkdir()
    (mine := tmp_path / "mine.txt").write_text("mine")
    files = dict.fromkeys(["../mine.txt", str(mine)])
    (out / MANIFEST).write_text(json.dumps({"format": "coco", "files": files}))
    results.export(out, "coco", top=1)
    assert mine.exists()


def test_neither_another_keywords_options_nor_a_review_empties_a_keyword(results, tmp_path):
    own, to = Results(shutil.copytree(results.store.root.url, tmp_path / "own")), tmp_path / "to"
    own.export(to, "saliency", keyword="fish", top=20)
    own.export(to, "saliency", keyword="starfish", top=2)
    with pytest.raises(UsageError, match="18 of the 20 photos of 'fish'"):
        own.export(to, "saliency", keyword="fish", top=2)
    own.export(tmp_path / "both", "saliency", top=2)
    own.correct("fish", reject=own.objects("fish")["image"].to_pylist())
    with pytest.raises(UsageError, match="2 of the 2 photos of 'fish'"):
        own.export(tmp_path / "both", "saliency", top=2)
