import shutil
import sys
from contextlib import ExitStack

import pytest

from tests.support.commands import started
from tests.support.minio import free_port, wait_until

DASK = (sys.executable, "-m", "dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def photos(collection, tmp_path):
    """A folder `fish` of 12 photos that a test may change."""
    folder = tmp_path / "fish"
    folder.mkdir()
    for file in sorted((collection.parent / "fish/images").iterdir())[:12]:
        shutil.copy(file, folder)
    return folder


@pytest.fixture
def sketch(collection):
    return collection.parent / "fish/sketch.png"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and a function that starts a worker and waits for it."""
    from distributed import Client

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(name, *arguments, env=None):
            (tmp_path / name).mkdir()
            command = (*DASK, *arguments, *LOOPBACK)
            return stack.enter_context(started(*command, cwd=tmp_path / name, env=env))

        def worker(name, env=None):
            process = start(
                name, "worker", address, "--name", name, "--nthreads", 1, "--no-nanny", env=env
            )
            workers = lambda: client.scheduler_info(n_workers=-1)["workers"].values()  # noqa: E731
            wait_until(lambda: name in [each["name"] for each in workers()], pause=0.2)
            return process

        start("scheduler", "scheduler", "--port", port)
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        yield address, worker
