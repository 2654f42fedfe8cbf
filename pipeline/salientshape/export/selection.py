"""Which photos go into an export."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import SalientShapeError, UsageError
from salientshape.export.formats import export_format
from salientshape.export.options import Options
from salientshape.export.rows import Rows
from salientshape.store.columns import flags
from salientshape.store.reader import StoreReader
from salientshape_ops.types import Array

SKETCH_MATCHES = 20  # Unless `top` says otherwise; as many as a query gives.

Query = Callable[[int], Sequence[tuple[str, str]]]
"""The keyword and image of that many of the sketches' best matches, best first."""


def select(
    results: StoreReader, rows: Rows, options: Options, query: Query
) -> tuple[Array, Counter[str]]:
    """The indices of the chosen `rows`, and how many the format or a default skips, by reason."""
    wanted = np.ones(len(rows), bool)
    if options.where is not None:
        wanted = rows.places_in(_meeting(results, options.where)) >= 0
    reasons = _reasons_to_skip(rows, options)
    is_eligible = wanted & flags(reasons.is_null())
    chosen = np.flatnonzero(is_eligible)
    if options.sketches:
        chosen = _best_matches(rows, is_eligible, query, options.top or SKETCH_MATCHES)
    elif options.top:
        keywords = rows.keyword[chosen]
        chosen = chosen[np.arange(len(chosen)) - np.searchsorted(keywords, keywords) < options.top]
    counts = reasons.filter(wanted & ~is_eligible).value_counts().to_pylist()
    skipped = Counter({each["values"]: each["counts"] for each in counts})
    if not len(chosen):
        raise SalientShapeError(f"There is nothing to export. {_why_none(skipped, options)}")
    return chosen, skipped


def _reasons_to_skip(rows: Rows, options: Options) -> pa.Array:
    form = export_format(options.format)
    is_rejected = flags(pc.equal(rows["verdict"], "reject")) & (not options.all)
    conditions = pc.make_struct(
        ~flags(rows["kept"]) & (is_rejected | options.only_kept),
        ~flags(pc.greater(rows["area"], 0)) & form.needs_object,
        pc.less(pc.min_element_wise(rows["width"], rows["height"]), form.least_side),
    )
    return pc.case_when(conditions, rows["reason"].fill_null("irrelevant"), "no_mask", "too_small")


def _meeting(results: StoreReader, condition: str) -> pa.Table:
    """The keyword and image of the rows of `objects` that meet an SQL condition."""
    import duckdb

    try:
        duckdb.SQLExpression(condition)  # So that it cannot be the rest of a statement.
        return results.sql(f"SELECT keyword, image FROM objects WHERE (\n{condition}\n)")
    except (duckdb.Error, UsageError) as error:
        raise UsageError(f"where: This is not a condition on `objects`. {error}") from None


def _best_matches(rows: Rows, is_eligible: Array, query: Query, count: int) -> Array:
    """Ask for more matches until enough of them are eligible."""
    asked = count
    while True:
        matches = query(asked)
        columns = [pa.array([each[at] for each in matches], pa.string()) for at in (0, 1)]
        places = rows.places_in(pa.table(columns, ["keyword", "image"]))
        found = np.flatnonzero(is_eligible & (places >= 0))
        if len(found) >= min(count, is_eligible.sum()) or len(matches) < asked:
            return found[np.argsort(places[found])[:count]]
        asked *= 4


def _why_none(skipped: Counter[str], options: Options) -> str:
    if not skipped:
        return "No photo meets the condition." if options.where else "No photo matches."
    if skipped.keys() & {"rejected", "copy", "irrelevant"}:
        return "None of the chosen photos is kept. Pass --all to export them anyway."
    if "too_small" in skipped:
        return f"The chosen photos are too small for {options.format}."
    return "No object was found in any of the chosen photos."
