"""Each command through each interface, on small and large inputs, as CPU time of all processes.

Every time stands beside GrabCut's, which no change to the product can move.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row, at_most
from benchmarks.jobs import (
    LARGE_PHOTOS,
    Cost,
    collection,
    cost,
    folder_of,
    job,
    large_photos,
    python,
    stored,
)
from salientshape.export.formats import FORMATS
from tests.pipeline.sources.support import serving

FEW, SOME = 10, 1000
LARGE = "12-megapixel photos"

Timed = Iterator[tuple[str, Cost, int]]
"""What was run, its cost, and the number of photos to divide that by."""


def measure(bench: Bench) -> Iterator[Row]:
    empty = {"NUMBA_CACHE_DIR": str(bench.scratch / "no-kernels")}
    first, later = (
        cost("run", collection(bench, FEW), "--out", bench.scratch / name, env=empty)
        for name in ("first", "later")
    )
    yield Row(f"`run`, {FEW} photos, from start to exit", f"{later.wall:.1f} s")
    yield at_most(
        "the first run after an install takes longer by", first.wall - later.wall, 8, " s"
    )
    for part in (_runs, _sources, _segments, _readers, _exports):
        for what, spent, photos in part(bench):
            yield bench.timed(what + ", per photo" * (photos > 1), spent.cpu / photos)


def _folders(bench: Bench) -> list[tuple[Path, int, str]]:
    return [(folder_of(bench, SOME), SOME, "photos"), (large_photos(bench), LARGE_PHOTOS, LARGE)]


def _runs(bench: Bench) -> Timed:
    source = collection(bench, SOME)
    out, spent = job(bench, source)
    yield f"`run`, {SOME:,} photos", spent, SOME
    yield "the same again, with nothing to do", cost("run", source, "--out", out), 1
    call = f"submit({str(source)!r}, {str(bench.scratch / 'submitted')!r})"
    yield f"`submit`, {SOME:,} photos", python(f"from salientshape import submit; {call}"), SOME
    yield f"`run`, {LARGE_PHOTOS} {LARGE}", job(bench, large_photos(bench))[1], LARGE_PHOTOS


def _sources(bench: Bench) -> Timed:
    folder = folder_of(bench, SOME)
    archive = shutil.make_archive(str(bench.scratch / "archive"), "zip", folder)
    yield f"`run`, a zip of {SOME:,}", job(bench, archive)[1], SOME
    with serving() as web:
        web.pages = {f"/{file.name}": file.read_bytes() for file in folder.iterdir()}
        (bench.scratch / "urls.txt").write_text("".join(f"{web.url}{at}\n" for at in web.pages))
        spent = job(bench, bench.scratch / "urls.txt", "--allow-private-urls")[1]
    yield f"`run`, a list of {SOME:,} URLs", spent, SOME


def _segments(bench: Bench) -> Timed:
    for folder, count, kind in _folders(bench):
        spent = cost("segment", folder, "--out", bench.scratch / f"masks of {kind}")
        yield f"`segment`, {count:,} {kind}", spent, count
        loop = f"for file in pathlib.Path({str(folder)!r}).iterdir(): salientshape.cut(file).mask"
        yield f"`cut`, {count:,} {kind}", python(f"import pathlib, salientshape\n{loop}"), count


def _readers(bench: Bench) -> Timed:
    sketch = str(bench.data / "keywords/horse/sketch.png")
    results = shutil.copytree(stored(bench, SOME), bench.scratch / "reviewed")
    opened = f"from salientshape import Results; Results({str(results)!r})"
    commands = {
        "`status`": cost("status", results),
        "`query`": cost("query", results, "--sketch", sketch),
        "`Results.sql`": python(f"{opened}.sql('FROM objects')"),
        "`report`": cost("report", results),
        "`correct`": cost("correct", results, "--reject", "000000.jpg"),
        "`run` after that": cost("run", collection(bench, SOME), "--out", results),
    }
    yield from ((f"{what}, {SOME:,} photos", spent, 1) for what, spent in commands.items())


def _exports(bench: Bench) -> Timed:
    for folder, count, kind in _folders(bench):
        results = stored(bench, SOME) if count == SOME else job(bench, folder)[0]
        for name in FORMATS:
            to = bench.scratch / f"{name} of {kind}"
            spent = cost("export", results, "--to", to, "--format", name, "--all")
            yield f"`export --format {name}`, {count:,} {kind}", spent, count
