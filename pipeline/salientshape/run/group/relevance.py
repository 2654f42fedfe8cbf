"""Which photos show the object, and which kind the sketches ask for: fit on a sample, then map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.processes.child import on_group
from salientshape.processes.gpu import with_networks
from salientshape.run.group.copies import Copies
from salientshape.run.group.roster import Roster
from salientshape.run.group.spans import File, fetch, ids_of, read_span
from salientshape.run.job import Cuts, Job, Sketches
from salientshape.run.timing import Timed, timed
from salientshape.stages import group
from salientshape.store.corrections import Corrections
from salientshape_ops.appearance.base import MOST_READ, Words
from salientshape_ops.ranking.relevance import Relevance, sample_of, with_rejected_copies
from salientshape_ops.ranking.vote import CENSUS, VOTERS, Vote
from salientshape_ops.types import Array
from salientshape_ops.vectors import evenly_spaced


@dataclass(frozen=True, repr=False, eq=False)
class Settled:
    """The `chances` of the photos with these `ids`, which a fit has seen and so knows better."""

    ids: Array
    chances: Array

    def among(self, ids: Array) -> Array:
        """Their chances, with NaN for the other photos."""
        at = pc.index_in(pa.array(ids, pa.int64()), pa.array(self.ids, pa.int64()))
        return pa.array(self.chances, pa.float64()).take(at).to_numpy(zero_copy_only=False)


@dataclass(frozen=True, repr=False, eq=False)
class Reading(Timed):
    """How well photos fit the keyword's words: a `line` on the summaries of `features`."""

    line: Array | None
    settled: Settled


@dataclass(frozen=True, repr=False, eq=False)
class Judges(Timed):
    """All that scoring a photo needs. `models` is None if no photo could be read."""

    models: tuple[Relevance, Vote] | None
    words: Reading | None
    settled: Settled


@dataclass(frozen=True, repr=False, eq=False)
class Scores(Timed):
    """Of a span's photos: the chance of showing the object, and the vote's factor."""

    relevance: Array
    penalties: Array


@timed("recognising")
def read_words(job: Job, roster: Roster, copies: Copies) -> Reading:
    """Score a few photos against the keyword's words, and learn from them for all."""
    ids = roster.ids[copies.among(roster)[0]]
    ids = ids[evenly_spaced(len(ids), MOST_READ)]
    found = fetch(roster.cuts, ids, ["summary"], _features(job))["summary"] if len(ids) else None
    if found is None or found.null_count == len(found):
        return Reading(None, Settled(ids, np.zeros(len(ids))))
    ids, summaries = ids[found.is_valid().to_numpy()], found.drop_null().to_pylist()
    words = Words(job.prompt or job.partition.keyword, job.avoid)
    chosen = on_group(group.representatives, job.settings, summaries, words)
    jpegs = fetch(roster.cuts, ids[chosen], ["jpeg"], job.partition.photos)["jpeg"].to_pylist()
    asked = job.settings, summaries, chosen, jpegs, words
    chances, line = with_networks(on_group, group.recognised, *asked)
    return Reading(line, Settled(ids, chances))


@timed("ranking")
def fit_judges(
    job: Job,
    corrections: Corrections,
    sketches: Sketches,
    roster: Roster,
    copies: Copies,
    words: Reading | None,
) -> Judges:
    """Copies sway nothing, unless a person has rejected them."""
    distinct, picture = copies.among(roster)
    ids, distances = roster.ids[distinct], roster.fits["distance"][distinct]
    if not len(ids):
        return Judges(None, words, Settled(ids, np.zeros(0)))
    said = corrections.verdicts_on(roster.photos["sha256"])
    keeps, rejects = (pc.is_in(said, pa.array([each])).to_numpy() for each in ("keep", "reject"))
    verdicts = with_rejected_copies(keeps.astype(np.int8) - rejects, distinct[picture])[distinct]

    sample, census = sample_of(np.ones(len(ids), bool), verdicts), evenly_spaced(len(ids), CENSUS)
    seen = np.unique(np.concatenate([sample, census, distances.argsort(kind="stable")[:VOTERS]]))
    summaries = fetch(roster.cuts, ids[seen], ["summary"])["summary"].to_pylist()
    features = words and fetch(roster.cuts, ids[seen], ["summary"], _features(job))
    relevance, vote, chances = on_group(
        group.fitted_judges,
        sketches.silhouettes,
        summaries,
        distances[seen],
        verdicts[seen],
        _given(words, ids[seen], features),
        *(np.searchsorted(seen, each) for each in (sample, census)),
    )
    unseen = np.setdiff1d(np.flatnonzero(verdicts), seen)
    settled = Settled(ids[np.append(seen, unseen)], np.append(chances, verdicts[unseen] > 0))
    return Judges((relevance, vote), words, settled)


@timed("ranking")
def score(job: Job, span: Sequence[Cuts], judges: Judges) -> Scores:
    ids = ids_of(span)
    summaries = read_span(span, ["summary"])["summary"]
    if judges.models is None or summaries.null_count == len(ids):
        return Scores(np.zeros(len(ids)), np.ones(len(ids)))
    features = judges.words and read_span(span, ["summary"], _features(job))
    known = _given(judges.words, ids, features), judges.settled.among(ids)
    return Scores(*on_group(group.scored, *judges.models, summaries.to_pylist(), *known))


def _given(words: Reading | None, ids: Array, features: pa.Table | None) -> Array | None:
    if words is None or features is None:
        return None
    summaries = features["summary"].to_pylist()
    return on_group(group.word_chances, words.line, summaries, words.settled.among(ids))


def _features(job: Job) -> File:
    return partial(job.partition.features, key=job.keys.features or "")
