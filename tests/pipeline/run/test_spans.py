"""A keyword of many spans, as a very large one has, on a few photos."""

import shutil
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from salientshape import Results
from salientshape.files.storage import Location
from salientshape.run import spill
from salientshape.run.group.copies import Scattered, match_cell
from salientshape.stages.cut import FirstCutter
from salientshape.store.layout import Partition
from salientshape.store.parquet import DamagedError
from salientshape_ops.ranking import relevance
from salientshape_ops.shape.contexts import POINTS
from salientshape_ops.shape.matching import UNIT
from tests.support import copies
from tests.support.commands import run_serially, stamps


@pytest.fixture(autouse=True)
def always_stored(monkeypatch):
    monkeypatch.setattr(spill, "MOST_IN_MEMORY", 0)


@pytest.mark.parametrize("ranking", ["group", "paper"])
def test_spans_change_no_result(photos, sketch, tmp_path, ranking):
    (photos / "0005 bad.jpg").write_text("no photo")
    with Image.open(photos / "0001.jpg") as image:
        for index in range(10):
            smaller = copies.resized(image, Random(index)).reduce(2)
            (photos / f"copy {index}.jpg").write_bytes(copies.saved(smaller))
    settings = {"sketches": [sketch], "ranking": ranking, "batch_size": 3}
    one = run_serially(photos, tmp_path / "one", **settings)["fish"]
    shutil.copytree(tmp_path / "one", tmp_path / "many")
    shutil.rmtree(tmp_path / "many/objects")  # The cuts are reused.
    many = run_serially(photos, tmp_path / "many", span=8, **settings)["fish"]

    expected, got = (Results(tmp_path / each).objects() for each in ("one", "many"))
    assert got.drop_columns("distance").equals(expected.drop_columns("distance"))
    # The matcher's costs are whole numbers, and rounding can move one of them by a step.
    np.testing.assert_allclose(got["distance"], expected["distance"], atol=3 / (POINTS * UNIT))
    assert got["near_duplicate_of"].drop_null().to_pylist() == ["0001.jpg"] * 10
    assert (many.failures, many.dropped, many.left_out) == (one.failures, one.dropped, one.left_out)
    assert (got["distance"].null_count > 11) == (ranking == "paper")
    assert not stamps(tmp_path / "many", "**/*.spill")


def test_a_cell_that_is_too_large_for_one_pass_still_finds_its_copies(results, tmp_path):
    pictures = results.objects("fish")["fingerprint"].to_pylist()[:3]
    job, spans = SimpleNamespace(span=3), []
    for start in range(0, 15, 3):
        ids = range(start, start + 3)
        table = pa.table({"image": [f"{n:02}" for n in ids], "fingerprint": pictures, "id": ids})
        spans.append(Scattered(spill.spill(Partition(Location(str(tmp_path)), "fish"), [table])))
    links = match_cell(job, spans, 0).table.sort_by("id")
    assert links["best"].to_pylist() == [0, 1, 2] * 4


def test_photos_outside_the_sample_are_judged_like_those_in_it(
    results, collection, out, monkeypatch
):
    shutil.copytree(results.store.root.path, out)
    shutil.rmtree(out / "objects")
    monkeypatch.setattr(relevance, "MOST_FITTED", 35)
    for name in ("CENSUS", "VOTERS"):
        monkeypatch.setattr(f"salientshape.run.group.relevance.{name}", 5)
    run_serially(collection, out, ["fish"], span=30, rounds=0)
    whole, sampled = (each.objects("fish").sort_by("image") for each in (results, Results(out)))
    agreement = whole["has_object"].to_numpy() == sampled["has_object"].to_numpy()
    assert agreement.mean() > 0.9 and 10 < whole["has_object"].to_numpy().sum() < 55


def test_the_small_batches_of_many_reruns_are_merged_without_cutting_again(
    photos, out, tmp_path, monkeypatch
):
    later = sorted(photos.iterdir())[8:]
    contents = [file.read_bytes() for file in later]
    for file in later:
        file.unlink()
    counts = [len(run_serially(photos, out, rounds=0)["fish"].batches)]
    for file, content in zip(later, contents, strict=True):
        file.write_bytes(content)
        counts.append(len(run_serially(photos, out, rounds=0)["fish"].batches))
    (photos / "new.jpg").write_text("no photo")
    monkeypatch.setattr(FirstCutter, "first_cuts", None)  # Any cut would now fail.
    record = run_serially(photos, out, rounds=0)["fish"]
    assert [*counts, len(record.batches)] == [1, 2, 3, 4, 5, 3]
    assert len(stamps(out / "photos")) == len(stamps(out / "rounds")) == 3
    monkeypatch.undo()
    run_serially(photos, tmp_path / "fresh", rounds=0)
    assert Results(out).objects().equals(Results(tmp_path / "fresh").objects())
    names = [file.name for file in later]
    merged, fresh = (Results(each).stored("fish") for each in (out, tmp_path / "fresh"))
    assert merged.copies(names) == fresh.copies(names)


def test_an_open_reader_finds_the_same_photos_after_a_mend(photos, out):
    record = run_serially(photos, out, rounds=0, batch_size=1)["fish"]
    reader, names = Results(out).stored("fish"), sorted(file.name for file in photos.iterdir())
    reader.partition.sketches(record.key).remove()
    assert run_serially(photos, out, rounds=0, batch_size=1)["fish"].batches != record.batches
    assert Results(out).stored("fish").cuts(0, names, ["image"]) == [{"image": n} for n in names]
    assert reader.cuts(0, names, ["image"]) == [{"image": name} for name in names]


def test_a_spilled_table_is_unreadable_without_its_reference(bucket):
    tables = [pa.table({"locator": ["https://a.test/?token=hunter2"] * n}) for n in (3, 0, 500)]
    references = spill.spill(Partition(Location(bucket), "fish"), tables)
    assert [each.read() for each in references] == tables
    stored = references[0].content
    assert b"hunter2" not in stored.file.read()
    with pytest.raises(DamagedError):
        replace(stored, key=np.random.default_rng(0).bytes(16)).read()
