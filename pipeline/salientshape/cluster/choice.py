"""Where an export or `segment` does its work. Dask is imported only if that is a cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from salientshape.errors import UsageError
from salientshape.processes.pool import Executor, Job, local_executor

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Compute:
    """This many local `workers`, the cluster of a `scheduler`'s address, or that of a `client`."""

    workers: int | None = None
    scheduler: str | None = None
    client: "Client | None" = None

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value is not None]
        if len(given) > 1:
            raise UsageError(f"Give only one of {' and '.join(given)}.")
        if self.workers is not None and self.workers < 1:
            raise UsageError("workers must be at least 1.")
        if not isinstance(self.scheduler, str | None):
            raise UsageError("scheduler must be an address. Give a Dask client as client.")

    @classmethod
    def of_command(cls, workers: int | None, scheduler: str | None) -> "Compute":
        """As with `run`, DASK_SCHEDULER_ADDRESS counts where neither option is given."""
        if workers and scheduler:
            raise UsageError("Give --workers or --scheduler, not both.")
        address = scheduler or os.environ.get("DASK_SCHEDULER_ADDRESS") or None
        return cls(workers, None if workers else address)

    @property
    def is_local(self) -> bool:
        return not self.scheduler and self.client is None

    @contextmanager
    def executor(self, job: Job, load: float) -> Iterator[Executor]:
        """Once the block has ended, no task of the `job` writes any more."""
        if self.is_local:
            with local_executor(job, self.workers, load) as local:
                yield local
            return
        from salientshape.cluster.connection import connect
        from salientshape.cluster.executor import dask_executor

        cluster = nullcontext(self.client) if self.client else connect(address=self.scheduler)
        with cluster as client, dask_executor(client, job) as remote:
            yield remote
