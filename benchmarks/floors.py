"""What a piece of work costs at the least, in CPU seconds, measured in this same run."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import cpu_seconds
from benchmarks.jobs import cost
from salientshape.cutter import Cutter
from salientshape.photos import decode
from salientshape.saliency_choice import SaliencyChoice
from salientshape.settings import Settings
from salientshape_ops.appearance.base import Example
from salientshape_ops.appearance.color import ColorAppearance

PYTHON = (sys.executable, "-c")

_TABLES = "import numpy, pyarrow.parquet, fsspec"
_KERNELS = "import cv2; from salientshape_ops.labels import *; salient_rectangle(np.eye(3) > 0)"
_CLUSTER = """
from distributed import Client
Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0").close()
"""


@cache
def start(*needs: str) -> float:
    """Starting Python with `tables` (Arrow), `kernels` (OpenCV and numba) or an idle `cluster`."""
    code = {"tables": _TABLES, "kernels": _KERNELS, "cluster": _CLUSTER}
    script = "\n".join(code[each] for each in needs)
    return min(
        cost(script, program=PYTHON, env={"OPENBLAS_NUM_THREADS": "1"}).cpu for _ in range(2)
    )


def job_start() -> float:
    """A client and two workers, each with Arrow and the kernels loaded."""
    return start("cluster") + 3 * start("tables", "kernels")


def decoding(files: Sequence[Path], flags: int = cv2.IMREAD_COLOR) -> float:
    return cpu_seconds(lambda file: cv2.imread(str(file), flags), files)


def encoding(files: Sequence[Path], channels: int, suffix: str = ".png") -> float:
    """Writing one image of each photo's size: a blank one, or with the photo's colours."""
    photos = [cv2.imread(str(file)) for file in files]
    images = [np.zeros(each.shape[:2], np.uint8) if channels == 1 else each for each in photos]
    return cpu_seconds(lambda image: cv2.imencode(suffix, image), images)


def cutting(files: Sequence[Path], method: str = "learned", rounds: int = 0) -> float:
    """The cuts alone, on decoded photos, with nothing measured, ranked or stored."""
    photos = [decode(file.read_bytes()).photo for file in files]
    first = Cutter(Settings(), SaliencyChoice(method)).first_cut
    prior = ColorAppearance().fit([Example(each, first(each).mask) for each in photos[:10]], [])
    cutter = Cutter(Settings(), SaliencyChoice(method), prior)

    def work(photo: np.ndarray) -> None:
        cut = cutter.first_cut(photo)
        for _ in range(rounds):
            cutter.group_cut(photo, cut, None)

    return cpu_seconds(work, photos)
