"""The `export` command."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Option

from salientshape.cli.options import Keyword, ResultsUrl, Scheduler, Workers
from salientshape.cli.text import plural, say, warn
from salientshape.errors import ExportError, PhotoError
from salientshape.export.formats import FORMATS
from salientshape.export.skipped import worded

if TYPE_CHECKING:
    from salientshape.export.exporter import Exported

LINE_SECONDS = 5.0  # Between lines of progress.


def export(
    results: ResultsUrl,
    to: Annotated[str, Option(metavar="URL", help="The folder or URL for the files.")],
    format: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(FORMATS)}.")],
    keyword: Keyword = None,
    everything: Annotated[
        bool,
        Option(
            "--all", help="Export every photo. By default, coco and yolo take only the kept ones."
        ),
    ] = False,
    has_object: Annotated[
        bool, Option("--has-object", help="Export only the kept photos, whatever the format.")
    ] = False,
    where: Annotated[
        str | None,
        Option(metavar="SQL", help="Export only the photos that meet this condition on `objects`."),
    ] = None,
    sketch: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Export this sketch's best matches. Repeat it for more poses."),
    ] = None,
    top: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Export each keyword's best N photos, or a sketch's best N (by default 20).",
        ),
    ] = None,
    split: Annotated[
        str | None,
        Option(
            metavar="90/10",
            help="The shares of a data set for train, val and, if you give three, test.",
        ),
    ] = None,
    aspect: Annotated[
        str | None,
        Option(metavar="W:H", help="The shape of the crops. By default, each fits its object."),
    ] = None,
    trim: Annotated[bool, Option("--trim", help="Crop cut-outs to the object.")] = False,
    allow_shrink: Annotated[
        bool,
        Option(
            "--allow-shrink", help="Go on even if the export that is there would lose many photos."
        ),
    ] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a data set, masks, cut-outs, saliency maps or crops, at the photos' own size."""
    from salientshape.cluster.choice import Compute
    from salientshape.results import Results

    compute = Compute.of_command(workers, scheduler)
    started = shown = time.perf_counter()

    def report(done: int, total: int) -> None:
        nonlocal shown
        if time.perf_counter() - shown >= LINE_SECONDS:
            shown = time.perf_counter()
            warn(f"{done:,} of {total:,} photos are done.")

    try:
        done = Results(results).export(
            to,
            format,
            keyword=keyword,
            top=top,
            has_object=has_object,
            all=everything,
            where=where,
            sketch=sketch or None,
            split=split,
            aspect=aspect,
            trim=trim,
            allow_shrink=allow_shrink,
            workers=compute.workers,
            scheduler=compute.scheduler,
            report=report,
        )
    except ExportError as error:
        _list_failures(error.failures)
        raise
    _list_failures(done.failures)
    failed = f", {len(done.failures):,} failed" if done.failures else ""
    seconds = time.perf_counter() - started
    say(f"Exported {plural(done.photos, 'photo')} as {format} in {seconds:.1f} s{failed}.")
    _summarise(done)


def _list_failures(failures: Mapping[str, PhotoError]) -> None:
    for url, failure in failures.items():
        warn(f"{url}: {failure.status}. {failure}")


def _summarise(done: "Exported") -> None:
    if done.doubtful:
        say(
            f"The export includes {plural(done.doubtful, 'photo')} that the run did not keep. "
            "Pass --has-object to leave such photos out."
        )
    if done.skipped:
        say(f"Left out: {worded(done.skipped)}.")
    if done.classes:
        say(f"Classes: {', '.join(f'{number} {name}' for name, number in done.classes.items())}.")
        say(f"Splits: {', '.join(f'{count:,} {name}' for name, count in done.splits.items())}.")
        if not done.splits.get("val"):
            warn("No photo is held out for validation.")
    if done.removed:
        say(f"Removed {plural(done.removed, 'file')} of an earlier export.")
    say(f"Files: {done.url}")
