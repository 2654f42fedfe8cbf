"""Make sure that the workers have the client's code, and can reach its storage."""

import asyncio
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

import pyarrow as pa
from distributed import Client, get_worker

from salientshape.cluster.profiler import make_sampling_safe
from salientshape.cluster.versions import OWN, versions
from salientshape.errors import SalientShapeError
from salientshape.files.redaction import explain

R = TypeVar("R")

# A task's image process idles while the task waits for the GIL behind its own storage requests.
SWITCH_SECONDS = 0.0002


def start_task(wanted: Mapping[str, str]) -> None:
    """Every task calls this first, since a worker with other versions may join at any time."""
    for difference in _differences(wanted, versions(wanted)):
        raise SalientShapeError(f"Worker {get_worker().name} {difference}.")
    make_sampling_safe()
    sys.setswitchinterval(SWITCH_SECONDS)
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's own takes twice as much under threads.


def survey(
    client: Client, wanted: Mapping[str, str], inspect: Callable[[], R]
) -> tuple[dict[str, R], list[tuple[str, str]]]:
    """What `inspect` finds on each worker, by the worker's name.

    Also returns a name and a complaint for each worker that lacks the `wanted` versions.
    """
    replies = client.run(_reply, wanted, inspect, on_error="return")
    workers = client.scheduler_info(n_workers=-1)["workers"]
    found, complaints = {}, []
    for address, reply in replies.items():
        name = f"{workers.get(address, {}).get('name', '')} ({address})".strip()
        if isinstance(reply, BaseException):
            complaints.append((name, f"cannot run salientshape {wanted[OWN]}: {explain(reply)}"))
        else:
            found[name] = reply[1]
            complaints += [(name, each) for each in _differences(wanted, reply[0])]
    return found, complaints


def refuse_unfit(complaints: Iterable[tuple[str, str]]) -> None:
    if lines := [f"  worker {name} {complaint}" for name, complaint in sorted(complaints)]:
        raise SalientShapeError("\n".join(["Some workers cannot do this job:", *lines]))


def _differences(wanted: Mapping[str, str], found: Mapping[str, str]) -> Iterator[str]:
    for name, version in wanted.items():
        if found.get(name) != version:
            yield f"has {name} version {found.get(name)}; the client has {version}"


async def _reply(wanted: Mapping[str, str], inspect: Callable[[], R]) -> tuple[dict[str, str], R]:
    """Dask runs this on a worker's event loop, which storage requests must not block."""
    return await asyncio.to_thread(lambda: (versions(wanted), inspect()))
