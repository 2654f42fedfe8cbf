"""Learn the keyword's appearance from its best cuts."""

import json
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from salientshape.files.digest import digest
from salientshape.files.storage import concurrently
from salientshape.images.encoding import encode_weights
from salientshape.processes.child import on_group
from salientshape.run.group.ranking import Ranked
from salientshape.run.group.spans import File, fetch
from salientshape.run.job import Job, Prior
from salientshape.run.timing import timed, total
from salientshape.stages import group
from salientshape.stages.records import Exemplar
from salientshape.store import parquet
from salientshape.store.corrections import Corrections
from salientshape.store.schema import PRIORS
from salientshape_ops.vectors import evenly_spaced

OUTLIERS = 50  # Photos without the object that a prior is also shown.
SURE_OUTLIER = 0.25  # Their relevance is below this.


@timed("priors")
def fit_prior(job: Job, corrections: Corrections, number: int, ranked: Ranked) -> Prior:
    """Fit the prior of round `number`, and store it."""
    exemplars, outliers = _teachers(ranked.table, job.settings.exemplars)
    chosen = pa.concat_tables([exemplars, outliers])
    rows = corrections.applied(_with_pixels(job, ranked, chosen)).to_pylist() if exemplars else []
    # A photo on which the model failed has no features.
    best, worst = (
        [Exemplar(r["image"], r["jpeg"], r["mask"], r["dense"]) for r in part if r["dense"]]
        for part in (rows[: len(exemplars)], rows[len(exemplars) :])
    )
    weights = on_group(group.fitted_prior, job.settings, best, worst) if best else None

    names = [each.image for each in best]
    arrays = {name: array.tobytes() for name, array in (weights or {}).items()}
    key = digest(job.keys.recut, arrays, names)
    row = {
        "appearance": job.settings.appearance,
        "exemplars": names,
        "weights": None if weights is None else encode_weights(weights),
    }
    parquet.write(job.partition.prior(number, key), pa.Table.from_pylist([row], PRIORS))
    progress = {"run": job.lock.below, "prior": key}
    job.partition.progress(f"round-{number}").write(json.dumps(progress).encode())
    return Prior(number, key, weights, seconds=total([ranked]))


def _teachers(ranked: pa.Table, count: int) -> tuple[pa.Table, pa.Table]:
    """The exemplars and the outliers. In both, the photos that a person judged come first."""
    table = ranked.filter(pc.field("near_duplicate_of").is_null())
    survives, judged = pc.field("dropped_by").is_null(), pc.field("verdict").is_valid()
    shows = pc.field("has_object") & (pc.field("shape") >= 0)
    # The paper's ranking can leave too few survivors. The best of the pruned then fill up.
    parts = (judged & shows, ~judged & survives, ~judged & ~survives & shows)
    exemplars = pa.concat_tables(map(table.filter, parts))[:count]
    unlike = table.filter(pc.field("relevance") < SURE_OUTLIER)
    others = unlike.filter(~judged)
    others = others.take(evenly_spaced(len(others), OUTLIERS))
    return exemplars, pa.concat_tables([unlike.filter(judged), others])[:OUTLIERS]


def _with_pixels(job: Job, ranked: Ranked, photos: pa.Table) -> pa.Table:
    partition, keys = job.partition, job.keys
    files: dict[str, File | None] = {
        "mask": None,
        "jpeg": partition.photos,
        "dense": partial(partition.features, key=keys.features)
        if keys.features
        else partial(partition.cuts, number=0, key=keys.cut),
    }
    ids = photos["id"].to_numpy()
    columns = concurrently(lambda name: fetch(ranked.cuts, ids, [name], files[name])[name], files)
    return pa.table([photos["image"], photos["sha256"], *columns], ["image", "sha256", *files])
