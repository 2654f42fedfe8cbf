import re
import shutil

import duckdb
import polars as pl
import pyarrow as pa
import pytest
import yaml

from salientshape import Results
from salientshape.store import schema
from salientshape.store.layout import TABLES
from tests.support.commands import run_serially
from tests.support.pages import blocks, sections

KEYWORDS = ("007", "a/é b")
RECIPES = dict(blocks("sql.md", "sql"))
VIEWS = RECIPES.pop("Views")


@pytest.fixture(scope="module")
def stored(collection, tmp_path_factory):
    """Over 50 photos and two bad files, and a few photos under a keyword that needs encoding."""
    folder = tmp_path_factory.mktemp("page")
    many = shutil.copytree(collection.parent / "fish/images", folder / "many")
    (many / "text.jpg").write_text("no photo")
    (many / "void.jpg").touch()
    sources = ({"images": "many"}, {"images": "many/000[0-6].jpg"})
    (folder / "datasets.yaml").write_text(
        yaml.safe_dump({"keywords": dict(zip(KEYWORDS, sources, strict=True))})
    )
    run_serially(folder / "datasets.yaml", folder / "demo/results")
    credits = "".join(f"007,{index:04}.jpg,p{index}\n" for index in range(0, 60, 2))
    (folder / "credits.csv").write_text("keyword,image,photographer\n" + credits)
    return folder


@pytest.fixture(scope="module")
def expected(stored):
    """Each recipe's rows, worked out in Python."""
    results = Results(stored / "demo/results")
    rows = results.objects().to_pylist()
    ok = [row for row in rows if row["status"] == "ok"]
    return {
        "The best 50 per keyword": [
            (row["keyword"], row["rank"], row["image"], row["url"], row["area"])
            for row in ok[:50] + ok[60:]
        ],
        "Doubtful and corrected photos": [
            (row["keyword"], row["image"], row["kept"], None)
            for row in ok
            if 0.1 <= row["relevance"] <= 0.9
        ],
        "Failures": [("007", row["status"], 1, row["image"], row["error"]) for row in rows[60:62]],
        "Masks that each round changed": [changed(results, each, 1) for each in KEYWORDS],
        "A join with your own table": [
            ("007", row["image"], f"p{int(row['image'][:4])}")
            for row in ok[:60]
            if row["kept"] and int(row["image"][:4]) % 2 == 0
        ],
    }


def changed(results, keyword, number):
    stored = results.stored(keyword)
    images = stored.objects(["image"])["image"].to_pylist()
    before, after = (stored.cuts(n, images, ["mask"]) for n in (number - 1, number))
    pairs = [(a, b) for a, b in zip(before, after, strict=True) if b["mask"]]
    return keyword, number, sum(a["mask"] != b["mask"] for a, b in pairs)


@pytest.mark.parametrize("place", ["local", "s3"])
def test_every_recipe_in_plain_duckdb_and_in_results(place, stored, expected, request, monkeypatch):
    monkeypatch.chdir(stored)
    no_downloads = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    url = "demo/results"
    with duckdb.connect(config=no_downloads) as database:
        if place == "s3":
            files = request.getfixturevalue("s3_server").filesystem()
            url = f"{request.getfixturevalue('bucket')}/results"
            files.put("demo/results", url, recursive=True)
            database.register_filesystem(files)
        database.execute(VIEWS.replace("demo/results", url))
        assert RECIPES.keys() == expected.keys()
        for name, query in RECIPES.items():
            own = [tuple(row.values()) for row in Results(url).sql(query).to_pylist()]
            wanted = [pytest.approx(row, abs=1e-3) for row in sorted(expected[name])]
            assert sorted(own) == sorted(database.execute(query).fetchall()) == wanted != [], name


def test_the_polars_example(stored, expected, monkeypatch):
    monkeypatch.chdir(stored)
    [(_, code)] = blocks("sql.md", "python")
    exec(code, names := {})
    assert sorted(names["best"].rows()) == [row[:3] for row in expected["The best 50 per keyword"]]


@pytest.mark.parametrize("table", sorted({*TABLES} - {"features"}))
def test_polars_reads_each_table_as_duckdb_does(results, table):
    keys = {"keyword": pl.String} | ({"round": pl.Int32} if table in ("rounds", "priors") else {})
    pattern = f"{results.store.root.path}/{table}/{'*/' * len(keys)}*.parquet"
    frame = pl.read_parquet(pattern, hive_partitioning=True, hive_schema=keys)
    other = pl.from_arrow(results.sql(f"FROM {table}"))
    order = [name for name in (*keys, "image") if name in frame.columns]
    plain = pl.exclude("finished")  # DuckDB gives it in microseconds and the local time zone.
    assert len(frame) and frame.select(plain).sort(order).equals(other.select(plain).sort(order))


def test_the_page_has_every_column_of_objects_with_its_type():
    def worded(kind):
        if pa.types.is_list(kind):
            return f"list of {worded(kind.value_type)}"
        return (
            re.match(r"\w+", str(kind))[0].replace("float", "float32").replace("double", "float64")
        )

    lines = re.findall(r"^\| (`.*?) \| (.*?) \|", sections("results.md")["objects"], re.M)
    described = {name: kind for names, kind in lines for name in re.findall(r"`(\w+)`", names)}
    assert described == {field.name: worded(field.type) for field in schema.OBJECTS}


@pytest.mark.parametrize("table", [*TABLES[1:], "corrections"])
def test_the_page_has_the_further_columns_of_each_table(table):
    [line] = re.findall(rf"^\| `{table}` (.*)", sections("results.md")["Other tables"], re.M)
    columns = set(getattr(schema, table.upper()).names) - set(schema.OBJECTS.names)
    assert set(re.findall(r"`(\w+)`", line)) == columns
