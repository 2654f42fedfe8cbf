"""The commands that change stored results without a run."""

import os
from typing import Annotated, Any

from typer import Option

from salientshape.cli.options import Keyword, ResultsUrl
from salientshape.cli.text import plural, say, warn
from salientshape.errors import UsageError


def _images(help: str) -> Any:
    return Option(metavar="IMAGE", help=f"{help} Repeat it for more photos.")


def correct(
    results: ResultsUrl,
    keyword: Keyword = None,
    keep: Annotated[
        list[str] | None, _images("Keep this photo, because it shows the keyword.")
    ] = None,
    reject: Annotated[list[str] | None, _images("Leave this photo out.")] = None,
    mask: Annotated[
        list[str] | None, Option(metavar="IMAGE=FILE", help="Give a photo this mask, and keep it.")
    ] = None,
    file: Annotated[
        str | None,
        Option(
            "--from",
            metavar="FILE",
            help="Read the corrections from a CSV file, a folder of masks or a COCO JSON file.",
        ),
    ] = None,
    undo: Annotated[list[str] | None, _images("Take back a photo's last correction.")] = None,
    clear: Annotated[list[str] | None, _images("Take back all of a photo's corrections.")] = None,
) -> None:
    """Keep or reject photos, or replace their masks. Corrections outlast every later run."""
    from salientshape.cli.display import counts
    from salientshape.results import Results

    masks = dict(map(_image_and_file, mask or ()))
    done = Results(results).correct(
        keyword,
        keep=keep or (),
        reject=reject or (),
        masks=masks,
        file=file,
        undo=undo or (),
        clear=clear or (),
    )
    say(f"Stored {plural(sum(done.values()), 'correction')}: {counts(done)}.")
    say("Queries and exports show them now, and the next run learns from them.")


def _image_and_file(pair: str) -> tuple[str, str]:
    """Either may hold an equals sign, so the file is the longest ending that exists."""
    splits = [(pair[:at], pair[at + 1 :]) for at, sign in enumerate(pair) if sign == "="]
    if not splits:
        raise UsageError("--mask takes a photo and a file, as in --mask 0001.jpg=mask.png.")
    return next((each for each in splits if os.path.exists(each[1])), splits[-1])


def remove(
    results: ResultsUrl,
    keyword: Annotated[
        list[str], Option(metavar="K", help="The keyword to delete. Repeat it for more keywords.")
    ],
) -> None:
    """Delete a keyword from the results, with its kept downloads. Its corrections stay."""
    from salientshape.store.keywords import remove_keywords
    from salientshape.store.layout import Store

    for name in remove_keywords(Store.open(results), keyword, warn):
        say(f"Removed the keyword {name!r}.")


def rename(
    results: ResultsUrl,
    keyword: Annotated[str, Option(metavar="K", help="The keyword to rename.")],
    to: Annotated[str, Option(metavar="NAME", help="Its new name.")],
) -> None:
    """Rename a keyword, with its kept downloads and its corrections."""
    from salientshape.store.keywords import rename_keyword
    from salientshape.store.layout import Store

    old = rename_keyword(Store.open(results), keyword, to, warn)
    say(f"Renamed the keyword {old!r} to {to!r}. Use the new name in later runs.")
