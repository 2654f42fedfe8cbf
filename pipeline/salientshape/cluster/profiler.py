"""Keep Dask's profiler from freezing a process under Python 3.11 (python/cpython#106883).

The profiler samples all threads' frames. A garbage collection that starts during a sample can wait
for a lock that the sample holds. Later releases of Python collect no garbage at that point.
"""

import gc
import sys
from functools import cache
from types import FrameType


@cache
def make_sampling_safe() -> None:
    if sys.version_info >= (3, 12):
        return
    sample = sys._current_frames

    def without_collection() -> dict[int, FrameType]:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return sample()
        finally:
            if was_enabled:
                gc.enable()

    sys._current_frames = without_collection
