"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

ResultsUrl = Annotated[
    str, Argument(metavar="RESULTS", help="The folder or URL that `run` wrote to.")
]
Keyword = Annotated[
    list[str] | None, Option(metavar="K", help="Take only this keyword. Repeat it for more.")
]
Saliency = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="How to find the object: learned (the default), rc, crf, ft, or a model from `train`.",
    ),
]
Workers = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Use this many local processes. The default is one per core."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Do the work on the Dask cluster at this address.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
