"""`dask scheduler` and `dask worker` as processes of their own, sharing only the S3 server."""

import shutil
from pathlib import Path

import psutil

import salientshape_ops
from salientshape.results import Results
from tests.support.commands import COMMAND, cli, started
from tests.support.minio import wait_until


def test_workers_come_and_go_and_unfit_ones_are_named(
    cluster, collection, results, bucket, s3_server, tmp_path
):
    address, worker = cluster
    files = s3_server.filesystem()
    files.put(str(collection.parent), f"{bucket}/in", recursive=True)
    command = ("run", f"{bucket}/in/datasets.yaml", "--out", f"{bucket}/out", "--batch-size", 6)
    first = worker("first")

    other_code = tmp_path / "other/salientshape_ops"
    shutil.copytree(Path(salientshape_ops.__file__).parent, other_code)
    (other_code / "addition.py").write_text("NEW = True")
    unfit = [
        worker("newer", {"PYTHONPATH": str(other_code.parent)}),
        worker(
            "locked-out",
            {
                "SALIENTSHAPE_OUTPUT_ACCESS_KEY_ID": "x",
                "SALIENTSHAPE_OUTPUT_SECRET_ACCESS_KEY": "wrong-secret",
                "SALIENTSHAPE_INPUT_ANONYMOUS": "1",
            },
        ),
    ]
    lines = cli(*command, "--scheduler", address, status=1).stderr.splitlines()
    assert any("worker newer" in line and "salientshape version" in line for line in lines)
    assert any("worker locked-out" in line and "the output" in line for line in lines)
    assert any("worker locked-out" in line and "the input" in line for line in lines)
    assert not any("worker first" in line or "wrong-secret" in line for line in lines)
    assert not files.exists(f"{bucket}/out/rounds")
    for process in unfit:
        process.kill()
        process.wait()

    with started(*COMMAND, *command, env={"DASK_SCHEDULER_ADDRESS": address}) as process:
        wait_until(lambda: files.find(f"{bucket}/out/rounds") or process.poll() is not None)
        assert not psutil.Process(process.pid).children()
        first.kill()
        worker("second")
        assert process.wait(300) == 0, process.output()
    objects = Results(f"{bucket}/out").objects()
    assert objects.drop_columns("url").equals(results.objects().drop_columns("url"))


def test_a_local_cluster_listens_on_loopback_only_and_equals_the_serial_run(
    collection, results, out
):
    with started(
        *COMMAND, "run", collection, "--out", out, "--workers", 3, "--batch-size", 7
    ) as process:
        wait_until(lambda: (out / "rounds").exists())
        client = psutil.Process(process.pid)
        sockets = [s for each in (client, *client.children()) for s in each.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        assert process.wait(300) == 0, process.output()
        assert "fish: round 1, 60 of 60 photos" in process.output()
    assert Results(out).objects().equals(results.objects())
    for table in ("rounds", "priors"):
        query = f"FROM {table} ORDER BY ALL"
        assert Results(out).sql(query).equals(results.sql(query))
