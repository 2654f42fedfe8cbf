import os
import uuid

import pytest
from hypothesis import settings

from salientshape.demo.collection import write_collection
from salientshape.results import Results
from tests.support import minio
from tests.support.commands import run_serially

for name in [name for name in os.environ if name.startswith(("AWS_", "SALIENTSHAPE_", "DASK_"))]:
    del os.environ[name]
S3_PORT = minio.free_port()
os.environ.update(minio.SEALED, AWS_ENDPOINT_URL=f"http://127.0.0.1:{S3_PORT}")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--neural", action="store_true", help="also download and test the models")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


def pytest_runtest_setup(item):
    if item.get_closest_marker("neural") and not item.config.getoption("neural"):
        pytest.skip("needs the pretrained models: pass --neural")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session")
def needs_minio():
    if not minio.program():
        pytest.skip("needs MinIO: install micromamba or conda, and run `make test` again")


@pytest.fixture(scope="session")
def s3_server(needs_minio, tmp_path_factory):
    """MinIO, as the S3 endpoint of this process and of those that it starts."""
    with minio.Minio(tmp_path_factory.mktemp("minio"), port=S3_PORT) as server:
        yield server


@pytest.fixture
def bucket(s3_server):
    """The URL of a new, empty bucket."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    s3_server.filesystem().mkdir(name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    """The `datasets.yaml` of 60 synthetic photos each of fish and starfish. Do not change them."""
    return write_collection(tmp_path_factory.mktemp("collection"), 60, ("fish", "starfish"))


@pytest.fixture(scope="session")
def results(collection, tmp_path_factory):
    """The results of `collection`, from a serial run. Do not change them."""
    out = tmp_path_factory.mktemp("results")
    run_serially(collection, out, batch_size=25)
    return Results(out)


@pytest.fixture(scope="module")
def own_client():
    """A user's Dask client, with its one worker in this process."""
    from distributed import Client

    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, threads_per_worker=1, **local) as client:
        yield client
