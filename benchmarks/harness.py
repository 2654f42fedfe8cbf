"""The yardstick G and the row that every benchmark reports."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np


@dataclass(frozen=True)
class Row:
    """One measurement. `met` is None where there is no target."""

    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def cpu_seconds(work: Callable, inputs: Iterable) -> float:
    """Mean CPU time of `work` per input, after one call that loads its kernels."""
    inputs = list(inputs)
    work(inputs[0])
    start = time.process_time()
    for each in inputs:
        work(each)
    return (time.process_time() - start) / len(inputs)


def grabcut(path: Path) -> np.ndarray:
    photo = cv2.imread(str(path))
    height, width = photo.shape[:2]
    labels = np.zeros((height, width), np.uint8)
    box = (width // 10, height // 10, width - 2 * (width // 10), height - 2 * (height // 10))
    cv2.grabCut(photo, labels, box, None, None, 5, cv2.GC_INIT_WITH_RECT)
    return labels


@dataclass
class Bench:
    """The evaluation data, and a scratch folder that lasts for the whole run."""

    data: Path
    scratch: Path

    @cached_property
    def sample(self) -> list[Path]:
        """Every 16th photo of the keyword collections."""
        return sorted(self.data.glob("keywords/*/images/*.jpg"))[::16]

    @cached_property
    def g(self) -> float:
        """G: CPU seconds per photo of OpenCV's GrabCut on one thread."""
        cv2.setNumThreads(1)
        return cpu_seconds(grabcut, self.sample)

    def in_turns_with_g(self, work: Callable, inputs: Sequence, turns: int = 20) -> float:
        """`cpu_seconds`, while G is measured anew, so that a machine's drift hits both alike."""
        spent, grabbing = [], 0.0
        for turn in range(turns):
            spent.append(cpu_seconds(work, inputs))
            start = time.process_time()
            for path in self.sample[turn::turns]:
                grabcut(path)
            grabbing += time.process_time() - start
        self.g = grabbing / len(self.sample)
        return float(np.mean(spent))

    def timed(self, what: str, seconds: float, limit: float | None = None) -> Row:
        """A row for a time whose target is at most `limit` times G."""
        measured = f"{seconds * 1000:,.1f} ms = {in_g(seconds / self.g)}"
        if limit is None:
            return Row(what, measured)
        return Row(what, measured, f"≤ {in_g(limit)}", seconds <= limit * self.g)


def in_g(ratio: float) -> str:
    return f"G/{1 / ratio:.3g}" if ratio < 1 else f"{ratio:.3g} G"


def at_least(what: str, value: float, target: float) -> Row:
    return Row(what, f"{value:.3f}", f"≥ {target:g}", value >= target)


def at_most(what: str, value: float, target: float, unit: str = "") -> Row:
    return Row(what, f"{value:,.4g}{unit}", f"≤ {target:,g}{unit}", value <= target)
