"""What is done to a keyword's photos together: copies, relevance, fits and the prior."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from salientshape.config.settings import Settings
from salientshape.images import encoding
from salientshape.stages.cutter import appearance_of
from salientshape.stages.records import Exemplar
from salientshape_ops.appearance.base import Example, Recogniser, Words
from salientshape_ops.duplicates.groups import merits, near_duplicates
from salientshape_ops.ranking.expectation import expected_summary
from salientshape_ops.ranking.fits import fits
from salientshape_ops.ranking.pruning import CASCADE
from salientshape_ops.ranking.relevance import Relevance, learn
from salientshape_ops.ranking.vote import Vote, fit_vote
from salientshape_ops.shape.describe import SHAPE, describe, unpacked
from salientshape_ops.shape.matching import match
from salientshape_ops.shape.shape_context import shape_context_distances
from salientshape_ops.types import Array, Weights
from salientshape_ops.vectors import sigmoid, stacked


def first_fits(settings: Settings, silhouettes: Sequence[bytes], shapes: Sequence[bytes]) -> Array:
    """Each photo's `FIT`. Under the paper's ranking, distances wait for `paper_fits`."""
    matched = np.full(len(shapes), settings.ranking != "paper")
    return fits(*unpacked(shapes), _sketches(silhouettes), match, matched)


def paper_fits(silhouettes: Sequence[bytes], shapes: Sequence[bytes], matched: Array) -> Array:
    return fits(*unpacked(shapes), _sketches(silhouettes), shape_context_distances, matched)


def best_shapes(shapes: Sequence[bytes], chosen: Array) -> dict[str, Array]:
    """The measures of each photo's `chosen` shape, with zeros where that is -1."""
    records, owners = unpacked(shapes)
    rows = np.where(chosen < 0, -1, np.searchsorted(owners, np.arange(len(shapes))) + chosen)
    best = np.append(records, np.zeros(1, SHAPE))[rows]
    return {name: best[name].copy() for name in CASCADE}


def best_copies(fingerprints: Sequence[bytes]) -> tuple[Array, Array]:
    """For each photo the index of its picture's best copy, and its own merit."""
    return near_duplicates(fingerprints), merits(fingerprints)


def fitted_judges(
    silhouettes: Sequence[bytes],
    stored: Sequence[bytes],
    distances: Array,
    verdicts: Array,
    given: Array | None,
    sample: Array,
    census: Array,
) -> tuple[Relevance, Vote, Array]:
    """Fit on some photos, which include the `sample`, the `census` and the best matches.

    Also returns their chances.
    """
    summaries, matched = stacked(stored), np.isfinite(distances)
    relevance, chances = learn(summaries, distances, verdicts, given, sample)
    voters = summaries[matched], chances[matched], distances[matched]
    expected = expected_summary([*map(encoding.decode_mask, silhouettes)])
    return relevance, fit_vote(*voters, summaries[census], chances[census], expected), chances


def scored(
    relevance: Relevance,
    vote: Vote,
    stored: Sequence[bytes | None],
    given: Array | None,
    settled: Array,
) -> tuple[Array, Array]:
    """Each photo's chance, which is the `settled` one unless that is NaN, and its penalty."""
    summaries = stacked(stored)
    chances = np.where(np.isnan(settled), relevance.chances(summaries, given), settled)
    return chances, vote.penalties(summaries, chances)


def fitted_prior(
    settings: Settings, exemplars: Sequence[Exemplar], outliers: Sequence[Exemplar]
) -> Weights:
    model = appearance_of(settings)
    return dict(model.fit([*map(_example, exemplars)], [*map(_example, outliers)]))


def representatives(settings: Settings, summaries: Sequence[bytes], words: Words) -> Array:
    return cast(Recogniser, appearance_of(settings)).representatives(stacked(summaries), words)


def recognised(
    settings: Settings, summaries: Sequence[bytes], chosen: Array, jpegs: list[bytes], words: Words
) -> tuple[Array, Array]:
    photos = [*map(encoding.decode_photo, jpegs)]
    model = cast(Recogniser, appearance_of(settings))
    return model.relevance(stacked(summaries), chosen, photos, words)


def word_chances(line: Array | None, stored: Sequence[bytes | None], settled: Array) -> Array:
    """As the `line` of `recognised` says, unless a chance is `settled`; 0 without a summary."""
    summaries, chances = stacked(stored), np.zeros(len(stored))
    if line is not None and (known := summaries.any(axis=1)).any():
        chances[known] = sigmoid(summaries[known] @ line[:-1] + line[-1])
    return np.where(np.isnan(settled), chances, settled)


def _sketches(silhouettes: Sequence[bytes]) -> Array:
    shapes = [describe(encoding.decode_mask(png))[:1] for png in silhouettes]
    return np.concatenate([np.zeros(0, SHAPE), *shapes])


def _example(stored: Exemplar) -> Example:
    photo, mask = encoding.decode_photo(stored.jpeg), encoding.decode_mask(stored.mask)
    return Example(photo, mask, encoding.decode_array(stored.dense))
