"""Keep one copy of the large networks on a GPU, however many threads the worker has."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from glob import glob
from pkgutil import resolve_name
from typing import Any, TypeVar

from salientshape.processes.child import on_group

R = TypeVar("R")

GPU_BATCH = 32  # Photos that go to the GPU together.

_owner = ThreadPoolExecutor(1)  # The child process of its one thread holds the networks.


@cache
def has_gpu() -> bool:
    """Asking torch takes seconds, so it is asked only on a machine with NVIDIA's devices."""
    return bool(glob("/dev/nvidia[0-9]*")) and _owner.submit(on_group, _torch_has_gpu).result()


def with_networks(call: Callable[..., R], *args: Any) -> R:
    """Make a `call` on a child process: the shared one if there is a GPU, else this thread's."""
    return _owner.submit(call, *args).result() if has_gpu() else call(*args)


def _torch_has_gpu() -> bool:
    return resolve_name("torch.cuda:is_available")()
