"""What is read a row group at a time must not depend on where the groups end."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from salientshape.results import Results
from salientshape.views import relevance, search
from salientshape.views.loaded import indices_of
from tests.support.app import client_of, listed
from tests.support.commands import run_serially


def test_many_row_groups_give_the_answers_of_one(results, collection, tmp_path, monkeypatch):
    out = shutil.copytree(results.store.root.url, tmp_path / "out")
    Results(out).correct("fish", reject="0003.jpg", keep="0050.jpg")

    def answers():
        photos = listed(client_of(out), count=120)
        shown = [(each["url"], each["reason"], round(each["relevance"], 4)) for each in photos]
        return shown, Results(out).query(collection.parent / "fish/sketch.png", top=120)

    whole = answers()
    for file in out.glob("objects/*/*"):
        pq.write_table(pq.ParquetFile(file).read(), file, row_group_size=7)
    monkeypatch.setattr(relevance, "PHOTOS_AT_ONCE", 11)
    monkeypatch.setattr(search, "MOST_PRELOADED", 0)
    assert answers() == whole


def test_a_search_that_holds_no_summaries_follows_a_run(photos, sketch, out, monkeypatch):
    monkeypatch.setattr(search, "MOST_PRELOADED", 0)
    run_serially(photos, out, rounds=0)
    results = Results(out)
    (photos / results.query(sketch)[0].image).unlink()
    run_serially(photos, out, rounds=0)
    assert results.query(sketch) == Results(out).query(sketch)


@given(st.lists(st.sampled_from([None, *"abcxy"])), st.permutations("abcde"))
def test_names_are_found_as_a_list_finds_them(names, images):
    columns = (pa.chunked_array([each[:2], each[2:]], pa.string()) for each in (names, images))
    expected = [images.index(name) if name in images else -1 for name in names]
    assert indices_of(*columns).tolist() == expected
