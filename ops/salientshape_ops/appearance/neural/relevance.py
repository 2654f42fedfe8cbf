"""Which photos show the object: a few are scored against the text, and their neighbours follow."""

import numpy as np

from salientshape_ops.types import Array
from salientshape_ops.vectors import evenly_spaced, sigmoid

PHOTOS_PER_REPRESENTATIVE = 32
FEWEST_REPRESENTATIVES, MOST_REPRESENTATIVES = 32, 128
FINELY = 3  # Times as many are needed to tell an object from its toys and drawings.
MOST_CANDIDATES = 3000  # Bounds the similarity matrix at 36 MB.
NOISE = 0.1  # The variance of one representative's verdict.

# SigLIP's log-odds for "a photo of a <keyword>." lie from -8 to 0 on photos of the object, from
# -10 to -8 on its nearest rivals (buses for "car") and near -15 on unrelated photos. The
# boundary rises for a text that SigLIP is very sure of, as the scores of its rivals do.
LOWEST_MATCH = -8.25
BELOW_BEST_MATCHES = 5.5
# Chosen on the five evaluation keywords rearranged to hold from none to all objects.
TEXT_WEIGHT = 1.25  # More lets SigLIP's mistakes outrank the photos around them.
RIDGE = 4.0
SHARPNESS = 10.0
MOST_OVERRULED = 3.0  # In log-odds: how far the other photos can move a representative.
MIDWAY = 0.48
IMAGINED_STRANGERS = 10  # Steady the low end where nearly every photo shows the object.
SWEEPS = 8


def representatives(summaries: Array, finely: bool = False) -> Array:
    """Indices of the photos whose scores tell most about all the others.

    Each is the one that explains most of the similarity left unexplained by those before it, so a
    rare look gets its turn once the common ones are covered. A small collection is taken whole.
    """
    total = len(summaries)
    wanted = total // PHOTOS_PER_REPRESENTATIVE
    count = min(max(wanted, FEWEST_REPRESENTATIVES), MOST_REPRESENTATIVES) * (
        FINELY if finely else 1
    )
    if total <= count:
        return np.arange(total)
    pool = evenly_spaced(total, MOST_CANDIDATES)
    vectors = summaries[pool].astype(np.float32)
    unexplained = vectors @ vectors.T
    chosen: list[int] = []
    for _ in range(count):
        variances = unexplained.diagonal() + NOISE
        gains = np.einsum("ij,ij->i", unexplained, unexplained) / variances
        gains[chosen] = -1
        best = int(gains.argmax())
        unexplained -= np.outer(unexplained[best], unexplained[best] / variances[best])
        chosen.append(best)
    return np.sort(pool[chosen])


def spread(summaries: Array, chosen: Array, matches: Array) -> tuple[Array, Array]:
    """(N,) chance of showing the object, from SigLIP's log-odds `matches` of the `chosen`.

    Their first column is for the prompt, and any others for what to avoid. Also returns the
    slopes and intercept that give the log-odds of further photos.

    A ridge regression without intercept carries the representatives' verdicts to the rest, so a
    photo unlike all others is taken not to show the object. Then each photo is predicted again
    from all the others' chances, until they settle.
    """
    vectors = summaries.astype(np.float64)
    wanted, avoided = matches[:, 0], matches[:, 1:].max(axis=1, initial=-np.inf)
    boundary = max(LOWEST_MATCH, np.sort(wanted)[-3:].mean() - BELOW_BEST_MATCHES)
    said = TEXT_WEIGHT * (wanted - np.maximum(boundary, avoided))
    seen = vectors[chosen]
    votes = np.linalg.solve(seen @ seen.T + NOISE * np.eye(len(seen)), sigmoid(said))
    log_odds = SHARPNESS * (vectors @ (votes @ seen) - 0.4)
    log_odds[chosen] = said

    whitened = vectors @ np.linalg.inv(vectors.T @ vectors + RIDGE * np.eye(vectors.shape[1]))
    leverage = np.einsum("nd,nd->n", whitened, vectors)
    rejected = sigmoid(-said)
    for _ in range(SWEEPS):
        chance = sigmoid(log_odds)
        left_out = (whitened @ (chance @ vectors) - leverage * chance) / (1 - leverage)
        # The ridge shrinks a small class more, and lifts a rival that resembles the object. So
        # the scale runs from what the rejected representatives reach to what the object reaches.
        low = left_out[chosen] @ rejected / (rejected.sum() + IMAGINED_STRANGERS)
        high = max(0.5, low + 0.2, left_out @ chance / (chance.sum() + 1e-9))
        log_odds = SHARPNESS * ((left_out - low) / (high - low) - MIDWAY)
        log_odds[chosen] = said + log_odds[chosen].clip(-MOST_OVERRULED, MOST_OVERRULED)
    slopes = SHARPNESS / (high - low) * (chance @ whitened)
    return sigmoid(log_odds), np.append(slopes, -SHARPNESS * (low / (high - low) + MIDWAY))
