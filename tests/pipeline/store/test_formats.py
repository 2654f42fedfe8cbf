"""A result stored in each format version still opens, whole. Never regenerate these folders."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from salientshape.export.cutters import make_cutter
from salientshape.images.encoding import decode_mask, decode_photo
from salientshape.results import Results
from salientshape.store.schema import FORMAT_VERSION, OBJECTS
from salientshape.views.report.page import write_report
from salientshape_ops.shape.describe import SHAPE, describe


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def old(request):
    """Three small synthetic fish, an outlier and an empty file, after one group round."""
    return Results(Path(__file__).parent / f"format-{request.param}")


def test_its_tables_and_report_open(old, tmp_path):
    objects = old.stored("fish").objects()
    assert objects.schema.equals(OBJECTS)
    assert objects["status"].to_pylist() == ["ok"] * 4 + ["empty"]
    rows = objects.to_pylist()
    shows = [(row["agreement"] or 0) >= 0.5 and row["verdict"] != "reject" for row in rows]
    assert objects["kept"].to_pylist() == shows
    assert 0 < sum(shows) < len(rows)
    assert old.sql("SELECT * EXCLUDE keyword FROM objects").to_pylist() == objects.to_pylist()
    assert old.sql("SELECT count(mask) FROM rounds")[0][0].as_py() == 8
    write_report(old, str(tmp_path / "report.html"))
    assert "empty.jpg" in (tmp_path / "report.html").read_text()


def test_its_shapes_mean_what_they_meant(old):
    best = old.objects().to_pylist()[0]
    mask = decode_mask(best["mask"])
    stored, now = np.frombuffer(best["shapes"], SHAPE), describe(mask)
    for name in SHAPE.names:
        tolerance = np.abs(now[name]).max() / 100  # Of each measure's own range.
        assert np.allclose(stored[name], now[name], rtol=0, atol=tolerance), name
    assert old.query(mask.astype(np.uint8) * 255)[0].image == best["image"]


def test_a_setting_that_a_later_release_added_is_passed_over(old, tmp_path):
    shutil.copytree(old.store.root.url, tmp_path / "later")
    [file] = tmp_path.glob("later/objects/*/*.parquet")
    table = pq.ParquetFile(file).read()
    record = json.loads(table.schema.metadata[b"salientshape"])
    record["settings"]["novelty"] = 1
    pq.write_table(table.replace_schema_metadata({"salientshape": json.dumps(record)}), file)
    assert Results(tmp_path / "later").stored("fish").record == old.stored("fish").record


def test_its_prior_still_cuts(old):
    best = old.objects().to_pylist()[0]
    photo = decode_photo(old.stored("fish").copies([best["image"]])[0])
    mask, then = make_cutter(prior=old.store.root.url).cut(photo).mask, decode_mask(best["mask"])
    assert (mask & then).sum() / (mask | then).sum() > 0.8
