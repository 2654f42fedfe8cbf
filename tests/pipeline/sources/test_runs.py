"""Whole runs from the sources that are not folders."""

import logging
import shutil
from collections import Counter

import pyarrow.parquet as pq

from tests.support.commands import run_serially


def objects(out, *columns):
    rows = pq.read_table(out / "objects", columns=["image", *columns]).to_pylist()
    return {row.pop("image"): tuple(row.values()) for row in rows}


def test_shards_give_the_masks_of_their_folder(collection, tmp_path):
    folder = tmp_path / "fish"
    folder.mkdir()
    for photo in sorted((collection.parent / "fish" / "images").iterdir())[:6]:
        shutil.copy(photo, folder)
    shutil.make_archive(tmp_path / "shard-0", "tar", folder)
    run_serially(folder, tmp_path / "a")
    run_serially(tmp_path / "shard-{0..0}.tar", tmp_path / "b", ["fish"])
    expected = objects(tmp_path / "a", "rank", "mask")
    assert len(expected) == 6
    assert objects(tmp_path / "b", "rank", "mask") == {
        f"shard-0.tar/{image}": row for image, row in expected.items()
    }


def test_a_list_is_fetched_once_and_only_what_may_heal_again(collection, server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    photo = (collection.parent / "fish" / "images" / "0000.jpg").read_bytes()
    server.pages = {"/ok": photo, "/late": [503, 503, 503, photo], "/page": b"<html>"}
    names = ("ok", "late", "page", "gone")
    secret = server.url.replace("//", "//me:hunter2@")
    rows = "".join(f"{secret}/{name}?Signature=hunter2,fish,by\n" for name in names)
    (tmp_path / "a.csv").write_text(f"url,keyword,license\n{rows}{server.url}/cat,cat,\n")
    (tmp_path / "a.yaml").write_text("keywords:\n  fish:\n    images: a.csv\n")
    out = tmp_path / "out"

    def statuses(**settings):
        run_serially(tmp_path / "a.yaml", out, **settings)
        found = objects(out, "status", "url", "license", "error")
        assert "hunter2" not in repr(found)
        assert all(row[1:3] == (image, "by") for image, row in found.items())
        return [found.pop(f"{server.url}/{name}")[0] for name in names] + list(found)

    assert statuses() == ["blocked"] * 4
    assert server.paths == []
    assert statuses(allow_private_urls=True) == ["ok", "unavailable", "not_image", "not_found"]
    assert statuses(allow_private_urls=True) == ["ok", "ok", "not_image", "not_found"]
    fetched = Counter(path[1:].partition("?")[0] for path in server.paths)
    assert fetched == {"ok": 1, "late": 4, "page": 1, "gone": 1}
    assert "hunter2" not in caplog.text
    assert not any(b"hunter2" in file.read_bytes() for file in out.rglob("*") if file.is_file())
