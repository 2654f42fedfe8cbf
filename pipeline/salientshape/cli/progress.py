"""A run's events as bars on a terminal, or as lines anywhere else; and its closing summary."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)

from salientshape.cli.display import counts
from salientshape.cli.text import plural, printable, say, warn
from salientshape.run.events import Advanced, Event, Failed, Finished, Summary

LINE_SECONDS = 10.0  # Between lines about one stage of one keyword.
REFRESHES_PER_SECOND = 2
_LEFT_OUT = {
    "irrelevant": "without the object",
    "no_mask": "without a mask",
    "copy": "duplicated",
    "rejected": "rejected in review",
    "failed": "failed",
}


@contextmanager
def progress() -> Iterator[Callable[[Event], None]]:
    if not sys.stderr.isatty():
        yield _Lines().show
        return
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=REFRESHES_PER_SECOND,
    )
    with bars:
        yield _Bars(bars).show


def show_summary(summary: Summary, classes: Sequence[str]) -> None:
    if summary.records:
        _show_counts(summary)
    for keyword, error in summary.errors.items():
        say(f"Keyword {keyword!r} failed: {error}")
    for notice in summary.notices:
        say(notice)
    if summary.records:
        say(f"The keywords in these results are {', '.join(map(repr, classes))}.")
        say(f"Results: {summary.out}")


def _show_counts(summary: Summary) -> None:
    failures, took = summary.failures, f"Took {summary.seconds:.1f} s"
    say(
        f"{plural(summary.photos, 'photo')} in {plural(len(summary.records), 'keyword')}: "
        f"{summary.photos - failures.total():,} ok, {failures.total():,} failed"
        + (f" ({counts(failures)})." if failures else ".")
    )
    for keyword, record in summary.records.items():
        reasons = (
            f"{record.left_out[r]:,} {text}"
            for r, text in _LEFT_OUT.items()
            if r in record.left_out
        )
        rest = f" Not kept: {said}." if (said := ", ".join(reasons)) else ""
        say(f"{keyword}: kept {record.kept:,} of {plural(record.photos, 'photo')}.{rest}")
    if failures["blocked"]:
        say("Blocked URLs lead to private addresses. If you trust them, pass --allow-private-urls.")
    changes = summary.changes
    say(f"Added {plural(changes.added, 'photo')} and removed {changes.removed:,}.")
    if changes.cut == summary.photos:
        say(f"{took}, {summary.photos / summary.seconds:,.1f} photos/s.")
    else:
        stored = plural(summary.photos - changes.cut, "stored cut")
        say(f"{took}. Cut {plural(changes.cut, 'photo')}, and reused {stored}.")


class _Lines:
    def __init__(self) -> None:
        self._shown: dict[tuple[str, str], float] = {}

    def show(self, event: Event) -> None:
        if isinstance(event, Advanced):
            now = time.monotonic()
            last = self._shown.setdefault((event.keyword, event.stage), now)
            if event.done not in (0, event.total) and now - last < LINE_SECONDS:
                return
            self._shown[event.keyword, event.stage] = now
        warn(_line(event))


class _Bars:
    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._tasks: dict[str, dict[str, TaskID]] = {}

    def show(self, event: Event) -> None:
        if isinstance(event, Advanced):
            stages = self._tasks.setdefault(event.keyword, {})
            if event.stage not in stages:
                title = printable(f"{event.keyword}: {event.stage}")
                stages[event.stage] = self._bars.add_task(title, total=event.total)
            self._bars.update(stages[event.stage], completed=event.done)
            return
        if isinstance(event, Finished | Failed):
            for task in self._tasks.pop(event.keyword, {}).values():
                self._bars.remove_task(task)
        self._bars.console.out(printable(_line(event)), highlight=False)


def _line(event: Event) -> str:
    if isinstance(event, Advanced):
        return f"{event.keyword}: {event.stage}, {event.done:,} of {event.total:,} photos"
    if isinstance(event, Failed):
        return f"{event.keyword}: failed. {event.error}"
    if isinstance(event, Finished):
        record = event.record
        line = f"{event.keyword}: {'unchanged' if event.unchanged else 'done'}, "
        line += f"{plural(record.readable, 'photo')} ranked"
        if not record.sketches:
            line += " by relevance alone, as there is no sketch"
        if record.failures:
            line += f", and {sum(record.failures.values()):,} failed ({counts(record.failures)})"
        if record.readable and record.dropped.get("relevance") and not record.survivors:
            line += (
                f". None seems to show {record.prompt or event.keyword!r}. Name the object "
                "with --keyword or `prompt:`"
                if record.features
                else ". They have no common object, so none is kept. To name one, keep a few of "
                "its photos with `salientshape correct`, or use --appearance neural"
            )
        return f"{line}."
    return event.text
