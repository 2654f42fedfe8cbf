"""Which photos of a keyword show its object, from their summaries. It needs numpy alone.

The object is the largest group of alike photos, unless a sketch or a person's verdicts choose
another. Likeness is measured against ordinary photos, so all photos may belong to it, or none.
"""

from dataclasses import dataclass, replace

import numpy as np

from salientshape_ops.ranking.groups import TINY, cores, grown, likeness, mean_of
from salientshape_ops.types import Array
from salientshape_ops.vectors import evenly_spaced, sigmoid, unit
from salientshape_ops.weights import bundled_weights

FEWEST = 8  # Fewer photos cannot show what they have in common, so all are taken to be relevant.
UNJUDGED = 0.75  # Their relevance.
MOST_FITTED = 3000  # Of more photos, this many and as many with a verdict choose the object.
SEEDS = 32
# A common object is in this share of the photos, and in this many.
LEAST_SHARE, LEAST_PHOTOS = 0.14, 3.5
LEAST_EXCESS = 2.0  # Its share is this many times what it is among ordinary photos.
# Its photos have this mean likeness. More is asked of drawings and pages, which are alike whatever
# they show: the first value of a summary says how much a picture looks like them.
LEAST_COHESION, DRAWN_COHESION = 0.22, 0.45
CONTENDER = 0.4  # A sketch chooses among the groups with at least this share of the largest's size.
SKETCH_WEIGHT = 5.0  # A group twice as large wins unless the other is 14 percentiles nearer.
TIGHT_COST = 0.2  # Keeps a tight group from trimming the unusual photos off a clean collection.
# Parting one class in two seldom adds more than a tenth to its mass. A group that gains more is
# likely two classes, such as cars and boats, and yields to a part that comes within this much
# merit of it per unit of log-gain.
ONE_CLASS, MERGER_COST = 1.1, 4.0
PART = 0.9  # A part has this share of its photos in the whole, and at most this share of the whole.
# No class of ordinary photos is this alike. A majority that is, such as renders or studio shots,
# is preferred to a wider group that only shares its style.
UNIFORM = 0.88
CONFIDENCE = 0.6  # A group's log-odds are sharper than its mistakes warrant.
# The next five were chosen with simulated reviewers, on the same collections as the groups' values.
VERDICT_WEIGHT = 2.0  # A photo with a verdict counts as this many.
BORDERLINE = 1.0  # Log-odds within which a keep does not contradict a group.
TYPICAL = (0.2, 0.5)  # Quantiles at which a group's members begin to be typical, and surely are.
CONTRADICTION_COST = 6.0  # Per share of the verdicts that contradict a group.
RULED_OUT = 2.5  # A group with this many more typical rejects than keeps is no object.
SURE = 3.0  # The log-odds that a verdict pulls its neighbours to.
NEIGHBOURHOOD = 3  # The power of the cosine by which that pull falls off.
NO_OBJECT = 0.49  # Without a common object, relevance keeps its order below this.


@dataclass(frozen=True)
class Relevance:
    """What a sample has taught about a keyword. `own` has the chances of that sample.

    The `line` gives a summary's log-odds, whose chance is at most `ceiling`. The verdicts on the
    photos at `points` pull those of alike photos, by their `weights`.
    """

    line: Array | None
    ceiling: float
    points: Array
    weights: Array
    own: Array

    def chances(self, summaries: Array, given: Array | None = None) -> Array:
        """(N,) for photos outside the sample. `given` is needed if the fit had it."""
        return self.pulled(summaries, self._unjudged(summaries) if given is None else given)

    def _unjudged(self, summaries: Array) -> Array:
        known = summaries.any(axis=1)
        if self.line is None:
            return np.where(known, UNJUDGED, 0.0)
        log_odds = np.einsum("nd,d->n", summaries, self.line[:-1]) + self.line[-1]
        return _chances(log_odds) * self.ceiling * known

    def pulled(self, summaries: Array, chances: Array) -> Array:
        if not len(self.points):
            return chances.astype(float)
        parts = np.array_split(summaries, 1 + len(summaries) // MOST_FITTED)
        pull = np.concatenate([_pull(part, self.points) @ self.weights for part in parts])
        return sigmoid(_log_odds(chances) + pull)


def learn(
    summaries: Array, distances: Array | None, verdicts: Array, given: Array | None, sample: Array
) -> tuple[Relevance, Array]:
    """Fit on the `sample` of N photos, and give each one's chance of showing the keyword's object.

    `summaries` is (N, D), with zeros for a photo that has none. `distances` are the photos' shape
    distances to the keyword's sketch, NaN where unknown. `verdicts` holds 1 for a photo that a
    person kept, -1 for one rejected, and otherwise 0. Chances that are `given`, by a model that
    read the keyword, are only corrected by the verdicts.
    """
    near, said = (None if each is None else each[sample] for each in (distances, given))
    fitted = fit_relevance(summaries[sample], near, verdicts[sample], said)
    chances = fitted.chances(summaries, given)
    chances[sample] = fitted.own
    return fitted, obeyed(chances, verdicts)


def with_rejected_copies(verdicts: Array, originals: Array) -> Array:
    """A photo with no verdict is rejected if a copy of it is. `originals` has each one's best."""
    is_copy_rejected = np.isin(np.arange(len(verdicts)), originals[verdicts < 0])
    return np.where((verdicts == 0) & is_copy_rejected, np.int8(-1), verdicts)


def sample_of(known: Array, verdicts: Array) -> Array:
    """The ascending indices of the photos to fit on, among those whose summaries are `known`."""
    groups = np.flatnonzero(known), np.flatnonzero(known & (verdicts != 0))
    return np.union1d(*(each[evenly_spaced(len(each), MOST_FITTED)] for each in groups))


def fit_relevance(
    summaries: Array, distances: Array | None, verdicts: Array, given: Array | None = None
) -> Relevance:
    """Learn from the photos of `sample_of`. The arguments are as for `learn`."""
    line, ceiling = None, 1.0
    chances = np.full(len(summaries), UNJUDGED) if given is None else given
    if given is None and len(summaries) >= FEWEST:
        log_odds, line, common = _choose(unit(summaries), distances, np.zeros_like(verdicts))
        # Verdicts that only confirm the choice must not narrow it to the kept photos' look-alikes.
        if verdicts.any() and (not common or (verdicts * log_odds < 0).any()):
            log_odds, line, common = _choose(unit(summaries), distances, verdicts)
        ceiling = 1.0 if common else NO_OBJECT
        chances = ceiling * _chances(log_odds)
    judged = np.flatnonzero(verdicts)
    signs, points = verdicts[judged], unit(summaries[judged])
    shortfall = signs * np.clip(SURE - signs * _log_odds(chances[judged]), 0, 3 * SURE)
    weights = np.linalg.solve(_pull(points, points) + 0.1 * np.eye(len(judged)), shortfall)
    fitted = Relevance(line, ceiling, points, weights, chances)
    return replace(fitted, own=obeyed(fitted.pulled(summaries, chances), verdicts))


def obeyed(chances: Array, verdicts: Array) -> Array:
    return np.where(verdicts == 0, chances, verdicts > 0)


def _chances(log_odds: Array) -> Array:
    return sigmoid(CONFIDENCE * log_odds.astype(float))


def _log_odds(chances: Array) -> Array:
    return np.log((chances.astype(float) + TINY) / (1 - chances.astype(float) + TINY))


def _pull(summaries: Array, points: Array) -> Array:
    return (unit(summaries) @ points.T) ** NEIGHBOURHOOD


def _choose(
    summaries: Array, distances: Array | None, verdicts: Array
) -> tuple[Array, Array, bool]:
    """The best group's log-odds and line, as `grown` gives them, and if it is a common object."""
    seeds = summaries[evenly_spaced(len(summaries), SEEDS)]
    starts = np.hstack([cores(summaries, seeds), cores(summaries, seeds[::2], tight=True)])
    kept, rejected = verdicts > 0, verdicts < 0
    if rejected.any():  # What is left of the commonest look without the rejects' look-alikes.
        looks = unit(np.vstack([summaries.sum(axis=0), summaries[rejected].sum(axis=0)]))
        starts = np.hstack([starts, cores(summaries, looks, tight=True, rivals=True)[:, :1]])
    if kept.any():
        looks = np.vstack([unit(summaries[kept].sum(axis=0)), summaries[rejected][:SEEDS]])
        starts = np.hstack([starts, cores(summaries, looks, tight=True, rivals=True)[:, :1]])
    weights = np.where(verdicts == 0, 1, VERDICT_WEIGHT).astype(np.float32)
    log_odds, lines = grown(summaries, starts, verdicts, weights)

    members = sigmoid(log_odds)
    size = members.sum(axis=0)
    alike = likeness(summaries, members)
    cohesion = mean_of(alike, members)
    centres = unit(members.T @ summaries)
    drawn = np.maximum(centres[:, 0], 0)
    ordinary = unit(bundled_weights("ranking/ordinary")["summaries"]) @ centres.T
    share = np.maximum(LEAST_SHARE, LEAST_EXCESS * (ordinary > cohesion / 2).mean(axis=0))
    common = size >= np.maximum(share * len(summaries), LEAST_PHOTOS)
    common &= cohesion >= LEAST_COHESION + DRAWN_COHESION * drawn
    mass = size * np.maximum(cohesion, 0) ** 2 + TINY
    merit = np.log(mass)
    merit[len(seeds) :] -= TIGHT_COST
    merit += (cohesion > UNIFORM) & (size > len(summaries) / 2)
    if distances is not None and np.isfinite(distances).any():
        contends = mass >= CONTENDER * mass.max(where=common, initial=0)
        merit += SKETCH_WEIGHT * contends * mean_of(_nearness(distances)[:, None], members)
    # People correct a good group's mistakes, which lie at its edge. So only a keep well outside a
    # group, or a reject of a typical member, contradicts it. The first of each is let pass.
    missed = ((-log_odds[kept] - BORDERLINE) / SURE).clip(0, 1).sum(axis=0)
    quantiles = np.minimum(
        *(_quantiles(each, log_odds > 0, rejected) for each in (log_odds, alike))
    )
    typical = np.interp(quantiles, TYPICAL, (0, 1)).sum(axis=0)
    against = np.maximum(missed - 1, 0) + np.maximum(typical - 1, 0)
    merit -= CONTRADICTION_COST * against / (np.count_nonzero(verdicts) + 2)
    # What a person keeps is an object, however rare. What they mostly reject is none.
    said = kept @ members - typical
    common = (common | (said >= 1.5)) & (said > -RULED_OUT)
    costs = MERGER_COST * np.log(_parting_gains(summaries, members) / ONE_CLASS)
    merit -= costs.max(axis=0, where=common[:, None] & (merit[:, None] > merit - costs), initial=0)
    best = np.lexsort((merit, common))[-1]
    return log_odds[:, best], lines[:, best], bool(common[best])


def _parting_gains(summaries: Array, members: Array) -> Array:
    """(K, K) factor by which the column's group gains mass if the row's is parted from it.

    The growth is Ward's, from the two groups' means and sizes, less the 1 that any parting gives.
    """
    size = members.sum(axis=0) + TINY
    means = members.T @ summaries / size[:, None]
    products = means @ means.T
    squares = np.diag(products)
    inside = (members > 0.5).astype(np.float32)
    shared, whole = inside.T @ inside, inside.sum(axis=0)
    part = whole[:, None]
    apart = squares[:, None] + squares - 2 * products
    growth = part * whole / (whole - shared + 2) * apart - 1
    is_part = (shared >= PART * part) & (shared <= PART * whole)
    return 1 + is_part * growth.clip(0) / (size * squares + TINY)


def _quantiles(scores: Array, inside: Array, photos: Array) -> Array:
    """For each of these `photos` and each group, the share of those `inside` that score less."""
    return np.column_stack(
        [
            np.searchsorted(np.sort(each[within]), each[photos]) / max(within.sum(), 1)
            for each, within in zip(scores.T, inside.T, strict=True)
        ]
    )


def _nearness(distances: Array) -> Array:
    """The share of the photos that are further from the sketch than each."""
    distances = np.nan_to_num(distances, nan=np.inf)
    return 1 - np.searchsorted(np.sort(distances), distances, side="right") / len(distances)
