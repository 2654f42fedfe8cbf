"""Exports and `segment` on `dask worker` processes, which share only S3 with their client."""

import logging
import os
import signal
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from distributed import Client

from salientshape import Results, SalientShapeError, StorageError
from salientshape.cluster.choice import Compute
from salientshape.export import tasks
from salientshape.export.cutters import make_cutter
from salientshape.export.destination import STAGING
from salientshape.export.segment import segment_files
from salientshape.files import probes
from salientshape.files.marks import MANIFEST
from tests.pipeline.export.support import contents
from tests.support.commands import COMMAND, run_serially, started
from tests.support.minio import wait_until

LOCKED_OUT = {
    "SALIENTSHAPE_OUTPUT_ACCESS_KEY_ID": "x",
    "SALIENTSHAPE_OUTPUT_SECRET_ACCESS_KEY": "wrong-secret",
}


def files_of(folder):
    return {path: data for path, data in contents(folder).items() if data is not False}


def test_a_cluster_makes_the_same_files_though_a_worker_dies_and_the_user_interrupts(
    cluster, photos, bucket, s3_server, tmp_path, out
):
    address, worker = cluster
    files, to, other = s3_server.filesystem(), f"{bucket}/set", f"{bucket}/other"
    files.put(str(photos), f"{bucket}/fish", recursive=True)
    run_serially(f"{bucket}/fish", f"{bucket}/results", rounds=0)
    results = Results(f"{bucket}/results")
    export = (*COMMAND, "export", f"{bucket}/results", "--format", "coco", "--all", "--to")

    def stored(url):
        return {path.split("/", 2)[2]: files.cat_file(path) for path in files.find(url)}

    unfit = worker("locked-out", LOCKED_OUT)
    with pytest.raises(SalientShapeError, match="worker locked-out") as refusal:
        results.export(to, "coco", all=True, scheduler=address)
    assert "the output" in str(refusal.value) and "wrong-secret" not in str(refusal.value)
    assert not stored(to)
    unfit.kill()
    unfit.wait()

    first = worker("first")
    with started(*export, to, env={"DASK_SCHEDULER_ADDRESS": address}) as process:
        wait_until(lambda: files.find(f"{to}/{STAGING}") or process.poll() is not None)
        assert not psutil.Process(process.pid).children()
        os.killpg(first.pid, signal.SIGKILL)
        second = worker("second")
        assert process.wait(300) == 0, process.output()
    results.export(out, "coco", all=True)
    assert stored(to) == files_of(out) and MANIFEST in files_of(out)

    remote = Compute(scheduler=address)
    list(segment_files([f"{bucket}/fish"], f"{bucket}/masks", make_cutter(), remote))
    list(segment_files([str(photos)], str(tmp_path / "masks"), make_cutter()))
    assert stored(f"{bucket}/masks") == files_of(tmp_path / "masks")
    assert len(files_of(tmp_path / "masks")) == 12

    # The image process is held still, so that the signal comes while a task is running.
    [child] = psutil.Process(second.pid).children()
    child.suspend()
    with Client(address, set_as_default=False) as client:

        def is_busy():
            return any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())

        try:
            with started(*export, other, "--scheduler", address) as process:
                wait_until(is_busy, pause=0.2)
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 130, process.output()
        finally:
            child.resume()
        wait_until(lambda: not is_busy())
    assert not stored(other)


def test_on_a_users_client_photos_fail_one_by_one_and_edits_are_found(
    own_client, fresh, photos, out
):
    (photos / "0000.jpg").unlink()
    done = fresh.export(out, "masks", client=own_client)
    assert done.photos == 11 and [each.status for each in done.failures.values()] == ["unavailable"]
    (out / "fish/0001.png").write_bytes(b"mine")
    with pytest.raises(SalientShapeError, match="changed after it was exported"):
        fresh.export(out, "masks", client=own_client)
    assert own_client.status == "running"


def test_a_folder_that_is_not_the_clients_is_refused(own_client, fresh, photos, out, monkeypatch):
    """As on another machine, the worker finds nothing where it looks for the client's file."""
    require = probes.require_same_place
    monkeypatch.setattr(probes, "require_same_place", lambda at: require(replace(at, below="x")))
    with pytest.raises(SalientShapeError, match="is not the client's folder"):
        fresh.export(out, "masks", client=own_client)
    with pytest.raises(SalientShapeError, match="is not the client's folder"):
        list(segment_files([str(photos)], str(out), make_cutter(), Compute(client=own_client)))
    assert not out.exists()


def test_a_hiccup_in_a_workers_own_check_does_not_end_an_export(
    own_client, fresh, out, monkeypatch
):
    outcomes = iter([None, StorageError("busy"), None])  # The first is the client's survey.

    def probe(_):
        if fault := next(outcomes):
            raise fault

    monkeypatch.setattr(tasks, "probe_output", probe)
    assert fresh.export(out, "masks", client=own_client).photos == 12
    assert not [*outcomes]


def test_a_tasks_error_shows_no_credential(own_client, results, out, monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("https://user:secret@example.org/a?token=secret")

    monkeypatch.setattr(tasks, "_read_labels", fail)
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    with pytest.raises(SalientShapeError, match=r"RuntimeError.*example\.org") as error:
        results.export(out, "masks", client=own_client)
    assert "secret" not in str(error.value) + caplog.text and not out.exists()


def test_a_small_local_export_imports_no_dask(results, out):
    script = (
        "import sys, salientshape\n"
        "salientshape.Results(sys.argv[1]).export(sys.argv[2], 'saliency', top=2)\n"
        "assert not {'dask', 'distributed'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, results.store.root.url, out], check=True)
