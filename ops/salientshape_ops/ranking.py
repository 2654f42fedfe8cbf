"""Prune and order the photos of one keyword."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from salientshape_ops.agreement import agreement
from salientshape_ops.shape.matching import match
from salientshape_ops.types import Array


@dataclass(frozen=True)
class Candidates:
    reliability: Array
    shapes: Array
    owners: Array
    signatures: Array
    relevance: Array | None = None


@dataclass(frozen=True)
class Pruning:
    scene_complexity: float = 0.7
    imprecise_cut: float = 0.8
    incompleteness: float = 0.8
    circularity: float = 0.8
    solidity: float = 0.8
    fourier: float = 0.7
    exemplars: int = 50
    ranking: Literal["group", "paper"] = "group"


@dataclass(frozen=True)
class Ranking:
    order: Array
    dropped_by: list[str | None]
    distance: Array
    agreement: Array
    best_shape: Array


def rank(candidates: Candidates, sketches: Array, pruning: Pruning) -> Ranking:
    count = len(candidates.reliability)
    best = np.full(count, -1)
    photos, first = np.unique(np.asarray(candidates.owners, int), return_index=True)
    best[photos] = first
    agrees = agreement(candidates.signatures) if count else np.zeros(0)
    distance = np.full(count, np.nan)
    names = ("scene_complexity", "imprecise_cut", "incompleteness")
    stages = dict(zip(names, candidates.reliability.T, strict=True))
    if len(sketches) and len(photos):
        shapes = candidates.shapes[first]
        distance[photos] = np.min([match(s, shapes["outline"]) for s in sketches["outline"]], 0)
        for name in ("circularity", "solidity", "fourier"):
            gaps = (shapes[name][:, None] - sketches[name]).reshape(len(shapes), len(sketches), -1)
            stages[name] = np.zeros(count)
            stages[name][photos] = np.linalg.norm(gaps, axis=2).min(1)
    dropped = np.where(best < 0, "no_object", None)
    score = np.nan_to_num(distance) - agrees + 10 * (best < 0)
    if candidates.relevance is not None:
        dropped[candidates.relevance < 0.5] = "relevance"
        score = np.where(candidates.relevance < 0.5, 100 - candidates.relevance, score)
    for name, values in stages.items():
        alive = np.flatnonzero(~dropped.astype(bool))
        keep = max(pruning.exemplars, math.ceil(len(alive) * getattr(pruning, name)))
        dropped[alive[np.argsort(values[alive], kind="stable")[keep:]]] = name
    order = np.lexsort((score, dropped.astype(bool)))
    return Ranking(order, dropped.tolist(), distance, agrees, best)
