"""Collections of any size, and what a command costs in all of its processes."""

import os
import re
import resource
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import psutil
import yaml

from benchmarks.harness import Bench
from salientshape.images.encoding import encode_photo
from salientshape.images.photos import decode

COMMAND = (sys.executable, "-m", "salientshape")
COLLECTIONS = ("keywords", "scenes", "web")
SAMPLE_SECONDS = 0.5
LARGE_PIXELS, LARGE_PHOTOS = 12_000_000, 30
GRAIN = 3.0  # Grey levels of noise, without which an enlarged photo is smoother than a camera's.

_done: dict[tuple, object] = {}


@dataclass(frozen=True)
class Cost:
    """Seconds and MiB. The client's figures include the scheduler, which runs in its process.

    A worker's memory is the sum of its own peak and that of its image process.
    """

    wall: float
    cpu: float
    client_cpu: float
    client_memory: float
    worker_memory: float


def once(key: tuple, make: Callable):
    if key not in _done:
        _done[key] = make()
    return _done[key]


def originals(bench: Bench) -> list[Path]:
    """The photos of all collections, mixed by their names, which are hashes."""
    found = (path for name in COLLECTIONS for path in bench.data.glob(f"{name}/*/images/*.jpg"))
    return once(("originals",), lambda: sorted(found, key=lambda path: path.name))


def photo_file(bench: Bench, index: int) -> Path:
    """One of endlessly many photos: those of the collections, then each wrapped around its edges.

    A mirrored or re-saved photo would be found as a copy, and spare the ranking its work.
    """
    file = bench.scratch / "pool" / f"{index:06}.jpg"
    if not file.exists():
        lap, place = divmod(index, len(originals(bench)))
        data = originals(bench)[place].read_bytes()
        if lap:
            photo = decode(data).photo
            shift = np.random.default_rng(lap).uniform(0.15, 0.85, 2) * photo.shape[:2]
            data = encode_photo(np.roll(photo, shift.astype(int), (0, 1)))
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data)
    return file


def enlarged(data: bytes) -> bytes:
    """A photo as a 12-megapixel JPEG."""
    photo = decode(data).photo
    scale = (LARGE_PIXELS * 3 / photo.size) ** 0.5
    large = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(0).standard_normal(large.shape, np.float32) * GRAIN
    return encode_photo(cv2.add(large, grain, dtype=cv2.CV_8U))


def collection(bench: Bench, photos: int, keywords: int = 1) -> Path:
    """The `datasets.yaml` of `keywords` folders, named k0, k1 and so on, of `photos` each."""
    folder = bench.scratch / f"collection-{keywords}x{photos}"
    datasets = folder / "datasets.yaml"
    if not datasets.exists():
        sketches = sorted(bench.data.glob("keywords/*/sketch.png"))
        entries = {}
        for keyword in range(keywords):
            (folder / f"k{keyword}").mkdir(parents=True)
            for index in range(keyword * photos, (keyword + 1) * photos):
                file = photo_file(bench, index)
                os.link(file, folder / f"k{keyword}" / file.name)
            sketch = str(sketches[keyword % len(sketches)])
            entries[f"k{keyword}"] = {"images": f"k{keyword}", "sketch": sketch}
        datasets.write_text(yaml.safe_dump({"keywords": entries}))
    return datasets


def folder_of(bench: Bench, photos: int) -> Path:
    return collection(bench, photos).parent / "k0"


def large_photos(bench: Bench) -> Path:
    """A folder of `LARGE_PHOTOS` photos of 12 megapixels."""
    folder = bench.scratch / "large"
    if not folder.exists():
        folder.mkdir()
        for file in folder_of(bench, LARGE_PHOTOS).iterdir():
            (folder / file.name).write_bytes(enlarged(file.read_bytes()))
    return folder


def job(bench: Bench, source: Path | str, *options: str) -> tuple[Path, Cost]:
    """The results and cost of `run` on two workers, or as `options` say. Each job runs once."""

    def run() -> tuple[Path, Cost]:
        out = Path(tempfile.mkdtemp(dir=bench.scratch))
        return out, cost("run", source, "--out", out, "--workers", "2", *options)

    once(("compiled",), lambda: _compile(bench))
    return once((source, *options), run)


def stored(bench: Bench, photos: int) -> Path:
    """The results of one keyword, k0, with that many photos."""
    return job(bench, collection(bench, photos))[0]


def python(code: str, env: dict | None = None) -> Cost:
    return cost(code, env=env, program=(sys.executable, "-c"))


def cost(*arguments: object, env: dict | None = None, program: tuple = COMMAND) -> Cost:
    cpu: dict[int, float] = {}
    memory: dict[int, float] = {}
    parents: dict[int, int] = {}
    before, started = _reaped_cpu(), time.perf_counter()
    with tempfile.TemporaryFile() as log:
        client = psutil.Popen(
            [*program, *map(str, arguments)], env=os.environ | (env or {}), stdout=log, stderr=log
        )
        ended = os.pidfd_open(client.pid)
        while not _is_readable(ended):
            with suppress(psutil.Error, OSError, TypeError):
                for process in (client, *client.children(recursive=True)):
                    cpu[process.pid] = sum(process.cpu_times()[:2])
                    parents[process.pid] = process.ppid()
                    memory[process.pid] = peak_memory(process.pid)
        wall = time.perf_counter() - started
        os.close(ended)
        cpu[client.pid] = sum(client.cpu_times()[:2])
        if client.wait():
            log.seek(0)
            raise subprocess.SubprocessError(log.read().decode()[-2000:])
    workers = [
        sum(memory.get(each, 0) for each in parents if pid in (each, parents[each]))
        for pid, parent in parents.items()
        if parent == client.pid
    ]
    # Samples miss each process's last moments, and the kernel's count misses any that is orphaned.
    total = max(sum(cpu.values()), _reaped_cpu() - before)
    return Cost(wall, total, cpu[client.pid], memory.get(client.pid, 0), max(workers, default=0))


def _compile(bench: Bench) -> None:
    cost("run", collection(bench, 70), "--out", bench.scratch / "compiled", "--workers", 1)


def _is_readable(descriptor: int) -> bool:
    return bool(select.select([descriptor], [], [], SAMPLE_SECONDS)[0])


def _reaped_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def peak_memory(pid: int) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
