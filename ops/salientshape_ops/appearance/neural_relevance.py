"""Which photos show the object: a few are scored against the text, and their neighbours follow."""

import numpy as np

from salientshape_ops.saliency.learned_network import sigmoid
from salientshape_ops.types import Array

PHOTOS_PER_REPRESENTATIVE = 32
FEWEST_REPRESENTATIVES, MOST_REPRESENTATIVES = 64, 128
MOST_CANDIDATES = 3000  # Bounds the similarity matrix at 36 MB.

# SigLIP's log-odds for "a photo of a <keyword>." lie from -8 to 0 on photos of the object, from
# -10 to -8 on its nearest rivals (motorbikes for "car") and near -15 on unrelated photos. The
# boundary rises for a text that SigLIP is very sure of, as the scores of its rivals do.
LOWEST_MATCH = -8.25
BELOW_BEST_MATCHES = 5.5
# Chosen on the five evaluation keywords at 0 to 100% objects; half or double changes few photos.
TEXT_WEIGHT = 2.5
RIDGE = 4.0
SHARPNESS = 10.0
MOST_OVERRULED = 3.0  # In log-odds: how far the other photos can move a representative.
SWEEPS = 8


def representatives(summaries: Array) -> Array:
    """Indices of photos such that every photo resembles one of them (greedy facility location).

    A look gets representatives for being unlike the others as well as for being common, so a
    minority is not passed over. A small collection is its own representatives.
    """
    total = len(summaries)
    wanted = total // PHOTOS_PER_REPRESENTATIVE
    count = min(max(wanted, FEWEST_REPRESENTATIVES), MOST_REPRESENTATIVES)
    if total <= count:
        return np.arange(total)
    pool = np.linspace(0, total - 1, min(total, MOST_CANDIDATES)).round().astype(np.intp)
    vectors = summaries[pool].astype(np.float32)
    gains = np.maximum(vectors @ vectors.T, 0)
    chosen: list[int] = []
    for _ in range(count):
        totals = gains.sum(axis=1)
        totals[chosen] = -1
        chosen.append(int(totals.argmax()))
        gains -= gains[chosen[-1]].copy()
        np.maximum(gains, 0, out=gains)
    return np.sort(pool[chosen])


def spread(summaries: Array, chosen: Array, matches: Array) -> Array:
    """(N,) chance of showing the object, from SigLIP's log-odds `matches` of the `chosen`.

    A ridge regression without intercept carries the representatives' verdicts to the rest, so a
    photo unlike all others is taken not to show the object. Then each photo is predicted again
    from all the others' chances, until they settle.
    """
    vectors = summaries.astype(np.float64)
    boundary = max(LOWEST_MATCH, np.sort(matches)[-3:].mean() - BELOW_BEST_MATCHES)
    said = TEXT_WEIGHT * (matches - boundary)
    seen = vectors[chosen]
    votes = np.linalg.solve(seen @ seen.T + 0.1 * np.eye(len(seen)), sigmoid(said))
    log_odds = SHARPNESS * (vectors @ (votes @ seen) - 0.4)
    log_odds[chosen] = said

    whitened = vectors @ np.linalg.inv(vectors.T @ vectors + RIDGE * np.eye(vectors.shape[1]))
    leverage = np.einsum("nd,nd->n", whitened, vectors)
    for _ in range(SWEEPS):
        chance = sigmoid(log_odds)
        left_out = (whitened @ (chance @ vectors) - leverage * chance) / (1 - leverage)
        # The ridge shrinks a small class more, so the scale is what the object's photos reach.
        reached = max(0.5, left_out @ chance / (chance.sum() + 1e-9))
        log_odds = SHARPNESS * (left_out / reached - 0.5)
        log_odds[chosen] = said + log_odds[chosen].clip(-MOST_OVERRULED, MOST_OVERRULED)
    return sigmoid(log_odds)
