"""Relevance, the rank and the prior, through whole runs with the default settings."""

import operator
import shutil

import numpy as np
import pytest
from PIL import Image

from salientshape.cli.progress import _line
from salientshape.results import Results
from salientshape.run.events import Finished
from salientshape.run.request import make_request
from tests.support.app import live_relevance
from tests.support.commands import run_serially


def test_the_photos_with_truth_have_the_object_and_come_first(results, collection):
    for keyword in results.keywords:
        rows = results.objects(keyword).to_pylist()
        masks = collection.parent / keyword / "masks"
        shows = [(masks / row["image"]).with_suffix(".png").exists() for row in rows]
        assert sum(row["has_object"] != each for row, each in zip(rows, shows, strict=True)) <= 2
        assert all(shows[: sum(shows) - 2])
        assert all(row["agreement"] == row["relevance"] for row in rows)


def test_the_rank_is_the_order_of_a_query_for_the_same_sketch(results, collection):
    asked = results.query(collection.parent / "fish/sketch.png", "fish", top=25)
    assert [each.image for each in asked] == results.objects("fish")["image"].to_pylist()[:25]


def test_verdicts_turn_the_keyword_at_once_and_in_the_next_run(collection, tmp_path):
    photos, out = tmp_path / "mixed", tmp_path / "out"
    photos.mkdir()
    for keyword, count in (("fish", 14), ("starfish", 9)):
        for mask in sorted((collection.parent / keyword / "masks").iterdir())[:count]:
            source = collection.parent / keyword / "images" / f"{mask.stem}.jpg"
            shutil.copy(source, photos / f"{keyword}-{source.name}")
    names = sorted(each.name for each in photos.iterdir())
    run_serially(photos, out)
    rows = {row["image"]: row for row in Results(out).objects().to_pylist()}
    assert live_relevance(Results(out), "mixed", {}) == pytest.approx(
        {name: rows[name]["relevance"] for name in names}, abs=1e-6
    )
    assert all(rows[name]["has_object"] for name in names[:14])

    said = dict.fromkeys(names[:2], -1) | dict.fromkeys(names[-2:], 1)
    turned = live_relevance(Results(out), "mixed", said)
    assert [name for name in names if turned[name] >= 0.5] == names[14:]
    Results(out).correct("mixed", keep=names[-2:], reject=names[:2])
    run_serially(photos, out)
    assert set(Results(out).stored("mixed").exemplars()[:2]) == set(names[-2:])
    table = Results(out).objects().sort_by("image")
    assert table["relevance"].to_pylist() == pytest.approx([turned[n] for n in names], abs=1e-4)


def test_a_run_says_when_there_is_no_common_object(tmp_path, monkeypatch):
    (tmp_path / "noise").mkdir()
    for index, pixels in enumerate(np.random.default_rng(0).integers(256, size=(9, 8, 8, 3))):
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"noise/{index}.png")
    # Generated pictures are all alike, so unrelated summaries stand in for theirs.
    unrelated = np.random.default_rng(0).normal(size=(9, 254)).astype(np.float16) / 16
    monkeypatch.setattr("salientshape.run.group.relevance.on_group", operator.call)
    monkeypatch.setattr("salientshape.stages.group.stacked", lambda _: unrelated)
    record = run_serially(tmp_path / "noise", tmp_path / "out")["noise"]
    assert not any(Results(tmp_path / "out").objects()["kept"].to_pylist())
    assert Results(tmp_path / "out").stored("noise").prior() is None
    assert "no common object" in _line(Finished("noise", record, None))


@pytest.mark.parametrize(
    "typed", ["[toy, a drawing]", "toy, a drawing,", "\n      - toy\n      - a drawing"]
)
def test_avoid_is_a_list_however_it_is_typed(collection, tmp_path, typed):
    datasets = tmp_path / "datasets.yaml"
    images = collection.parent / "fish/images"
    datasets.write_text(f"keywords:\n  fish:\n    images: {images}\n    avoid: {typed}\n")
    request = make_request(str(datasets), (), (), None, {"appearance": "neural"})
    assert (request.collections[0].avoid, request.notices) == (("toy", "a drawing"), ())
    assert "--appearance neural" in make_request(str(datasets), (), (), None, {}).notices[0]
