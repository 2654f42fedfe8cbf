import base64
import io
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import cv2
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from salientshape.errors import SalientShapeError
from salientshape.export.cutouts import cutout_file
from salientshape.images.encoding import encode_grey
from salientshape.results import Results
from salientshape.store.layout import Store
from salientshape.views.web import cache, downloads, guard
from salientshape.views.web.captions import captions, download_name
from salientshape.views.web.server import serve_results
from tests.pipeline.sources.support import serving
from tests.support import odd
from tests.support.app import client_of, listed
from tests.support.commands import run_serially

CIRCLE = encode_grey(cv2.circle(np.full((200, 200), 255, np.uint8), (100, 100), 60, 0, 3))


@pytest.fixture(scope="module")
def client(results):
    return client_of(results.store.root.url)


def test_pages_follow_the_ranks(client, results):
    images = results.objects("starfish", ["image"])["image"].to_pylist()
    page = listed(client, keyword="starfish", start=50, count=20)
    assert [photo["image"] for photo in page] == images[50:]
    mixed = [(photo["keyword"], photo["rank"]) for photo in listed(client, start=3, count=3)]
    assert mixed == [("starfish", 2), ("fish", 3), ("starfish", 3)]
    beyond = client.get("/api/photos?start=999").json()
    assert (beyond["photos"], beyond["total"]) == ([], 120)


def test_neighbours_walk_the_listing(client):
    wanted = {"filter": "all", "name": "1.JPG"}
    urls = [photo["url"] for photo in listed(client, **wanted)]
    assert len(urls) > 2
    for at, url in enumerate(urls):
        photo = client.get(f"/api/{url}", params=wanted).json()
        found = [each and each["url"] for each in (photo["previous"], photo["next"])]
        assert found == [None, *urls, None][at : at + 3 : 2]


@pytest.mark.parametrize(
    ("images", "shown", "files"),
    [
        (["a/x.jpg", "b/x.jpg", "b/y.jpg"], ["a/x.jpg", "b/x.jpg", "y.jpg"], ["a_x", "b_x", "y"]),
        (["x.jpg", "a/x.jpg", "x.png"], ["x.jpg", "a/x.jpg", "x.png"], ["x.jpg", "a_x", "x.png"]),
        (
            ["http://h/p/a%20b.jpg", "http://h/1/x.jpg", "http://h/2/x.jpg"],
            ["a b.jpg", "1/x.jpg", "2/x.jpg"],
            ["a b", "1_x", "2_x"],
        ),
    ],
)
def test_names_are_short_and_distinct(images, shown, files):
    column, indices = pa.chunked_array([images]), range(len(images))
    assert [*captions(column, indices).values()] == shown
    assert [download_name("k", column, at) for at in indices] == [f"k_{n}.png" for n in files]


@given(st.lists(st.from_regex(r"(https?://)?[aAb_/.(é]{1,6}", fullmatch=True), unique=True))
def test_no_two_photos_share_a_caption_on_any_page(images):
    column = pa.chunked_array([images], pa.string())
    shown = captions(column, range(len(images)))
    assert len(set(shown.values())) == len(images)
    for index, caption in shown.items():
        assert images[index].endswith(caption) and captions(column, [index]) == {index: caption}


@pytest.mark.parametrize("keyword", [{}, {"keyword": "fish"}])
def test_search_answers_as_query_does(client, results, collection, keyword):
    sketch = collection.parent / "starfish" / "sketch.png"
    found = client.post("/api/search", params=keyword, content=sketch.read_bytes()).json()
    assert [(each["keyword"], each["image"], each["distance"]) for each in found["photos"]] == [
        (each.keyword, each.image, each.distance) for each in results.query(sketch, **keyword)
    ]
    opened = client.post("/api/silhouette?name=a.png", content=sketch.read_bytes()).json()
    assert opened["silhouette"] == found["silhouette"]
    filled = base64.b64decode(opened["silhouette"].partition(",")[2])
    again = client.post("/api/search", params=keyword | {"filled": True}, content=filled)
    assert again.json() == found


def test_an_unfinished_drawing_gets_a_hint(client):
    line = encode_grey(cv2.line(np.full((200, 200), 255, np.uint8), (20, 90), (170, 100), 0, 1))
    answer = client.post("/api/search", content=line)
    assert answer.status_code == 200 and "outline" in answer.json()["hint"]


def test_wrong_requests_are_explained(client, monkeypatch):
    assert "Cannot read" in client.post("/api/search", content=b"text").json()["detail"]
    assert client.post("/api/search?filled=1", content=CIRCLE).status_code == 400
    assert "Did you mean 'fish'" in client.get("/api/photos?keyword=fsh").json()["detail"]
    assert client.post("/api/search?top=100000", content=CIRCLE).status_code == 422
    monkeypatch.setattr(guard, "MAX_BODY_BYTES", 100)
    assert client.post("/api/search", content=iter([CIRCLE])).status_code == 413


def test_each_view_is_a_picture_of_its_own(client, results):
    [photo] = listed(client, keyword="fish", start=4, count=1)
    views = ("photo", "outline", "cutout", "saliency")
    files = [client.get(f"/{photo['url']}/{view}").content for view in views]
    assert len(set(files)) == 4
    [copy] = results.stored("fish").copies([photo["image"]])
    shown, stored = (np.asarray(Image.open(io.BytesIO(each)), int) for each in (files[0], copy))
    assert np.abs(shown - stored).mean() < 4


def test_nothing_else_is_served(client):
    key = listed(client)[0]["url"].split("/")[1]
    paths = ["salientshape.json", "%2e%2e/app.py", "docs", "openapi.json", "photos/other/1/photo"]
    paths += [f"photos/{key}/0000.jpg/photo", f"api/photos/{key}/1", f"api/sketches/{key}/1"]
    assert {path: client.get(f"/{path}").status_code for path in paths} == dict.fromkeys(paths, 404)
    assert client.get(f"/api/sketches/{key}/0").status_code == 200


def test_a_damaged_keyword_and_moved_results_are_said(results, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "RECHECK_SECONDS", 0)
    out = shutil.copytree(results.store.root.url, tmp_path / "out")
    client = client_of(out)
    (out / "objects/keyword=fish/part-0.parquet").write_bytes(b"PAR1")
    assert {photo["keyword"] for photo in listed(client)} == {"starfish"}
    [notice] = client.get("/api/results").json()["notices"]
    assert "'fish'" in notice and "damaged" in notice
    assert client.get("/api/photos?keyword=fish").json() == {"detail": notice}

    out.rename(tmp_path / "elsewhere")
    assert "no longer at" in client.get("/api/results").json()["detail"]
    (tmp_path / "elsewhere").rename(out)
    assert len(listed(client)) == 60


@pytest.mark.parametrize(
    ("bound", "host", "status"),
    [
        ("127.0.0.1", "localhost:8000", 200),
        ("127.0.0.1", "[::1]:8000", 200),
        ("127.0.0.1", "[::1]", 200),
        ("127.0.0.1", "other.example", 400),
        ("127.0.0.1", "localhost.other.example:8000", 400),
        ("127.0.0.1", "192.0.2.7:8000", 400),
        ("127.0.0.1", "", 400),
        ("0.0.0.0", "192.0.2.7:8000", 200),
        ("0.0.0.0", "other.example:8000", 400),
        ("Desk.example", "desk.example:8000", 200),
    ],
)
def test_only_our_names_are_answered(results, bound, host, status):
    """The client calls the app in this process: these hosts are only text."""
    answer = client_of(results.store.root.url, bound).get("/", headers={"host": host})
    assert answer.status_code == status
    assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_other_sites_may_not_post(client):
    for origin, status in (("http://other.example", 403), ("http://127.0.0.1:8000", 200)):
        answer = client.post("/api/search", content=CIRCLE, headers={"origin": origin})
        assert answer.status_code == status


def test_download_is_the_export_until_the_original_is_gone(collection, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    original = photos / odd.PHOTO
    Image.open(collection.parent / "fish/images/0000.jpg").resize((800, 600)).save(original)
    run_serially(photos, tmp_path / "out", rounds=0)
    client = client_of(tmp_path / "out")
    url = f"/{listed(client)[0]['url']}/download"

    answer = client.get(url)
    mask = Results(tmp_path / "out").objects()["mask"][0].as_py()
    assert answer.content == cutout_file(original.read_bytes(), mask)
    assert "x-original-error" not in answer.headers
    kind, name = answer.headers["content-disposition"].split("; filename*=UTF-8''")
    assert (kind, unquote(name)) == ("attachment", f"photos_{odd.PHOTO[:-4]}.png")
    assert not set(name) & set("\"<>;' ")

    for spoil in (
        lambda: Image.new("RGB", (800, 600)).save(original),
        lambda: shutil.rmtree(photos),
    ):
        spoil()
        for each in (client, client_of(tmp_path / "out")):
            answer = each.get(url)
            image = Image.open(io.BytesIO(answer.content))
            assert "x-original-error" in answer.headers and image.size == (400, 300)
            assert "small" in answer.headers["content-disposition"]


def test_a_silent_host_holds_up_only_its_own_download(photos, tmp_path, monkeypatch):
    asked, release = threading.Event(), threading.Event()
    with serving() as host, ThreadPoolExecutor() as pool:
        host.pages = {f"/{file.name}": file.read_bytes() for file in sorted(photos.iterdir())[:3]}
        (tmp_path / "list.txt").write_text("\n".join(host.url + path for path in host.pages))
        run_serially(tmp_path / "list.txt", tmp_path / "out", rounds=0, allow_private_urls=True)
        shutil.rmtree(tmp_path / "out/originals")  # As in results of format 1.
        client = client_of(tmp_path / "out")
        urls = {photo["label"]: f"/{photo['url']}/download" for photo in listed(client)}
        host.pages |= {"/0000.jpg": lambda _: (asked.set(), release.wait()), "/0001.jpg": 503}

        stuck = pool.submit(client.get, urls["0000.jpg"])
        assert asked.wait(30)
        assert "x-original-error" not in client.get(urls["0002.jpg"]).headers
        assert not stuck.done()
        assert "503" in client.get(urls["0001.jpg"]).headers["x-original-error"]
        monkeypatch.setattr(downloads, "ORIGINAL_SECONDS", 0.1)
        assert "did not arrive" in unquote(client.get(urls["0000.jpg"]).headers["x-original-error"])
        host.pages["/0000.jpg"] = 404
        release.set()


def test_a_run_may_publish_while_it_serves(collection, tmp_path, monkeypatch):
    out = Store.claim(str(tmp_path / "results")).root.url
    waiting = client_of(out)
    assert waiting.get("/api/results").json()["keywords"] == []
    assert waiting.post("/api/search", content=CIRCLE).json()["photos"] == []

    odd.odd_results(collection, tmp_path, rounds=0)
    client = client_of(out)
    before = listed(client)
    assert len(before) == 8
    (tmp_path / "photos" / odd.PHOTO).rename(tmp_path / "photos" / "renamed.jpg")
    run_serially(tmp_path / "photos", out, [odd.KEYWORD], rounds=0)

    # A photo's address outlasts the run, and no other photo takes over that of one that is gone.
    monkeypatch.setattr(cache, "RECHECK_SECONDS", 0)
    gone = [each["image"] for each in before if client.get(f"/api/{each['url']}").is_error]
    assert gone == [odd.PHOTO]
    found = client.post("/api/search", content=CIRCLE).json()["photos"]
    assert "renamed.jpg" in [photo["image"] for photo in found]
    assert {client.get(f"/{photo['url']}/outline").status_code for photo in found} == {200}
    assert [each["photos"] for each in waiting.get("/api/results").json()["keywords"]] == [8]


def test_rows_that_a_run_has_replaced_are_not_mixed_with_its_own(photos, tmp_path, monkeypatch):
    run_serially(photos, tmp_path / "out", rounds=0)
    monkeypatch.setattr(cache, "RECHECK_SECONDS", 1000)
    client = client_of(tmp_path / "out")
    (photos / listed(client)[0]["image"]).unlink()
    run_serially(photos, tmp_path / "out", rounds=0)
    answers = [
        each.post("/api/search", content=CIRCLE).json()
        for each in (client, client_of(tmp_path / "out"))
    ]
    assert answers[0] == answers[1] and answers[0]["photos"]


def test_a_taken_port_is_explained(results):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SalientShapeError, match="another --port"):
            serve_results(results.store.root.url, "127.0.0.1", port, print)
