"""Groups of alike photos, found from their summaries: unit vectors in which 0 is an ordinary photo.

A group is a column of memberships from 0 to 1, and many groups are followed at once. No photo
votes for itself, so a group of a few photos looks no tighter than it is.
"""

import numpy as np

from salientshape_ops.types import Array
from salientshape_ops.vectors import sigmoid

# Chosen on collections assembled from DUTS-TR classes, and from the benchmark's keywords.
CORE_STEPS = 6
CORE_EDGE = 0.45  # A core ends at this share of its members' mean likeness,
LEAST_LIKENESS = 0.2  # or at this cosine if that is more.
TIGHT_SPREAD = 0.3  # A tight core reaches this share of its members' distance from their mean.
CORE_SOFTNESS = 0.03
GROWTH_STEPS = 3
RIDGE = 0.02  # Per photo.
SHARPNESS = 14.0
# Where a group ends, from the other photos (0) to its members (1), and how far that falls for each
# unit of the log-odds of its share. The edge is strict while the group grows, which pushes a rival
# class out as a whole. The last one is lenient, for the object's unusual photos.
GROWING_EDGE, LAST_EDGE = (0.42, 0.06), (0.36, 0.11)
SHARE_LOG_ODDS = (-1.5, 1.8)
REACH = 6.0  # No group reaches more deviations of its members' scores than this below their mean.
IMAGINED_STRANGERS = 10  # They steady the low end where nearly every photo is a member.
TINY = 1e-6


def likeness(summaries: Array, weights: Array) -> Array:
    """(N, K) cosine of each of (N, D) `summaries` with the others' sums under (N, K) `weights`."""
    totals = weights.T @ summaries
    products = summaries @ totals.T
    squares = np.einsum("kd,kd->k", totals, totals) - 2 * weights * products + weights**2
    return (products - weights) / np.sqrt(np.maximum(squares, TINY))


def mean_of(values: Array, members: Array) -> Array:
    return (members * values).sum(axis=0) / (members.sum(axis=0) + TINY)


def cores(summaries: Array, seeds: Array, tight: bool = False, rivals: bool = False) -> Array:
    """(N, K) memberships of the densest groups near the (K, D) `seeds`.

    A `tight` group ends sooner the more alike its members are, which parts the objects that share
    a backdrop or a style. Among `rivals`, a photo belongs only to the group that it is most like.
    """
    weights = np.clip(2 * summaries @ seeds.T, 0, 1) ** 2
    for _ in range(CORE_STEPS):
        alike = likeness(summaries, weights)
        if rivals:
            weights = weights * (alike == alike.max(axis=1, keepdims=True))
        height = np.maximum(mean_of(alike, weights), LEAST_LIKENESS)
        edge = np.maximum(LEAST_LIKENESS, CORE_EDGE * height)
        if tight:
            edge = np.maximum(
                edge, height - TIGHT_SPREAD * np.sqrt(np.maximum(1 - height**2, 0.05))
            )
        members = sigmoid((alike - edge) / CORE_SOFTNESS)
        if rivals:
            members *= alike == alike.max(axis=1, keepdims=True)
        # Typical members count most, or a core would settle between two classes.
        weights = members * np.clip(alike / height, 0, 1.5) ** 2
    return members


def grown(summaries: Array, members: Array, verdicts: Array, weights: Array) -> tuple[Array, Array]:
    """Widen (N, K) cores to whole classes, by a ridge regression on their own memberships.

    `verdicts` of 1 and -1 fix a photo's membership, and `weights` say how much each photo counts.
    Returns each photo's (N, K) log-odds as the others predict them, and the (D + 1, K) slopes and
    intercepts that give the log-odds of further photos.
    """
    count, depth = summaries.shape
    weighted = summaries * weights[:, None]
    gram = weighted.T @ summaries + RIDGE * count * np.eye(depth, dtype=np.float32)
    solved = weighted @ np.linalg.inv(gram)
    leverage = np.einsum("nd,nd->n", solved, summaries)[:, None]
    for edge, fall in [GROWING_EDGE] * (GROWTH_STEPS - 1) + [LAST_EDGE]:
        members = np.where(verdicts[:, None] == 0, members, verdicts[:, None] > 0)
        slopes = solved.T @ members
        scores = (summaries @ slopes - leverage * members) / (1 - leverage)
        size = members.sum(axis=0)
        low = ((1 - members) * scores).sum(axis=0) / (count - size + IMAGINED_STRANGERS)
        high = mean_of(scores, members)
        span = np.maximum(high - low, 0.05)
        reach = np.maximum(REACH * np.sqrt(mean_of((scores - high) ** 2, members)), 0.4 * span)
        share = np.clip(np.log((size + 1) / (count - size + 1)), *SHARE_LOG_ODDS)
        gain, threshold = (
            SHARPNESS / span,
            np.maximum(low + span * (edge - fall * share), high - reach),
        )
        log_odds = gain * (scores - threshold)
        members = sigmoid(log_odds)
    return log_odds, gain * np.vstack([slopes, -threshold])
