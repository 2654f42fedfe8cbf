"""Every command, method, source and export, each beside its floor.

One thing changes at a time from the usual job. Times are the CPU seconds of all processes.
"""

import functools
import http.server
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks import floors
from benchmarks.harness import Bench, Row, in_g
from benchmarks.jobs import Cost, collection, cost, enlarged, job, stored
from salientshape.export.formats import FORMATS
from salientshape_ops.saliency.methods import METHODS

SIZES = (10, 3000, 30_000)
SOME = 500  # Photos where a row shows a cost per photo, and its growth is shown elsewhere.
LARGE = 40  # 12-megapixel photos.
THUMBNAIL = 100
SAMPLE = 60


def measure(bench: Bench) -> Iterator[Row]:
    for part in (_runs, _sources, _segments, _readers, _exports, _first_run):
        for what, spent, floor in part(bench):
            times = spent.cpu / floor
            measured = (
                f"{spent.cpu:,.1f} s CPU = {in_g(spent.cpu / bench.g)}; {spent.wall:,.1f} s wall"
            )
            yield Row(what, measured, f"{times:.1f} × its floor of {floor:,.1f} s", times <= 2)


_Timed = Iterator[tuple[str, Cost, float]]


def _folder(bench: Bench, photos: int) -> Path:
    return collection(bench, photos).parent / "k0"


def _resized(bench: Bench, name: str) -> Path:
    """A folder of `thumbnails` or of `large` photos."""
    folder = bench.scratch / name
    if not folder.exists():
        folder.mkdir()
        for file in sorted(_folder(bench, 3000).iterdir())[: LARGE if name == "large" else None]:
            if name == "large":
                (folder / file.name).write_bytes(enlarged(file.read_bytes()))
            else:
                photo = cv2.imread(str(file))
                scale = THUMBNAIL / max(photo.shape)
                cv2.imwrite(str(folder / file.name), cv2.resize(photo, None, fx=scale, fy=scale))
    return folder


@functools.cache
def _per_photo(folder: Path, method: str = "learned", rounds: int = 2) -> float:
    files = sorted(folder.iterdir())[:SAMPLE]
    reduced = cv2.IMREAD_REDUCED_COLOR_8 if rounds and folder.name == "large" else cv2.IMREAD_COLOR
    return floors.decoding(files, reduced) + floors.cutting(files, method, rounds)


def _run_floor(bench: Bench, photos: int, method: str = "learned") -> float:
    return floors.job_start() + photos * _per_photo(_folder(bench, SOME), method)


def _runs(bench: Bench) -> _Timed:
    for size in SIZES:
        yield (
            f"`run`, {size:,} photos",
            job(bench, collection(bench, size))[1],
            _run_floor(bench, size),
        )
    for size in (10, 3000):
        call = f"submit({str(collection(bench, size))!r}, {str(bench.scratch / f'api-{size}')!r})"
        spent = cost(f"from salientshape import submit; {call}", program=floors.PYTHON)
        yield f"Python `submit`, {size:,} photos", spent, _run_floor(bench, size)
    for name, size, title in (("thumbnails", 3000, "thumbnails"), ("large", LARGE, "12 MP photos")):
        folder = _resized(bench, name)
        floor = floors.job_start() + size * _per_photo(folder)
        yield f"`run`, {size:,} {title}", job(bench, folder)[1], floor
    for method in METHODS[1:]:
        cost("segment", bench.sample[0], "--out", bench.scratch / "warm", "--saliency", method)
        spent = job(bench, collection(bench, SOME), "--saliency", method)[1]
        yield f"`run --saliency {method}`, {SOME} photos", spent, _run_floor(bench, SOME, method)


class _QuietFiles(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass


def _sources(bench: Bench) -> _Timed:
    folder, floor = _folder(bench, SOME), _run_floor(bench, SOME)
    for kind in ("zip", "tar"):
        archive = shutil.make_archive(str(bench.scratch / "archive"), kind, folder)
        yield f"`run`, a {kind} of {SOME} photos", job(bench, archive)[1], floor
    handler = functools.partial(_QuietFiles, directory=str(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = (f"http://127.0.0.1:{server.server_port}/{file.name}\n" for file in folder.iterdir())
        (bench.scratch / "urls.txt").write_text("".join(urls))
        spent = job(bench, bench.scratch / "urls.txt", "--allow-private-urls")[1]
        server.shutdown()
    yield f"`run`, a list of {SOME} URLs", spent, floor


def _segments(bench: Bench) -> _Timed:
    start = floors.start("kernels")
    cases = [(f"{size:,} photos", _folder(bench, size), size) for size in (10, 3000)]
    for title, folder, size in (*cases, (f"{LARGE} 12 MP photos", _resized(bench, "large"), LARGE)):
        each = _per_photo(folder, rounds=0) + floors.encoding(sorted(folder.iterdir())[:5], 1)
        spent = cost("segment", folder, "--out", bench.scratch / f"masks-{size}")
        yield f"`segment`, {title}", spent, start + size * each
    folder = _folder(bench, SOME)
    loop = f"for file in pathlib.Path({str(folder)!r}).iterdir(): salientshape.cut(file)"
    spent = cost(f"import pathlib, salientshape\n{loop}", program=floors.PYTHON)
    yield f"Python `cut`, {SOME} photos", spent, start + SOME * _per_photo(folder, rounds=0)
    spent = cost("segment", folder, "--out", bench.scratch / "prior", "--prior", stored(bench, 10))
    yield f"`segment --prior`, {SOME} photos", spent, start + SOME * _per_photo(folder, rounds=1)


def _readers(bench: Bench) -> _Timed:
    sketch = str(bench.data / "keywords/horse/sketch.png")
    tables, both = floors.start("tables"), floors.start("tables", "kernels")
    for size in SIZES:
        results = stored(bench, size)
        sql = f"from salientshape import Results; Results({str(results)!r}).sql('FROM objects')"
        yield f"`status`, {size:,} photos", cost("status", results), tables
        yield f"`query`, {size:,} photos", cost("query", results, "--sketch", sketch), both
        yield f"`report`, {size:,} photos", cost("report", results), both
        yield f"Python `sql`, all of {size:,} rows", cost(sql, program=floors.PYTHON), tables
    results = job(bench, bench.data / "keywords/datasets.yaml")[0]
    masks = sorted(bench.data.glob("keywords/*/masks/*.png"))
    # Each label is compared with a mask and a saliency map of three rounds.
    floor = both + 7 * len(masks) * floors.decoding(masks[:SAMPLE], cv2.IMREAD_GRAYSCALE)
    yield f"`evaluate`, {len(masks)} labelled photos", cost("evaluate", results), floor


def _exports(bench: Bench) -> _Timed:
    start, files = floors.start("tables", "kernels"), bench.sample[:SAMPLE]
    encodings = {"cutouts": (3, ".png"), "crops": (3, ".jpg")}
    for name in FORMATS:
        each = floors.decoding(files) + floors.encoding(files, *encodings.get(name, (1,)))
        for size in (10, 3000):
            to = bench.scratch / f"wide-{name}-{size}"
            spent = cost("export", stored(bench, size), "--to", to, "--format", name)
            yield f"`export --format {name}`, {size:,} photos", spent, start + size * each


def _first_run(bench: Bench) -> _Timed:
    empty = {"NUMBA_CACHE_DIR": str(bench.scratch / "no-kernels")}
    spent = cost("run", collection(bench, 10), "--out", bench.scratch / "first", env=empty)
    yield "first `run` after install, 10 photos", spent, _run_floor(bench, 10)
