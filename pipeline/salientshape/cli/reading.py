"""The commands that answer questions about stored results."""

import json
from dataclasses import asdict, astuple
from typing import Annotated, Literal

from typer import Option

from salientshape.cli.options import Json, Keyword, ResultsUrl
from salientshape.cli.text import printable


def query(
    results: ResultsUrl,
    sketch: Annotated[
        list[str],
        Option(metavar="FILE", help="The sketch to search with. Repeat it for more poses."),
    ],
    keyword: Keyword = None,
    top: Annotated[int, Option(min=1, metavar="N", help="How many photos to list.")] = 20,
    silhouette: Annotated[
        str | None,
        Option(metavar="PNG", help="Also save the shapes that were read from the sketches."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the stored photos whose object best fits a new sketch."""
    from salientshape.images.drawings import save_silhouettes
    from salientshape.results import Results

    matches = Results(results).query(sketch, keyword, top)
    if silhouette:
        save_silhouettes(sketch, silhouette)
    if as_json:
        print(json.dumps([*map(asdict, matches)], indent=2))
        return
    from salientshape.cli.display import table

    table("", ("keyword", "image", "distance"), map(astuple, matches))


def evaluate(
    results: ResultsUrl,
    keyword: Keyword = None,
    truth: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Score against these masks, COCO JSON or rectangles instead of the run's truth. "
            "In the path, {keyword} stands for each keyword.",
        ),
    ] = None,
    object: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="A mask value or COCO category that is the object."),
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A mask value that is not scored.")
    ] = None,
    unlabelled: Annotated[
        Literal["absent", "skip"] | None,
        Option(help="Whether a photo with no label lacks the object, or is left out."),
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON, which includes the curves.")
    ] = False,
) -> None:
    """Score the cuts of each round, the boxes and the ranking against the truth."""
    from salientshape.cli.display import table
    from salientshape.files.storage import absolute
    from salientshape.results import Results
    from salientshape.supervised import evaluation

    scores = evaluation.evaluate(
        *(Results(results), keyword, truth and absolute(truth)),
        object=[value for each in object or () for value in each.split(",")],
        ignore=[value for each in ignore or () for value in each.split(",")],
        unlabelled=unlabelled,
    )
    if as_json:
        print(json.dumps(asdict(scores)))
        return
    rows = [*scores.keywords.items(), *[("(mean)", scores.mean)] * (len(scores.keywords) > 1)]
    if scores.mean.masked:
        table(
            "Cuts (--json adds the curves over thresholds 0-255)",
            ("keyword", "round", "photos", "precision", "recall", "Fβ", "IoU", "MAE"),
            (
                (name, number, found.masked, *astuple(each)[:5])
                for name, found in rows
                for number, each in enumerate(found.rounds)
            ),
        )
        table(
            "Liu et al.'s measures of the final cuts, for all objects and for the small ones",
            ("keyword", "P", "R", "F", "BDE", "small P", "small R", "small F", "small BDE"),
            ((name, *astuple(found.liu)) for name, found in rows if found.liu),
        )
    table(
        "Ranking and boxes",
        ("keyword", "labelled", "P@50", "P@100", "AP", "has_object F1", "box F1"),
        ((k, s.labelled, s.p_at_50, s.p_at_100, s.ap, s.has_object_f1, s.box_f1) for k, s in rows),
    )
    for name, found in rows:
        if found.note:
            print(printable(f"{name}: {found.note}"))


def status(results: ResultsUrl, as_json: Json = False) -> None:
    """Show how many photos of each keyword are done, have failed or are left."""
    from salientshape.cli.display import counts, table
    from salientshape.store.layout import Store
    from salientshape.store.status import status as read_status

    rows = read_status(Store.open(results))
    if as_json:
        print(json.dumps([*map(asdict, rows)], indent=2))
        return
    table(
        "",
        ("keyword", "state", "done", "failed", "left", "causes"),
        (
            (
                row.keyword,
                f"{row.state} in {row.stage}" if row.stage else row.state,
                row.done,
                sum(row.failures.values()),
                row.left,
                "; ".join(filter(None, (counts(row.failures), row.error))),
            )
            for row in rows
        ),
    )
