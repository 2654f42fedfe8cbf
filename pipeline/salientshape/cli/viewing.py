"""The commands that show stored results: `report` and `serve`."""

from typing import Annotated

from typer import Option

from salientshape.cli.options import Keyword, ResultsUrl
from salientshape.cli.text import say


def report(
    results: ResultsUrl,
    out: Annotated[
        str | None,
        Option(metavar="FILE", help="Where to write it. The default is RESULTS/report.html."),
    ] = None,
    keyword: Keyword = None,
) -> None:
    """Write a report on the results, as one HTML page that opens offline."""
    from salientshape.results import Results
    from salientshape.views.report.page import write_report

    say(f"Report: {write_report(Results(results), out, keyword)}")


def serve(
    results: ResultsUrl,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on. Anyone who can reach it can see the photos.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int,
        Option(min=0, max=65535, metavar="N", help="The port to listen on. 0 picks a free one."),
    ] = 8000,
) -> None:
    """Browse, search and correct the results in a local web app."""
    from salientshape.views.web.server import serve_results

    def ready(address: str, with_token: str | None) -> None:
        say(f"Serving at {address} (Ctrl-C stops it)")
        if with_token:
            say(f"That address is read-only. To correct photos, open {with_token}")

    serve_results(results, host, port, ready)
