"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

ResultsUrl = Annotated[
    str, Argument(metavar="RESULTS", help="The folder or URL that `run` wrote to.")
]
Keyword = Annotated[
    list[str] | None, Option(metavar="K", help="Only this keyword; repeat it for more.")
]
Saliency = Annotated[
    str | None,
    Option(metavar="NAME", help="learned (the default), rc, crf, ft, or a file from `train`."),
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Local processes; by default one per core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Do the work on the Dask cluster at this address.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
