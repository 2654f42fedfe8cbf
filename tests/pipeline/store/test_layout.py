import json

import pyarrow as pa
import pyarrow.dataset as ds
import pytest
import yaml

from salientshape.errors import SalientShapeError, UsageError
from salientshape.results import Results
from salientshape.store.layout import Store
from tests.support.commands import run_serially

KEYWORDS = [
    "747",
    "007",
    "no",
    "NULL",
    "a/b",
    "..",
    "café",
    "50%",
    "it's [a] *",
    '<b>"x"&',
    "a=b+c",
]


@pytest.mark.parametrize("where", ["local", "s3"])
def test_keywords_survive_paths_and_sql(where, photos, tmp_path, request):
    out = str(tmp_path / "it's [out]") if where == "local" else request.getfixturevalue("bucket")
    keywords = {keyword: {"images": "fish/0000.*"} for keyword in KEYWORDS}
    (tmp_path / "datasets.yaml").write_text(yaml.safe_dump({"keywords": keywords}))
    run_serially(tmp_path / "datasets.yaml", out, rounds=0)
    results = Results(out)
    assert results.keywords == sorted(KEYWORDS)
    assert sorted(results.sql("SELECT keyword FROM objects")[0].to_pylist()) == sorted(KEYWORDS)
    if where == "local":
        partitions = ds.HivePartitioning(pa.schema([("keyword", pa.string())]))
        table = ds.dataset(f"{out}/objects", partitioning=partitions).to_table()
        assert sorted(table["keyword"].to_pylist()) == sorted(KEYWORDS)


def test_a_folder_with_tables_of_its_own_is_refused(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="'photos' of its own"):
        Store.claim(str(tmp_path))
    with pytest.raises(UsageError, match="is a file"):
        Store.claim(str(tmp_path / "file"))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["file", "photos"]


def test_a_later_format_is_neither_read_nor_written(tmp_path):
    (tmp_path / "salientshape.json").write_text(json.dumps({"format_version": 99}))
    for use in (Store.open, Store.claim):
        with pytest.raises(SalientShapeError, match="format 99"):
            use(str(tmp_path))
