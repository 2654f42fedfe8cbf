import errno
import ntpath
import os
from types import SimpleNamespace

import pytest

from salientshape.errors import StorageError, UsageError
from salientshape.files import storage
from salientshape.files.storage import Location, absolute
from tests.pipeline.sources.support import serving
from tests.support.minio import KEY, free_port
from tests.support.relay import relay


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    return Location(
        str(tmp_path) if request.param == "local" else request.getfixturevalue("bucket")
    )


def test_names_are_literal(folder):
    for name in ("a1.jpg", "a[1].jpg", "sub/é *.jpg"):
        (folder / name).write(name.encode())
    assert {name: (folder / name).read().decode() for name in folder.files()} == {
        name: name for name in ("a1.jpg", "a[1].jpg", "sub/é *.jpg")
    }
    (folder / "a[1].jpg").remove()
    assert folder.names() == ["a1.jpg", "sub"]
    with pytest.raises(FileNotFoundError):
        (folder / "a[1].jpg").read()


@pytest.mark.parametrize(("code", "attempts"), [(errno.ECONNRESET, 3), (errno.ENOSPC, 1)])
def test_only_a_fault_that_may_pass_is_retried(tmp_path, code, attempts):
    faults = [OSError(errno.EACCES, "denied"), OSError(code, "second"), OSError(code, "first")]

    def action():
        raise faults.pop()

    with pytest.raises(StorageError):
        Location(str(tmp_path)).patient().attempt(action)
    assert 3 - len(faults) == attempts


def test_relative_paths_start_at_a_url_too():
    assert absolute("../photos", "s3://bucket/jobs/one") == "s3://bucket/jobs/photos"


def test_a_folder_that_cannot_be_listed_is_an_error_not_a_shorter_list(tmp_path, monkeypatch):
    for name in ("open/a.jpg", ".shut/b.jpg", "shut/c.jpg"):
        (Location(str(tmp_path)) / name).write(b"")
    scandir, shut = os.scandir, [".shut"]

    def refusing(path):
        if os.path.basename(path) in shut:
            raise PermissionError(errno.EACCES, "denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert sorted(Location(str(tmp_path)).files()) == ["open/a.jpg", "shut/c.jpg"]
    shut.append("shut")
    with pytest.raises(StorageError, match="shut"):
        Location(str(tmp_path)).files()


def test_a_wrong_secret_is_traced_to_its_variable(bucket, monkeypatch):
    monkeypatch.setenv("SALIENTSHAPE_OUTPUT_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("SALIENTSHAPE_OUTPUT_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(StorageError, match="see SALIENTSHAPE_OUTPUT_SECRET_ACCESS_KEY"):
        Location(f"{bucket}/a", "output").info()


def test_an_endpoint_needs_its_scheme(monkeypatch):
    monkeypatch.setenv("SALIENTSHAPE_INPUT_ENDPOINT_URL", "127.0.0.1:9")
    with pytest.raises(UsageError, match="http://"):
        Location("s3a://never-opened").info()


def test_windows_paths_get_forward_slashes(monkeypatch):
    windows = SimpleNamespace(path=ntpath, sep="\\", fspath=os.fspath)
    monkeypatch.setattr(storage, "os", windows)
    assert absolute(r"..\dog\*.jpg", "C:/jobs/one") == "C:/jobs/dog/*.jpg"
    assert absolute(r"zip://dog::D:\all.zip") == "zip://dog::D:/all.zip"
    assert absolute(r"photos\dog", "s3://bucket/jobs") == "s3://bucket/jobs/photos/dog"


def test_a_mistyped_bucket_is_named_and_not_created(bucket, s3_server):
    with pytest.raises(StorageError, match=f"there is no bucket '{bucket[5:]}-x'"):
        Location(f"{bucket}-x/results/a", "output").write(b"")
    assert not s3_server.filesystem().exists(f"{bucket}-x")


@pytest.mark.parametrize("hides_missing_files", [False, True])
def test_credentials_that_are_limited_to_a_prefix(
    bucket, s3_server, monkeypatch, hides_missing_files
):
    """MinIO answers 404 for a missing file under the prefix, and Amazon may answer 403."""
    (Location(bucket) / "other/a").write(b"theirs")
    with relay(s3_server.endpoint) as front:
        front.hides_missing_files = hides_missing_files
        limited = s3_server.limited_to(bucket, "team") | {"ENDPOINT_URL": front.url}
        for name, value in limited.items():
            monkeypatch.setenv(f"SALIENTSHAPE_OUTPUT_{name}", value)
        team = Location(f"{bucket}/team", "output")
        assert (team.info(), team.names(), team.files()) == (None, [], {})
        (team / "sub/a").write(b"ours")
        assert team.info()["type"] == (team / "sub").info()["type"] == "directory"
        assert (team.names(), list(team.files())) == (["sub"], ["sub/a"])
        assert ((team / "b").info(), (team / "b").read_json(), (team / "b").files()) == (
            None,
            None,
            {},
        )
        with pytest.raises(StorageError, match="policy") as caught:
            Location(f"{bucket}/other/a", "output").read()
    assert "SECRET" not in str(caught.value)


def test_every_request_rides_out_a_passing_fault(bucket, s3_server, monkeypatch):
    monkeypatch.setattr(storage, "FIRST_PATIENCE", 0)
    with relay(s3_server.endpoint) as front:
        monkeypatch.setenv("SALIENTSHAPE_OUTPUT_ENDPOINT_URL", front.url)
        folder = Location(bucket, "output")
        file = folder / "a"
        for action in (lambda: file.write(b"a"), file.read, file.info, folder.files, folder.names):
            front.faults = [500, 502]
            assert action() or file.read() == b"a"
            assert not front.faults


def test_a_server_that_never_answered_is_soon_given_up(monkeypatch):
    monkeypatch.setattr(storage, "FIRST_PATIENCE", 0)
    with pytest.raises(StorageError, match="Cannot connect"):
        Location(f"http://127.0.0.1:{free_port()}/a.csv").info()


def test_a_web_servers_fault_is_no_missing_file():
    with serving() as server:
        server.pages = {"/busy": [503, 503, b"a"], "/shut": 403}
        assert Location(f"{server.url}/busy").info()["size"] == 1
        assert Location(f"{server.url}/gone").info() is None
        with pytest.raises(StorageError, match="403") as caught:
            Location(f"{server.url}/shut?k=hunter2").info()
    assert "hunter2" not in str(caught.value)


def test_a_streamed_file_replaces_the_old_one_only_if_it_is_finished(folder):
    file = folder / "sub/large"
    with file.replacing() as stream:
        stream.write(b"old")
    with pytest.raises(KeyboardInterrupt), file.replacing() as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    with pytest.raises(StorageError, match="space"), file.replacing():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert (file.read(), [*folder.files()]) == (b"old", ["sub/large"])
