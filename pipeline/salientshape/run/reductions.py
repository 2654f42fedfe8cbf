"""The reduce tasks: find copies, recognise, rank and fit the prior. Batching changes no result."""

import json
import time
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.files.digest import digest
from salientshape.files.storage import Location, concurrently
from salientshape.images.encoding import encode_weights
from salientshape.processes.child import on_group
from salientshape.run.job import Copies, Cuts, Job, Plan, Prior, Ranked, Relevance, Sketches
from salientshape.run.placeholders import placeholders
from salientshape.stages import group
from salientshape.stages.records import Exemplar
from salientshape.store import parquet
from salientshape.store.schema import OBJECTS, PRIORS
from salientshape_ops.appearance.base import Words
from salientshape_ops.duplicates.groups import near_duplicates
from salientshape_ops.ranking.pruning import HAS_OBJECT, RELIABILITY
from salientshape_ops.ranking.relevance import signs
from salientshape_ops.vectors import evenly_spaced

OUTLIERS = 50  # Photos without the object that a prior is also shown.
SURE_OUTLIER = 0.25  # Their relevance is below this.

_VERDICTS = (
    *("rank", "dropped_by", "circularity", "solidity", "fourier"),
    *("distance", "agreement", "relevance", "has_object", "duplicate_of", "near_duplicate_of"),
    *("verdict", "sha256"),
)
RANKED = pa.schema([("batch", pa.int64()), ("row", pa.int64()), *map(OBJECTS.field, _VERDICTS)])


def find_copies(job: Job, cuts: Sequence[Cuts]) -> Copies:
    """Which photos show the same picture, by the fingerprints of round 0."""
    started = time.perf_counter()
    photos = _readable(cuts)
    images = photos["image"].to_pylist()
    groups = on_group(near_duplicates, photos["fingerprint"].to_pylist()).tolist()
    best = {images[row]: images[each] for row, each in enumerate(groups) if row != each}
    return Copies(best, {"finding copies": time.perf_counter() - started})


def recognise(job: Job, cuts: Sequence[Cuts], copies: Copies) -> Relevance:
    """How likely each photo is to show what the keyword names."""
    started = time.perf_counter()
    photos = _readable(cuts)
    photos = _distinct(photos.filter(pc.is_valid(photos["neural_summary"])), copies)[0]
    if not len(photos):
        return Relevance({}, {})
    summaries = photos["neural_summary"].to_pylist()
    words = Words(job.prompt or job.partition.keyword, job.avoid)
    chosen = on_group(group.representatives, job.settings, summaries, words)
    files = [job.partition.photos(each.batch.name) for each in cuts]
    jpegs = [row["jpeg"] for row in _fetch(photos.take(chosen), {"jpeg": files})]
    chances = on_group(group.recognised, job.settings, summaries, chosen, jpegs, words)
    by_content = dict(zip(photos["sha256"].to_pylist(), chances.tolist(), strict=True))
    return Relevance(by_content, {"recognising": time.perf_counter() - started})


def rank(
    job: Job,
    sketches: Sketches,
    plan: Plan,
    cuts: Sequence[Cuts],
    copies: Copies,
    relevance: Relevance | None,
) -> Ranked:
    """Prune and order the readable photos. Copies sway nothing."""
    started = time.perf_counter()
    photos = _readable(cuts)
    photos = photos.append_column("verdict", pa.nulls(len(photos), pa.string()))
    photos = plan.corrections.applied(photos)
    table = (
        _ranked(job, sketches, photos, copies, relevance) if len(photos) else RANKED.empty_table()
    )
    seconds = {
        cuts[0].stage: sum(each.seconds for each in cuts),
        "ranking": time.perf_counter() - started,
    }
    if cuts[0].stage == "round 0":
        seconds |= copies.seconds
    return Ranked(table, tuple((each.batch, each.file) for each in cuts), seconds)


def fit_prior(job: Job, plan: Plan, number: int, ranked: Ranked) -> Prior:
    """Learn the keyword's appearance from the best cuts, and store it."""
    started = time.perf_counter()
    exemplars, outliers = _teachers(ranked.table, job.settings.exemplars)
    batches = [batch.name for batch, _ in ranked.cuts]
    files = {
        "mask": [file for _, file in ranked.cuts],
        "jpeg": [*map(job.partition.photos, batches)],
        "dense": [
            job.partition.features(batch, job.keys.features)
            if job.keys.features
            else job.partition.cuts(batch, 0, job.keys.cut)
            for batch in batches
        ],
    }
    chosen = pa.concat_tables([exemplars, outliers]) if len(exemplars) else exemplars
    rows = _fetch(chosen, files)
    for row, content in zip(rows, chosen["sha256"].to_pylist(), strict=True):
        row["mask"] = plan.corrections.masks.get(content, row)["mask"]
    # A photo on which the model failed has no features.
    best, worst = (
        [Exemplar(**row) for row in part if None not in row.values()]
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
    return Prior(number, key, weights, ranked.seconds | {"priors": time.perf_counter() - started})


def _teachers(ranked: pa.Table, count: int) -> tuple[pa.Table, pa.Table]:
    """The exemplars and the outliers. In both, the photos that a person judged come first."""
    table = ranked.filter(pc.field("near_duplicate_of").is_null())
    survives, judged = pc.field("dropped_by").is_null(), pc.field("verdict").is_valid()
    shows = pc.field("has_object") & pc.field("solidity").is_valid()
    # The paper's ranking can leave too few survivors. The best of the pruned then fill up.
    parts = (judged & shows, ~judged & survives, ~judged & ~survives & shows)
    exemplars = pa.concat_tables(map(table.filter, parts))[:count]
    unlike = table.filter(pc.field("relevance") < SURE_OUTLIER)
    others = unlike.filter(~judged)
    others = others.take(evenly_spaced(len(others), OUTLIERS))
    return exemplars, pa.concat_tables([unlike.filter(judged), others])[:OUTLIERS]


def _readable(cuts: Sequence[Cuts]) -> pa.Table:
    """The measures of the `ok` photos by name, with where each is stored."""
    table = pa.concat_tables(each.measures.replace_schema_metadata() for each in cuts)
    sizes = [len(each.measures) for each in cuts]
    table = table.append_column("batch", [np.repeat(np.arange(len(cuts)), sizes)])
    table = table.append_column("row", [np.concatenate([*map(np.arange, sizes)])])
    stand_ins = placeholders(each.batch for each in cuts)["image"]
    is_photo = pc.and_not(pc.equal(table["status"], "ok"), pc.is_in(table["image"], stand_ins))
    return table.filter(is_photo).sort_by("image")


def _distinct(photos: pa.Table, copies: Copies) -> tuple[pa.Table, np.ndarray]:
    """The best copy of each picture, and for every photo the index of that one.

    If the best copy has failed since round 0, the first of the others stands in.
    """
    images = photos["image"].to_pylist()
    standing = {image: row for row, image in enumerate(images) if image not in copies.best}
    rows = [standing.setdefault(copies.best.get(each, each), n) for n, each in enumerate(images)]
    best, original = np.unique(np.array(rows, int), return_inverse=True)
    return photos.take(best), original


def _ranked(
    job: Job, sketches: Sketches, photos: pa.Table, copies: Copies, relevance: Relevance | None
) -> pa.Table:
    distinct, original = _distinct(photos, copies)
    given = None
    if relevance is not None:
        contents = distinct["sha256"].to_pylist()
        given = np.array([relevance.chances.get(each, 0) for each in contents], np.float32)
    found = on_group(
        group.ranked_columns,
        job.settings,
        [row["silhouette"] for row in sketches.rows],
        np.column_stack([distinct[name].to_numpy() for name in RELIABILITY]),
        distinct["shapes"].to_pylist(),
        distinct["summary"].to_pylist(),
        signs(distinct["verdict"].to_pylist()),
        given,
    )
    is_copy = pc.not_equal(photos["image"], distinct["image"].take(original)).to_numpy()
    first_file = photos["image"].take(
        pc.index_in(photos["sha256"], photos["sha256"].combine_chunks())
    )
    is_same_file = pc.not_equal(photos["image"], first_file).to_numpy()
    # A near-duplicate follows its best copy, and every photo that shows the object.
    showing = np.count_nonzero(found["relevance"] >= HAS_OBJECT)
    place = np.argsort(found["order"])[original]
    order = np.lexsort(
        (place, np.where(is_copy, np.maximum(place, showing - 1) + 0.5, place), is_same_file)
    )
    is_copy, original = is_copy[order], original[order]

    def column(name: str, absent: np.ndarray) -> pa.Array:
        return pa.array(found[name][original], pa.float32(), mask=absent[original])

    # Older pyarrow cannot write a null list that has values under it, as one of fixed size has.
    descriptors, shapeless = list(found["fourier"][original]), found["shapeless"][original]
    fourier = pa.array(descriptors, pa.list_(pa.float32()), mask=shapeless)
    dropped_by = pa.array(found["dropped_by"], pa.string()).take(original)
    likely = pa.array(found["relevance"][original], pa.float32())
    columns = {
        "batch": photos["batch"].take(order),
        "row": photos["row"].take(order),
        "rank": np.arange(1, len(order) + 1),
        "dropped_by": pc.if_else(is_copy, "duplicate", dropped_by),
        "circularity": column("circularity", found["shapeless"]),
        "solidity": column("solidity", found["shapeless"]),
        "fourier": fourier,
        "distance": column("distance", ~np.isfinite(found["distance"])),
        "agreement": likely,
        "relevance": likely,
        "has_object": pc.greater_equal(likely, HAS_OBJECT),
        "duplicate_of": pc.if_else(is_same_file, first_file, None).take(order),
        "near_duplicate_of": pc.if_else(is_copy, distinct["image"].take(original), None),
        **{name: photos[name].take(order) for name in ("verdict", "sha256")},
    }
    return pa.table(columns).cast(RANKED)


def _fetch(photos: pa.Table, files: dict[str, list[Location]]) -> list[dict]:
    """For each of `photos`, its `image` and each named column, from that column's batch files."""
    places = list(zip(photos["batch"].to_pylist(), photos["row"].to_pylist(), strict=True))
    fetched: dict[tuple[int, int], dict] = {place: {} for place in places}

    def fetch(request: tuple[str, int]) -> None:
        column, batch = request
        rows = [row for each, row in fetched if each == batch]
        values = parquet.read_rows(files[column][batch], rows, ["image", column]).to_pylist()
        for row, value in zip(rows, values, strict=True):
            fetched[batch, row].update(value)

    batches = {batch for batch, _ in places}
    concurrently(fetch, [(column, batch) for column in files for batch in batches])
    return [fetched[place] for place in places]
