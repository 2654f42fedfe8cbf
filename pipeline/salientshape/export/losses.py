"""What replacing an earlier export would take from it."""

from collections import Counter
from collections.abc import Collection, Mapping
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from salientshape.errors import LARGEST_LOSS
from salientshape.export.rows import Rows
from salientshape.store.columns import each_value, flags
from salientshape_ops.types import Array

MOST_NAMED = 5


def excused(
    rows: Rows,
    chosen: Array,
    choice: str,
    earlier: Mapping[str, str | None],
    outdated: Collection[str],
) -> Array:
    """Whether each row may leave an export because the results have changed.

    With the same options as before, that is any photo that the results still hold. Where a
    keyword's `earlier` options are not known, it is any that is not kept, unless the keyword's
    results are `outdated`. A keyword that has no `chosen` row has no excuse.
    """
    is_same = rows.by_keyword({name: each == choice for name, each in earlier.items()})
    is_unknown = rows.by_keyword(
        {name: each is None and name not in outdated for name, each in earlier.items()}
    )
    is_present = np.isin(rows.keyword, rows.keyword[chosen])
    return is_present & (is_same | (is_unknown & ~flags(rows["kept"])))


def by_folder(stems: pa.Array, where: Array | None = None) -> Counter[str]:
    return Counter(stem.partition("/")[0] for stem in each_value(stems, where))


def large_losses(earlier: pa.Array, is_lost: Array) -> str:
    """In words, the keywords that would lose too many of their `earlier` stems; else empty."""
    lost = by_folder(earlier, is_lost)
    before = by_folder(earlier) if lost else lost
    large = [
        f"{count:,} of the {before[folder]:,} photos of {unquote(folder)!r}"
        for folder, count in sorted(lost.items())
        if count > LARGEST_LOSS * before[folder]
    ]
    return ", ".join(large[:MOST_NAMED]) + ", and more" * (len(large) > MOST_NAMED)
