"""How many tasks a cluster can run at once, as its workers come and go."""

import math
import time

from distributed import Client

QUIET_SECONDS = 15.0  # Without news for this long, look whether any worker is left.
RECOUNT_SECONDS = 10.0  # For which a count is trusted.
NO_WORKERS = "The cluster has no workers. The work waits for one to join."


class Threads:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._count, self._counted = 0, -math.inf

    def count(self) -> int:
        if time.monotonic() - self._counted >= RECOUNT_SECONDS:
            self._count = self._client.scheduler_info().get("total_threads", 0)
            self._counted = time.monotonic()
        return self._count
