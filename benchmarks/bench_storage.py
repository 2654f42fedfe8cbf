"""Photos and results on an S3 server that answers each request 30 ms late."""

import asyncio
import threading
from collections.abc import Iterator

from benchmarks.harness import Bench, Row, at_least
from benchmarks.jobs import cost, folder_of, stored
from tests.support.minio import SEALED, Minio, free_port

PHOTOS = 3000
DELAY = 0.030
_METHODS = (b"GET /", b"PUT /", b"HEAD /", b"POST /", b"DELETE /")


def measure(bench: Bench) -> Iterator[Row]:
    """On one worker, which leaves the other core to MinIO and the delaying proxy."""
    folder = folder_of(bench, PHOTOS)
    options = ("--workers", "1", "--sketch", str(bench.data / "keywords/horse/sketch.png"))
    stored(bench, 10)  # Compiles the kernels.
    with Minio(bench.scratch / "minio") as server:
        files = server.filesystem()
        files.mkdir("bench")
        files.put(str(folder), "bench/photos", recursive=True)
        env = SEALED | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{_delaying_proxy(server.port)}"}
        remote = cost("run", "s3://bench/photos", "--out", "s3://bench/out", *options, env=env)
    local = cost("run", folder, "--out", bench.scratch / "on-disk", *options)
    yield at_least(
        "throughput on S3 with 30 ms added / on local disk", local.wall / remote.wall, 0.8
    )
    yield bench.timed("CPU per photo on S3", remote.cpu / PHOTOS)


def _delaying_proxy(target: int) -> int:
    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while data := await reader.read(1 << 20):
                if data.startswith(_METHODS):
                    await asyncio.sleep(DELAY)
                writer.write(data)
                await writer.drain()
        finally:
            writer.close()

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        replies, requests = await asyncio.open_connection("127.0.0.1", target, limit=1 << 20)
        await asyncio.gather(
            carry(reader, requests), carry(replies, writer), return_exceptions=True
        )

    port, loop = free_port(), asyncio.new_event_loop()
    loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", port, limit=1 << 20))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return port
