"""The TLS recipe of docs/cluster.md, with the manifests' own commands as real processes."""

import json
import os
import socket
import ssl
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, suppress
from string import Template

import psutil
import pytest

from salientshape.results import Results
from tests.deploy.test_files import DEPLOY, manifests
from tests.support.certificates import make_certificate
from tests.support.commands import cli
from tests.support.minio import free_port, wait_until


def tls_environment(folder):
    make_certificate(folder)
    lines = Template((DEPLOY / "tls.env").read_text()).substitute(TLS=folder).splitlines()
    return dict(line.split("=", 1) for line in lines if not line.startswith("#"))


def stop(process):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The folder of certificates, the scheduler's port, its HTTP address, and the variables."""
    folder, port, web = tmp_path_factory.mktemp("tls"), free_port(), f"127.0.0.1:{free_port()}"
    variables = tls_environment(folder) | {
        "DASK_SCHEDULER_ADDRESS": f"tls://127.0.0.1:{port}",
        "DASK_CONFIG": str(DEPLOY / "dask.yaml"),
    }
    loopback = {
        "scheduler": ["--port", str(port), "--dashboard-address", web],
        "worker": ["--dashboard-address", "127.0.0.1:0"],
    }
    with ExitStack() as stack:
        for role, options in loopback.items():
            container = manifests()["DaskCluster"]["spec"][role]["spec"]["containers"][0]
            own = {each["name"]: each["value"] for each in container.get("env", [])}
            process = subprocess.Popen(
                [sys.executable, "-m", *container["args"], "--host", "127.0.0.1", *options],
                env=os.environ | variables | own,
                cwd=tmp_path_factory.mktemp(role),
            )
            stack.callback(stop, process)
        wait_until(lambda: has_worker(web), pause=0.2)
        yield folder, port, web, variables


def get(url):
    with urllib.request.urlopen(url, timeout=30) as response:
        return response.read()


def has_worker(web):
    with suppress(OSError):
        return json.loads(get(f"http://{web}/api/v1/get_workers"))["num_workers"]


def test_a_run_over_tls(cluster, collection, tmp_path):
    *_, web, variables = cluster
    cli("run", collection, "--out", tmp_path, "--keyword", "fish", "--limit", 4, env=variables)
    assert Results(tmp_path).stored("fish").record.readable == 4
    workers = json.loads(get(f"http://{web}/api/v1/get_workers"))["workers"]
    assert [worker["address"][:6] for worker in workers] == ["tls://"]


def test_the_scheduler_answers_the_probe_and_the_autoscaler(cluster):
    assert get(f"http://{cluster[2]}/health") == b"ok"
    assert "workers" in json.loads(get(f"http://{cluster[2]}/api/v1/adaptive_target"))


def test_only_the_clusters_own_certificate_is_let_in(cluster, tmp_path):
    folder, port, *_ = cluster

    def is_greeted(*certificate):
        context = ssl.create_default_context(cafile=folder / "ca.pem")
        context.check_hostname = False
        if certificate:
            context.load_cert_chain(*certificate)
        with (
            suppress(ssl.SSLError, ConnectionError),
            socket.create_connection(("127.0.0.1", port), timeout=30) as plain,
            context.wrap_socket(plain) as connection,
        ):
            return bool(connection.recv(1))
        return False

    assert is_greeted(folder / "cert.pem", folder / "key.pem")
    assert not is_greeted()
    assert not is_greeted(*make_certificate(tmp_path))
