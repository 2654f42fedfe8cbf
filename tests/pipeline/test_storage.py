import errno

import pytest

from salientshape.errors import StorageError
from salientshape.redaction import redact
from salientshape.storage import Location, absolute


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


def test_credentials_are_taken_out_of_text():
    text = "GET https://me:p%40ss@host/a@2x.jpg?X-Amz-Signature=abc&size=9&api_key=def failed"
    assert redact(text) == (
        "GET https://host/a@2x.jpg?X-Amz-Signature=REDACTED&size=9&api_key=REDACTED failed"
    )
