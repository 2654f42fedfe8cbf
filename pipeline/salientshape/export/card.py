"""The data card: what a data set holds, and how it was made."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from salientshape.export.base import DataSet
from salientshape.export.credits import CREDITS, credit, site
from salientshape.export.options import Options
from salientshape.export.skipped import worded
from salientshape.store.record import Record

CARD = "DATA_CARD.md"
MOST_LISTED = 20  # Of sources and of licences.

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")
_TEXT_WITH_PATH = re.compile(r"'[^']*[/\\][^']*'|('[^']*')")


def data_card(
    data: DataSet,
    first_id: int,
    records: Sequence[Record],
    options: Options,
    shares: Mapping[str, float],
    skipped: Mapping[str, int],
    reviewed: int,
) -> str:
    """`reviewed` counts the photos that a person has marked to keep."""
    sources, licenses, has_credits = Counter[str](), Counter[str](), False
    for _, row in data.photos():
        sources[site(row.url) or "local files"] += 1
        licenses[row.license or "not known"] += 1
        has_credits = has_credits or bool(credit(row))
    objects, photos = Counter[int](), Counter[tuple[int, str]]()
    for name, found in data.objects():
        objects.update(each.category for each in found)
        photos.update({(each.category, name) for each in found})
    counts = []
    for category in sorted(objects):
        own = [photos[category, name] for name in data.splits]
        named = category + first_id, data.classes[category]
        counts.append((*named, sum(own), *own, objects[category]))
    left_out = worded(skipped)
    split = ", ".join(f"{share * 100:g}% {name}" for name, share in shares.items())
    copies = "A photo's known copies share its split."
    if any(record.is_of_format_1 for record in records):
        copies = "Version 0.1.0 made these results, so near copies may lie in different splits."
    sections = [
        "# Data card",
        f"This data set, in {options.format.upper()} format, has {sources.total():,} photos with "
        f"{objects.total():,} objects.",
        "**The labels are model-made.** salientshape chose the photos and drew the masks, apart "
        "from any corrections that were made in its results. Some labels are wrong, some objects "
        "are missed, and an object is labelled only in photos that were collected for its class. "
        f"Photos that a person marked to keep: {reviewed:,}.",
        "## Counts",
        _table(("id", "class", "photos", *data.splits, "objects"), counts),
        f"The split is {split}, by a hash of each photo. {copies}",
        "## Choice of photos",
        " ".join(_choice(options)) + (f" Left out: {left_out}." if left_out else ""),
        "## Settings",
        _table(("classes", "version", "settings"), _settings(records)),
        "## Sources and licences",
        _tally("source", sources),
        _tally("licence", licenses),
        "The photos remain their owners'. Where no licence is known, none is granted."
        + f" `{CREDITS}` has each photo's address, owner and licence." * has_credits,
    ]
    return "\n\n".join(sections) + "\n"


def _choice(options: Options) -> Iterator[str]:
    yield (
        "The photos are the kept ones: each seems to show its class, has a mask and is no "
        "known copy."
        if options.only_kept
        else "Photos were taken whether or not they seem to show their class."
    )
    if options.where:
        condition = _TEXT_WITH_PATH.sub(lambda found: found[1] or "'…'", options.where)
        yield f"They meet the condition {_plain(condition)}."
    if options.sketches:
        yield "They are the best matches of a sketch."
    elif options.top:
        yield f"They are the best {options.top:,} of each class."


def _settings(records: Sequence[Record]) -> Iterator[Sequence[object]]:
    """One row for the classes that were run alike. Models are left out, as they may be paths."""
    classes = defaultdict(list)
    for record in records:
        values = record.settings.of_results().items()
        text = ", ".join(f"{k}: {v}" for k, v in values if isinstance(v, str | int | float))
        classes[record.versions.get("salientshape", ""), text].append(record.keyword)
    return ((", ".join(names), *run) for run, names in classes.items())


def _tally(title: str, photos: Counter[str]) -> str:
    counts = photos.most_common()
    rest = sum(count for _, count in counts[MOST_LISTED:])
    return _table((title, "photos"), [*counts[:MOST_LISTED], *[("others", rest)] * bool(rest)])


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(_plain, line))} |" for line in lines)


def _plain(value: object) -> str:
    """Text that Markdown shows as it is, on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
