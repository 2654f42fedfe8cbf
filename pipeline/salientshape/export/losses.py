"""What replacing an earlier export would take from it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import unquote

from salientshape.errors import LARGEST_LOSS
from salientshape.export.base import Entry, Row

MOST_NAMED = 5


def excused(
    rows: Iterable[Row], chosen: Iterable[str], choice: str, earlier: Mapping[str, str]
) -> set[str]:
    """The stems of the photos that may leave an export because the results have changed.

    With the same options as before, that is any photo that the results still hold. Where the
    `earlier` options are not known, it is any that is not kept. A keyword that has no `chosen`
    stem has no excuse.
    """
    present = {*map(_folder, chosen)}

    def may_leave(row: Row) -> bool:
        folder = _folder(row.stem)
        return folder in present and (
            earlier[folder] == choice if folder in earlier else not row.kept
        )

    return {row.stem for row in rows if may_leave(row)}


def _folder(stem: str) -> str:
    return stem.partition("/")[0]


def stems(entries: Iterable[Entry]) -> set[str]:
    return {row.stem for entry in entries for row in entry.rows}


def large_losses(earlier: Collection[str], remaining: Collection[str]) -> str:
    """In words, the keywords that would lose too many of their `earlier` stems; else empty."""
    before = Counter(map(_folder, earlier))
    lost = Counter(_folder(stem) for stem in earlier if stem not in remaining)
    large = [
        f"{count:,} of the {before[folder]:,} photos of {unquote(folder)!r}"
        for folder, count in sorted(lost.items())
        if count > LARGEST_LOSS * before[folder]
    ]
    return ", ".join(large[:MOST_NAMED]) + ", and more" * (len(large) > MOST_NAMED)
