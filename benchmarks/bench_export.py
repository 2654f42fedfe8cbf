"""Starting the command, one large cut-out, and whole exports."""

import io
import statistics
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from benchmarks import jobs
from benchmarks.harness import Bench, Row, at_most, cpu_seconds
from salientshape import photos
from salientshape.encoding import encode_mask, encode_photo
from salientshape.export.cutouts import cutout_file, encode_rgba
from salientshape.export.formats import FORMATS
from salientshape.segmenting import make_cutter

REPEATS = 5
LARGE_PHOTOS = 4
LARGE_PIXELS = 12_000_000
GRAIN = 3.0  # Grey levels of noise, without which an enlarged photo is smoother than a camera's.
STORED, TOP = 3000, 500


def measure(bench: Bench) -> Iterator[Row]:
    large = [_enlarged(path.read_bytes()) for path in bench.sample[::25][:LARGE_PHOTOS]]
    (bench.scratch / "large.jpg").write_bytes(large[0])
    out = ("--out", bench.scratch / "segmented")
    yield bench.timed("`--help`", _start_to_exit("--help"), 1)
    yield bench.timed("`segment`, one photo", _start_to_exit("segment", bench.sample[0], *out), 4)
    seconds = _start_to_exit("segment", bench.scratch / "large.jpg", *out)
    yield bench.timed("`segment`, one 12-megapixel JPEG", seconds, 4)
    yield from _cutouts(bench, large)
    yield from _exports(bench)


def _start_to_exit(*arguments: object) -> float:
    """The median wall time, after one run that compiles."""
    return statistics.median([jobs.cost(*arguments).wall for _ in range(1 + REPEATS)][1:])


def _enlarged(data: bytes) -> bytes:
    photo = photos.decode(data).photo
    scale = (LARGE_PIXELS * 3 / photo.size) ** 0.5
    large = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(0).standard_normal(large.shape, np.float32) * GRAIN
    return encode_photo(cv2.add(large, grain, dtype=cv2.CV_8U))


def _cutouts(bench: Bench, jpegs: list[bytes]) -> Iterator[Row]:
    """Against OpenCV's decoding, the quickest at hand, and the product's own PNG encoding."""
    cutter = make_cutter()
    pairs = [(each, encode_mask(cutter.cut(photos.decode(each).photo).mask)) for each in jpegs]
    outputs = [np.array(Image.open(io.BytesIO(cutout_file(*pair)))) for pair in pairs]
    whole = cpu_seconds(lambda pair: cutout_file(*pair), pairs * 2)
    plain = cpu_seconds(encode_rgba, outputs * 2) + cpu_seconds(
        lambda jpeg: cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), jpegs * 2
    )
    yield bench.timed("Cut-out of a 12-megapixel JPEG", whole)
    yield at_most("… over decoding it and encoding the output", whole / plain, 2, "×")


def _exports(bench: Bench) -> Iterator[Row]:
    results = jobs.stored(bench, STORED)
    for name in FORMATS:
        to = bench.scratch / f"export-{name}"
        cost = jobs.cost("export", results, "--to", to, "--format", name, "--top", TOP)
        yield Row(f"`export --format {name}`, {TOP} photos", f"{TOP / cost.wall:,.0f} photos/s")
