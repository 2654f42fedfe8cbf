"""Worker time per stage, which each task's result carries on to the keyword's record."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import wraps
from typing import ParamSpec, TypeVar


@dataclass(frozen=True, repr=False, eq=False)
class Timed:
    """A task's result. `seconds` also has the time of those inputs that only this task took."""

    seconds: Counter[str] = field(default_factory=Counter, kw_only=True)


P = ParamSpec("P")
R = TypeVar("R", bound=Timed)


def timed(stage: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Add a task's own time to its result, under this `stage`."""

    def decorate(task: Callable[P, R]) -> Callable[P, R]:
        @wraps(task)
        def timed_task(*args: P.args, **kwargs: P.kwargs) -> R:
            started = time.perf_counter()
            result = task(*args, **kwargs)
            result.seconds.update({stage: time.perf_counter() - started})
            return result

        return timed_task

    return decorate


def total(results: Iterable[Timed | None]) -> Counter[str]:
    return sum((each.seconds for each in results if each), Counter())
