"""Run benchmark modules and print their rows as Markdown tables."""

import argparse
import os
import pkgutil
import tempfile
from importlib import import_module
from pathlib import Path

# Set before numpy loads: every per-photo figure is for one core.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import cv2

from benchmarks.harness import Bench

PREFIX = "bench_"
MAIN = ("saliency", "group", "job", "interfaces", "shape", "lists")
VERDICTS = {True: "met", False: "**short**", None: ""}


def main() -> None:
    found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    names = [name.removeprefix(PREFIX) for name in found if name.startswith(PREFIX)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="folder with keywords/, ecssd/ and the rest")
    parser.add_argument(
        "only", nargs="*", help=f"any of {', '.join(names)}; by default {', '.join(MAIN)}"
    )
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data.resolve(), Path(scratch))
        for name in arguments.only or MAIN:
            print(f"\n## {name}\n\n| | measured | target | |\n|---|---|---|---|")
            for row in import_module(f"benchmarks.{PREFIX}{name}").measure(bench):
                cells = (row.what, row.measured, row.target, VERDICTS[row.met])
                print(f"| {' | '.join(cells)} |", flush=True)
        if "g" in vars(bench):
            print(f"\nG = {bench.g * 1000:.0f} ms")


main()
