"""Every command, method, source and export, each beside its floor.

One thing changes at a time from the usual job. Times are the CPU seconds of all processes.
"""

from collections.abc import Iterator

from benchmarks import wide_runs, wide_uses
from benchmarks.harness import Bench, Row, in_g

MOST_OVER_FLOOR = 2


def measure(bench: Bench) -> Iterator[Row]:
    for part in (*wide_runs.PARTS, *wide_uses.PARTS):
        for what, spent, floor in part(bench):
            times = round(spent.cpu / floor, 1)
            cpu = f"{spent.cpu:,.1f} s CPU = {in_g(spent.cpu / bench.g)}"
            beside = f"{times} × its floor of {floor:,.1f} s"
            yield Row(what, f"{cpu}; {spent.wall:,.1f} s wall", beside, times <= MOST_OVER_FLOOR)
