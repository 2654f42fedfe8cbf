"""Outlines of the demo's objects. Each is a list of parts: polygons within about [-1, 1]."""

from collections.abc import Callable

import numpy as np

from salientshape_ops.types import Array

Parts = list[Array]


def _ellipse(x: float, y: float, width: float, height: float, turns: float = 1) -> Array:
    angles = np.linspace(0, 2 * np.pi * turns, 48)
    return np.column_stack([x + width * np.cos(angles), y - height * np.sin(angles)])


def fish(random: np.random.Generator) -> Parts:
    girth, tail, fin = random.uniform((0.32, 0.32, 0.5), (0.45, 0.48, 0.68))
    return [
        np.array([(0.35, 0), (1, -tail), (0.86, 0), (1, tail)]),
        np.array([(-0.45, -0.2), (0.05, -fin), (0.2, -0.15)]),
        np.array([(-0.3, 0.2), (0, fin - 0.08), (0.05, 0.2)]),
        _ellipse(-0.22, 0, 0.78, girth),
    ]


def mushroom(random: np.random.Generator) -> Parts:
    cap, stem, foot = random.uniform((0.62, 0.16, 0.22), (0.88, 0.24, 0.32))
    return [
        np.array([(-stem, -0.1), (stem, -0.1), (foot, 0.85), (0, 0.92), (-foot, 0.85)]),
        _ellipse(0, 0, 0.9, cap, turns=0.5),
    ]


def starfish(random: np.random.Generator) -> Parts:
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    radii = 0.34 + 0.62 * np.abs(np.cos(2.5 * angles)) ** random.uniform(3, 5)
    radii *= 1 + 0.06 * np.sin(2 * angles + random.uniform(0, 6))
    star = np.column_stack([radii * np.sin(angles), -radii * np.cos(angles)])
    return [star, star * 0.55]


def pebble(random: np.random.Generator) -> Parts:
    """An outlier: a lump of no particular shape."""
    angles = np.linspace(0, 2 * np.pi, random.integers(4, 10), endpoint=False)
    radii = random.uniform(0.45, 1, len(angles))
    return [np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])]


FIGURES: dict[str, Callable[[np.random.Generator], Parts]] = {
    "fish": fish,
    "mushroom": mushroom,
    "starfish": starfish,
}
