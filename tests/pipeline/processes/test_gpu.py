import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from salientshape.processes import gpu
from salientshape.processes.child import on_group


@pytest.mark.parametrize(("has_gpu", "processes"), [(True, 1), (False, 3)])
def test_threads_share_one_process_only_for_a_gpu(has_gpu, processes, monkeypatch):
    monkeypatch.setattr(gpu, "has_gpu", lambda: has_gpu)
    together = Barrier(3)

    def process(_):
        together.wait()
        return gpu.with_networks(on_group, os.getpid)

    with ThreadPoolExecutor(3) as threads:
        assert len(set(threads.map(process, range(3)))) == processes
