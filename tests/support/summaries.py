"""Made-up summaries: classes of alike photos among unrelated ones."""

import numpy as np

from salientshape_ops.ranking.relevance import learn, sample_of
from salientshape_ops.vectors import unit

DEPTH = 254
KINDS = unit(np.random.default_rng(99).normal(size=(12, DEPTH)) * (np.arange(DEPTH) > 0))


def summaries_of(labels, seed=0, strength=0.8):
    """Photos of one label have cosines of about 0.4. Those labelled -1 are unrelated."""
    labels = np.asarray(labels, int)
    noise = unit(np.random.default_rng(seed).normal(size=(len(labels), DEPTH)))
    return unit(noise + strength * KINDS[labels] * (labels >= 0)[:, None]).astype(np.float16)


def relevance(summaries, distances=None, verdicts=None, given=None):
    """Each photo's chance, from the sample that a run would take."""
    verdicts = np.zeros(len(summaries), np.int8) if verdicts is None else np.asarray(verdicts)
    return learn(summaries, distances, verdicts, given, sample_of(summaries.any(axis=1), verdicts))[
        1
    ]


def mixed(counts, strangers=0, seed=0):
    """Shuffled summaries and their labels."""
    labels = np.repeat([*range(len(counts)), -1], [*counts, strangers])
    labels = np.random.default_rng(seed).permutation(labels)
    return summaries_of(labels, seed), labels
