import os
import sys

import pytest

from salientshape.errors import StorageError, UsageError
from salientshape.sources.base import Item, SourceSpec
from salientshape.sources.kinds import list_items, open_source, source_keywords
from tests.pipeline.sources.support import contents, outcome, versions

PHOTOS = (
    *("a1.jpg", "a[1].jpg", "B.JPG", "with space.png", "café ü.webp", "50% #1?.jpg", "{a,b}.jpg"),
    *("sub/c.jpeg", "sub/deeper/d.jpg", "trip [2020]/e.jpg", "trip 2/f.jpg"),
)
OTHERS = (".hidden.jpg", "._a1.jpg", ".git/g.jpg", "__MACOSX/h.jpg", "notes.txt", "Thumbs.db")


def named(*names, below=""):
    return {name: (below + name).encode() for name in names}


@pytest.fixture(params=["local", "file", "s3", "cached"])
def folder(request, tmp_path):
    """The URL of a folder whose files each hold their own name."""
    if request.param in ("s3", "cached"):
        url = request.getfixturevalue("bucket") + "/my photos"
        files = request.getfixturevalue("s3_server").filesystem()
        for name in PHOTOS + OTHERS:
            files.pipe_file(f"{url}/{name}", name.encode())
        return url if request.param == "s3" else f"simplecache::{url}"
    for name in PHOTOS + OTHERS:
        (file := tmp_path / "my photos" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(name.encode())
    return "file://" * (request.param == "file") + f"{tmp_path}/my photos"


def test_every_photo_is_read_under_its_own_name(folder):
    assert contents(folder) == contents(folder + "/") == named(*PHOTOS)
    assert source_keywords(folder) == source_keywords(folder + "/*.jpg") == ["my photos"]
    assert [item.url for item in list_items(SourceSpec(folder, "", 2))] == [
        f"{folder}/{name}" for name in sorted(PHOTOS)[:2]
    ]


def test_globs(folder):
    assert contents(f"{folder}/a*.jpg") == named("a1.jpg", "a[1].jpg")
    assert contents(f"{folder}/*.{{png,JPG}}") == named("B.JPG", "with space.png")
    assert contents(f"{folder}/*/*.jpg") == named("trip [2020]/e.jpg", "trip 2/f.jpg")
    assert contents(f"{folder}/sub/**/*.jp*g") == named("c.jpeg", "deeper/d.jpg", below="sub/")
    for literal in ("trip [2020]", "trip [2020]/*.jpg"):
        assert contents(f"{folder}/{literal}") == named("e.jpg", below="trip [2020]/")


def test_a_wrong_place_is_named(folder):
    with pytest.raises(StorageError, match=r"no folder .*/nowhere"):
        open_source(SourceSpec(f"{folder}/nowhere/*.jpg", "")).check()
    with pytest.raises(StorageError, match="is a file, but neither"):
        open_source(SourceSpec(f"{folder}/Thumbs.db", "")).check()
    with pytest.raises(UsageError, match="pattern"):
        contents(f"{folder}/**.jpg")
    assert outcome(open_source(SourceSpec(folder, "")).read, Item("x.jpg", "", "")) == "unavailable"


def test_links_are_followed_but_not_in_circles_or_into_pipes(tmp_path):
    photos, elsewhere = tmp_path / "photos", tmp_path / "elsewhere"
    photos.mkdir()
    elsewhere.mkdir()
    (elsewhere / "a.jpg").write_bytes(b"a")
    (photos / "file.jpg").symlink_to(elsewhere / "a.jpg")
    (photos / "folder").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(photos)
    (photos / "broken.jpg").symlink_to(tmp_path / "gone")
    (photos / "itself.jpg").symlink_to(photos / "itself.jpg")
    os.mkfifo(photos / "pipe.jpg")
    (photos / "to pipe.jpg").symlink_to(photos / "pipe.jpg")
    assert contents(photos) == {
        "file.jpg": b"a",
        "folder/a.jpg": b"a",
        "broken.jpg": "unavailable",
        "itself.jpg": "unavailable",
    }
    before = versions(photos)
    (elsewhere / "a.jpg").write_bytes(b"longer")
    assert versions(photos)["file.jpg"] != before["file.jpg"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).write_bytes(b"a")
    assert contents(tmp_path) == {r"caf\xe9.jpg": b"a"}


def test_an_oversized_file_is_not_read(tmp_path):
    with (tmp_path / "a.tif").open("wb") as file:
        file.truncate(800_000_000)
    assert contents(tmp_path) == {"a.tif": "too_large"}
