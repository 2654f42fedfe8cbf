"""No rerun, upgrade, move or slip loses what was stored."""

import gc
import json
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from salientshape import Results, SalientShapeError, UsageError, submit
from salientshape.cluster.profiler import make_sampling_safe
from salientshape.errors import PhotoError, ShrinkError
from salientshape.files.marks import MANIFEST
from salientshape.sources.names import format_1_name
from salientshape.sources.web import WebSource
from salientshape.store.record import FOOTER_KEY
from salientshape.store.schema import FORMAT_VERSION, OBJECTS
from salientshape.store.status import status
from salientshape.supervised.evaluation import evaluate
from salientshape.views.report.page import render
from tests.pipeline.sources.support import serving
from tests.support.commands import cli, run_serially, stamps
from tests.support.scenes import files_in

RELEASED = Path(__file__).parents[1] / "store"


def statuses(out):
    return Counter(Results(out).objects()["status"].to_pylist())


@pytest.fixture
def linked(photos, tmp_path):
    """A server of `photos`, and a function that runs the list of their URLs."""
    with serving() as server:
        server.pages = {f"/{file.name}": file.read_bytes() for file in sorted(photos.iterdir())}
        server.list = tmp_path / "fish.txt"
        server.list.write_text("".join(f"{server.url}{path}\n" for path in server.pages))

        def run(out, **settings):
            return run_serially(server.list, out, allow_private_urls=True, rounds=0, **settings)

        yield server, run


def test_a_photo_is_downloaded_once_and_outlives_its_link(linked, out, tmp_path):
    server, run = linked
    run(out)
    run(tmp_path / "fresh", saliency="ft")
    originals = set(server.pages.values())
    server.pages, server.paths[:] = dict.fromkeys(list(server.pages)[:6], 503), []
    run(out, saliency="ft")
    assert Results(out).objects().equals(Results(tmp_path / "fresh").objects())

    next(out.glob("photos/*/*.parquet")).unlink()
    run(out, saliency="ft")
    assert statuses(out) == {"ok": 12}
    assert {file.read_bytes() for file in out.glob("originals/*/*")} == originals
    server.list.unlink()
    done = Results(out).export(tmp_path / "cutouts", "cutouts", workers=1)
    assert done.photos > 6
    assert not done.failures
    assert server.paths == []


def test_originals_can_be_turned_off_and_go_only_with_their_photo(linked, out, tmp_path):
    server, run = linked
    run(tmp_path / "lean", keep_originals=False)
    assert not (tmp_path / "lean/originals").exists()
    run(out)
    server.list.write_text(server.list.read_text().partition("\n")[2])
    run(out, keep_originals=False)
    kept = {file.read_bytes() for file in out.glob("originals/*/*")}
    assert kept == set(list(server.pages.values())[1:])


def test_the_first_rerun_of_released_results_takes_their_working_copies(tmp_path, monkeypatch):
    """Of four links, one answers as before, one with another picture, and two no longer do."""
    folder = shutil.copytree(RELEASED / "format-1-links", tmp_path / "project")
    out, served = folder / "results", folder / "served"
    shutil.copytree(RELEASED / "format-1/objects/keyword=fish", out / "objects/keyword=other")
    before = Results(out).stored("fish")
    images = sorted(before.objects(["image"])["image"].to_pylist())
    copies, other = before.copies(images), Results(out).objects("other")
    (folder / "fish.txt").write_text("\n".join(images))
    answers = dict(zip(images, [(served / "0.jpg").read_bytes()] * 2, strict=False))
    asked = []

    def read(source, item):
        asked.append(item.image)
        if item.image in answers:
            return answers[item.image]
        raise PhotoError("not_found" if item.image == images[2] else "unavailable", "It is gone.")

    monkeypatch.setattr(WebSource, "read", read)
    for saliency in ("learned", "ft"):
        assert run_serially(folder / "fish.txt", out, saliency=saliency)["fish"].readable == 4
    assert sorted(asked) == images
    assert Results(out).stored("fish").copies(images)[1:] == copies[1:]
    assert [file.read_bytes() for file in out.glob("originals/*/*")] == [answers[images[0]]]

    assert Results(out).store.format() == FORMAT_VERSION
    assert Results(out).objects("other").equals(other)
    assert all(pq.read_schema(file).equals(OBJECTS) for file in out.glob("objects/*/*.parquet"))


@pytest.mark.parametrize("cause", ["limit", "half gone"])
def test_a_run_that_would_remove_over_a_quarter_is_refused(photos, out, cause):
    run_serially(photos, out, rounds=0)
    before, options = stamps(out), {"limit": 8} if cause == "limit" else {}
    for file in sorted(photos.iterdir())[8:] if cause == "half gone" else ():
        file.unlink()
    with pytest.raises(ShrinkError, match=r"remove 4 of the 12 .* --allow-shrink"):
        run_serially(photos, out, rounds=0, **options)
    assert stamps(out) == before
    assert run_serially(photos, out, rounds=0, allow_shrink=True, **options)["fish"].photos == 8
    assert run_serially(photos, out, rounds=0, limit=6)["fish"].photos == 6


def test_files_that_a_failed_sync_has_emptied_do_not_replace_a_result(photos, out):
    run_serially(photos, out, rounds=0)
    before, files = (
        Results(out).objects(),
        {f: f.read_bytes() for f in sorted(photos.iterdir())[:4]},
    )
    for file in files:
        file.write_bytes(b"")
    with pytest.raises(ShrinkError, match=r"4 of its 12 .* \(empty\)"):
        run_serially(photos, out, rounds=0)
    assert Results(out).objects().equals(before)
    assert run_serially(photos, out, rounds=0, allow_shrink=True)["fish"].readable == 8


def test_a_renamed_keyword_keeps_its_dead_links_and_its_corrections(linked, out, tmp_path):
    server, run = linked
    run(out)
    results, name = Results(out), "Köder/fish"
    results.correct(reject=results.objects()["image"][0].as_py())
    before, originals = results.stored("fish").objects(), set(server.pages.values())
    server.pages.clear()
    for wrong, cause in (("fish", "already"), ("Fish", "only in case"), (" ", "blank")):
        with pytest.raises(UsageError, match=cause):
            results.rename("fish", wrong)
    assert "Renamed" in cli("rename", out, "--keyword", "fish", "--to", name).stdout
    results.refresh()
    assert results.keywords == [name] and results.stored(name).objects().equals(before)
    assert results.sql("SELECT DISTINCT keyword FROM rounds")[0].to_pylist() == [name]
    assert {file.read_bytes() for file in out.glob("originals/*/*")} == originals
    assert results.export(tmp_path / "set", "yolo", all=True).photos == 12
    record = run(out, keywords=[name])[name]
    assert (record.readable, record.left_out["rejected"]) == (12, 1)


def test_downloads_that_leave_an_export_of_the_first_release_are_set_aside(linked, out, tmp_path):
    linked[1](out)
    results, data = Results(out), tmp_path / "set"
    results.export(data, "yolo", all=True)
    files = dict.fromkeys(files_in(data))
    (data / MANIFEST).write_text(json.dumps({"format": "yolo", "files": files}))
    photos = files_in(data / "images")
    assert results.export(data, "yolo").photos < len(photos)
    assert files_in(data / "images") | files_in(data / "_earlier/images") == photos


def test_what_format_1_kept_does_not_shrink_its_export(tmp_path):
    project = shutil.copytree(RELEASED / "format-1-links", tmp_path / "project")
    results, data = Results(project / "results"), tmp_path / "maps"
    results.export(data, "saliency")
    files = dict.fromkeys(files_in(data))
    (data / MANIFEST).write_text(json.dumps({"format": "saliency", "files": files}))
    results.correct(reject=results.objects()["image"].to_pylist()[:2])
    with pytest.raises(UsageError, match="would lose"):
        results.export(data, "saliency", has_object=True)


def test_one_shrinking_keyword_stops_the_run_before_any_work(photos, out, own_client):
    datasets = photos.with_name("datasets.yaml")
    datasets.write_text("keywords:\n  first: {images: fish}\n  second: {images: fish}\n")
    submit(datasets, out, own_client, keyword="second", rounds=0)
    before = stamps(out)
    with pytest.raises(SalientShapeError, match="10 of the 12 stored photos of 'second'"):
        submit(datasets, out, own_client, limit=2, rounds=0)
    assert stamps(out) == before


def test_a_second_name_is_pointed_out_and_the_first_can_be_removed(photos, out):
    run_serially(photos, out, rounds=0)
    (out / "rounds/keyword=fish/notes.txt").write_text("mine")
    said = cli("run", photos, "--out", out, "--keyword", "carp", "--rounds", 0, "--workers", 1)
    assert "Added 12 photos and removed 0." in said.stdout
    assert re.search(r"carp: kept \d+ of 12 photos\.", said.stdout)
    assert "The keywords in these results are 'fish', 'carp'." in said.stdout
    assert "still there as 'fish'" in said.stdout
    with pytest.raises(UsageError, match="Did you mean 'fish'"):
        Results(out).remove("fisch")
    assert cli("remove", out, "--keyword", "fish").stdout == "Removed the keyword 'fish'.\n"
    assert (
        [each.keyword for each in status(Results(out).store)] == Results(out).keywords == ["carp"]
    )
    assert [*out.glob("*/keyword=fish/**/*")] == [out / "rounds/keyword=fish/notes.txt"]


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2])
def test_a_moved_project_exports_scores_and_reruns_with_no_work(photos, collection, tmp_path, copy):
    old = tmp_path / "old"
    shutil.copytree(photos, old / "photos")
    shutil.copytree(collection.parent / "fish/masks", old / "masks")
    (old / "datasets.yaml").write_text("keywords:\n  fish: {images: photos, truth: masks}\n")
    before = run_serially(old / "datasets.yaml", old / "results")["fish"]
    scores = evaluate(Results(old / "results"))
    new = shutil.copytree(old, tmp_path / "elsewhere/new", copy_function=copy)
    shutil.rmtree(old)

    results = Results(new / "results")
    assert not results.export(new / "cutouts", "cutouts", workers=1).failures
    assert evaluate(results) == scores
    work = stamps(new / "results", "rounds/**/*.parquet")
    after = run_serially(new / "datasets.yaml", new / "results")["fish"]
    assert (after.work, after.seconds) == (before.work, before.seconds)
    assert work
    assert work.items() <= stamps(new / "results").items()
    assert all(Path(url).exists() for url in Results(new / "results").objects()["url"].to_pylist())


@pytest.mark.parametrize("part", ["objects", "photos"])
def test_a_damaged_keyword_stops_no_other(results, sketch, out, caplog, part):
    shutil.copytree(results.store.root.url, out)
    for file in out.glob(f"{part}/keyword=starfish/*.parquet"):
        file.write_bytes(file.read_bytes()[:1000])
    assert Results(out).sql("SELECT DISTINCT keyword FROM rounds")[0].to_pylist() == ["fish"]
    assert "'starfish' is left out" in caplog.text
    page = render(Results(out))
    assert "<h2>fish</h2>" in page
    assert "is damaged" in page
    if part == "objects":
        assert {each.keyword for each in Results(out).query(sketch)} == {"fish"}
        with pytest.raises(SalientShapeError, match="damaged"):
            Results(out).objects("starfish")


def test_no_garbage_is_collected_while_a_profiler_samples_the_threads(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 11, 7))
    monkeypatch.setattr(sys, "_current_frames", gc.isenabled)
    make_sampling_safe.__wrapped__()
    assert (sys._current_frames(), gc.isenabled()) == (False, True)


def test_released_results_export_from_links_with_secrets_and_do_not_repeat_them(
    tmp_path, monkeypatch
):
    out = shutil.copytree(RELEASED / "format-1-links/results", tmp_path / "out")
    links = {f"http://photos.invalid/{n}.jpg": f"?token=t{n}&authkey=hunter2" for n in range(4)}
    for file in out.rglob("*.parquet"):
        table = pq.ParquetFile(file).read()
        for column in {"image", "url"} & set(table.column_names):
            names = [[format_1_name(url + links[url]) for url in table[column].to_pylist()]]
            table = table.set_column(table.column_names.index(column), column, names)
        pq.write_table(table, file)
    [file] = out.glob("objects/*/*.parquet")
    record = Results(out).stored("fish").record
    record.files = {path: (out / path).stat().st_size for path in record.files}
    record.source = str(tmp_path / "fish.txt")
    footer = {FOOTER_KEY: record.model_dump_json()}
    pq.write_table(pq.ParquetFile(file).read().replace_schema_metadata(footer), file)
    (tmp_path / "fish.txt").write_text("".join(f"{url}{query}\n" for url, query in links.items()))

    def read(source, item):
        assert item.locator == item.url + links[item.url]
        return (RELEASED / "format-1-links/served" / item.url.rpartition("/")[2]).read_bytes()

    monkeypatch.setattr(WebSource, "read", read)
    assert Results(out).export(tmp_path / "data", "coco", all=True, workers=1).photos == 4
    assert not any(b"hunter2" in f.read_bytes() for f in tmp_path.glob("data/*.*") if f.is_file())
