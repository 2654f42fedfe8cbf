"""The `export` command."""

import time
from typing import Annotated

from typer import Option

from salientshape.cli.options import Keyword, ResultsUrl, Workers
from salientshape.cli.text import plural, say, warn
from salientshape.export.formats import FORMATS

LINE_SECONDS = 5.0  # Between lines of progress.


def export(
    results: ResultsUrl,
    to: Annotated[str, Option(metavar="URL", help="The folder or URL for the files.")],
    format: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(FORMATS)}.")],
    keyword: Keyword = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="Only each keyword's best N photos.")
    ] = None,
    has_object: Annotated[
        bool, Option("--has-object", help="Only photos that seem to show the keyword.")
    ] = False,
    aspect: Annotated[
        str | None, Option(metavar="W:H", help="The shape of crops; by default the object's.")
    ] = None,
    workers: Workers = None,
) -> None:
    """Write masks, cut-outs, saliency maps, crops or a data set, at the photos' own size."""
    from salientshape.cli.display import counts
    from salientshape.export import exporter
    from salientshape.results import Results

    started = shown = time.perf_counter()

    def report(done: int, total: int) -> None:
        nonlocal shown
        if time.perf_counter() - shown >= LINE_SECONDS:
            shown = time.perf_counter()
            warn(f"{done:,} of {total:,} photos")

    done = exporter.export(
        Results(results), to, format, keyword, top, has_object, aspect, workers, report
    )
    for url, failure in done.failures.items():
        warn(f"{url}: {failure.status}. {failure}")
    failed = f", {len(done.failures):,} failed" if done.failures else ""
    seconds = time.perf_counter() - started
    say(f"Exported {plural(done.photos, 'photo')} as {format} in {seconds:.1f} s{failed}.")
    if done.doubtful:
        say(f"{done.doubtful:,} of them may lack the object; --has-object leaves those out.")
    if done.skipped:
        say(f"Left out: {counts(done.skipped)}.")
    if done.removed:
        say(f"Removed {plural(done.removed, 'file')} of an earlier export.")
    say(f"Files: {done.url}")
