"""The best shape matches vote, through their summaries, on what kind of object a sketch shows.

A doodle fits many wrong outlines, but those are of all kinds, while the right ones are alike.
"""

from dataclasses import dataclass

import numpy as np

from salientshape_ops.ranking.pruning import HAS_OBJECT
from salientshape_ops.types import Array
from salientshape_ops.vectors import sigmoid, unit

# Chosen on the benchmark's drawings. Precision there is nearly flat around these values.
VOTERS = 200
GOOD_MATCH, FALL = 20, 0.25  # A vote falls by e with each such share of the 20th match's distance.
EXPECTATION = 3.5  # It grows by e to this power times the photo's cosine with the expected summary.
SAME_KIND = (0.35, 0.5)  # Cosines at which two photos begin to be of one kind, and surely are.
CENSUS = 2000  # Photos that show how common each kind is.
RARITY = 0.06  # Votes are divided by the root of a kind's share plus this.
KEYWORD_BIAS = 3.0  # The keyword's own object gets this many more votes, if it is in
LARGE_SHARE = 0.4  # this share of the photos.
EDGE, SHARPNESS = 0.6, 10.0  # Where the winning kind ends, as a share of its voters' likeness.
PENALTY = 2.0  # The share by which the distance grows for a photo of another kind.


@dataclass(frozen=True)
class Vote:
    """The `direction` of the kind that won, and its voters' mean `likeness` and `relevance`."""

    direction: Array | None = None
    likeness: float = 1.0
    relevance: float = 0.0

    def penalties(self, summaries: Array, relevance: Array) -> Array:
        """(N,) factors for the photos' distances: 1 for the winning kind, and more for others.

        For a photo with a summary of zeros, its relevance stands for its likeness.
        """
        belongs = relevance.astype(float)
        if self.direction is not None:
            points = unit(summaries)
            alike = sigmoid(SHARPNESS * (points @ self.direction / self.likeness - EDGE))
            # Where the keyword's own object wins, relevance has a say in who belongs to it.
            alike = alike * (1 - self.relevance * (1 - relevance))
            belongs = np.where(points.any(axis=1), alike, belongs)
        return 1 + PENALTY * (1 - belongs) ** 2


def fit_vote(
    summaries: Array,
    relevance: Array,
    distances: Array,
    census: Array,
    census_relevance: Array,
    expected: Array,
) -> Vote:
    """Let the `VOTERS` nearest of some matches vote. A summary of zeros has no vote.

    The `census` is the summaries of the keyword's photos at `evenly_spaced(count, CENSUS)`, and
    `expected` is the sketches' `expected_summary`.
    """
    known = np.flatnonzero(summaries.any(axis=1))
    voters = known[np.argsort(distances[known], kind="stable")[:VOTERS]]
    if not len(voters):
        return Vote()
    points, chances = unit(summaries[voters]), relevance[voters]
    share = np.mean(census_relevance >= HAS_OBJECT)
    bias = 1 + KEYWORD_BIAS * min(share / LARGE_SHARE, 1) ** 2 * chances
    near = distances[voters]
    fit = (near[0] - near) / (FALL * near[:GOOD_MATCH][-1] + 1e-3)
    winners = _winners(points, np.exp(fit + EXPECTATION * points @ expected), unit(census), bias)
    direction = unit(winners @ points)
    return Vote(direction, max(winners @ points @ direction, 1e-6), float(winners @ chances))


def _winners(voters: Array, votes: Array, census: Array, bias: Array) -> Array:
    """Weights, of sum 1, of the `voters` in the kind with the most votes for its size."""
    alike = _same_kind(voters @ voters.T)
    share = _same_kind(voters @ census.T).mean(axis=1)
    weights = alike[(bias * (alike @ votes) / np.sqrt(share + RARITY)).argmax()] * votes
    return weights / weights.sum()


def _same_kind(cosines: Array) -> Array:
    low, high = SAME_KIND
    return np.clip((cosines - low) / (high - low), 0, 1)
