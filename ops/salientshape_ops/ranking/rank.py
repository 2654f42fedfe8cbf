"""Prune the photos of one keyword and order them (the paper's sections 3.2 and 4.1)."""

from dataclasses import dataclass

import numpy as np

from salientshape_ops.ranking.pruning import CASCADE, HAS_OBJECT, RELIABILITY, Pruning
from salientshape_ops.types import Array

FEWEST = 10  # No stage of the paper's ranking prunes a collection below this.
CERTAIN = 0.9  # Relevance from which a photo shows the object beyond doubt.

STAGES = (None, "relevance", "no_object", "doubt", *RELIABILITY, *CASCADE)
"""What can prune a photo. The first stands for a survivor."""


@dataclass(frozen=True)
class Candidates:
    """A few numbers for each of the N photos of a keyword.

    `reliability` is (N, 3), in the order of `RELIABILITY`. `fits` are `FIT` records, `relevance`
    is the chance of showing the object, and `penalties` are those of the `Vote`. The keyword
    `is_read` if its relevance comes from a model that reads words.
    """

    reliability: Array
    fits: Array
    relevance: Array
    penalties: Array
    is_sketched: bool
    is_read: bool = False


class _Sieve:
    """For each photo the index of the stage that took it, or 0 while it is left."""

    def __init__(self, count: int, fewest: int) -> None:
        self.stages = np.zeros(count, np.int8)
        self._fewest = fewest

    @property
    def left(self) -> Array:
        return np.flatnonzero(self.stages == 0)

    def drop(self, stage: str, photos: Array) -> None:
        self.stages[(self.stages == 0) & photos] = STAGES.index(stage)

    def keep(self, stage: str, values: Array, count: float) -> None:
        """Keep the `count` photos with the least `values`, or more if that would be too few."""
        best_first = (left := self.left)[np.argsort(values[left], kind="stable")]
        self.stages[best_first[max(round(count), self._fewest) :]] = STAGES.index(stage)


def prune(candidates: Candidates, pruning: Pruning) -> Array:
    """(N,) indices into `STAGES`. The paper's ranking heeds only a relevance that was read."""
    chances = candidates.relevance
    heeds_relevance = candidates.is_read or not _follows_paper(candidates, pruning)
    fewest = pruning.exemplars if heeds_relevance else min(FEWEST, pruning.exemplars)
    sieve = _Sieve(len(chances), fewest)
    if heeds_relevance:
        sieve.drop("relevance", chances < HAS_OBJECT)
    sieve.drop("no_object", candidates.fits["shape"] < 0)
    if heeds_relevance:
        sieve.keep("doubt", -chances, int(np.sum(chances[sieve.left] >= CERTAIN)))
    measures = dict(zip(RELIABILITY, candidates.reliability.T, strict=True))
    if candidates.is_sketched:
        measures |= zip(CASCADE, candidates.fits["gaps"].T, strict=True)
    for stage, values in measures.items():
        sieve.keep(stage, values, getattr(pruning, stage) * len(sieve.left))
    return sieve.stages


def order_of(candidates: Candidates, stages: Array, pruning: Pruning) -> Array:
    """The photos, best first. `stages` is what `prune` gave.

    Pruning only says which photos a prior may learn from. The order is that of a query for the
    same sketches, or of relevance if there are none. The photos without the object come last.
    The paper's ranking has the survivors first, and then the pruned by their Fourier distance.
    """
    fits, chances = candidates.fits, candidates.relevance
    if _follows_paper(candidates, pruning):
        scores = np.where(stages == 0, fits["distance"], fits["gaps"][:, -1])
        irrelevant = stages == STAGES.index("relevance")
        return np.lexsort((scores, stages > 0, fits["shape"] < 0, irrelevant))
    scores = np.nan_to_num(fits["distance"] * candidates.penalties, nan=np.inf)
    order = np.lexsort((-chances, scores, fits["shape"] < 0, chances < HAS_OBJECT))
    if showing := np.count_nonzero(chances >= HAS_OBJECT):  # Then the nearest misses come next.
        order[showing:] = order[showing:][np.argsort(-chances[order[showing:]], kind="stable")]
    return order


def _follows_paper(candidates: Candidates, pruning: Pruning) -> bool:
    return pruning.ranking == "paper" and candidates.is_sketched
