"""What the report shows of one keyword."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.errors import SalientShapeError
from salientshape.images.encoding import decode_mask
from salientshape.store.kept import COLUMNS, REASONS, reasons
from salientshape.store.record import Record
from salientshape.store.stored import StoredKeyword
from salientshape.views.pictures import Picture, View, pictures, silhouette_picture

if TYPE_CHECKING:
    from salientshape.supervised.evaluation import KeywordScores
    from salientshape.views.report.colors import Colors

CHOICE_PER_PANEL = 12  # How many of the best photos are compared to find each panel's.
MOST_NAMED = 2000  # Failed photos of one status that are listed.


@dataclass(frozen=True)
class Detail:
    """How many top cut-outs, examples per reason and panels; and the pictures' size."""

    top: int
    examples: int
    panels: int
    side: int

    @property
    def brief(self) -> bool:
        """A brief section has no drawings, panels, histogram or curves."""
        return not self.panels


@dataclass(frozen=True)
class Shown:
    image: str
    rank: int
    picture: Picture


@dataclass(frozen=True)
class Sketch:
    name: str
    drawing: Picture
    silhouette: Picture


@dataclass(frozen=True)
class Reason:
    """Why `count` readable photos are not kept."""

    name: str
    meaning: str
    count: int
    examples: list[Shown]


@dataclass(frozen=True)
class Panel:
    """One photo before and after the group rounds. `change` is 1 less the two cuts' IoU."""

    image: str
    change: float
    steps: dict[str, Picture]


@dataclass(frozen=True)
class Failure:
    """The `count` photos with one status. All but the `unnamed` are listed under their `causes`."""

    status: str
    count: int
    causes: dict[str, list[str]]
    unnamed: int


@dataclass
class Section:
    """`unscored` says why the truth is unused."""

    record: Record
    sketches: list[Sketch]
    top: list[Shown]
    left_out: list[Reason]
    kept: int
    failures: list[Failure]
    panels: list[Panel] | None = None
    colors: "Colors | None" = None
    scores: "KeywordScores | None" = None
    unscored: str = ""


def section(stored: StoredKeyword, detail: Detail) -> Section:
    table = stored.objects(["image", "error", "rank", *COLUMNS])
    table = table.append_column("reason", reasons(table))
    readable = len(table) - table["rank"].null_count
    ranked, failed = table[:readable].select(["image", "rank", "reason"]), table[readable:]
    kept = ranked.filter(ranked["reason"].is_null())
    found = Section(
        record=stored.record,
        sketches=[*map(_sketch, stored.sketches())] if stored.record.sketches else [],
        top=_shown(stored, kept[: detail.top], "cutout", detail.side),
        left_out=_left_out(stored, ranked, detail),
        kept=len(kept),
        failures=_failures(failed),
    )
    if readable and stored.truth:
        _score(found, stored, stored.truth)
    if detail.brief:
        return found
    exemplars = pa.array(stored.exemplars(), pa.string())  # One of them may fail a later round.
    best = exemplars.filter(pc.invert(pc.is_in(exemplars, failed["image"]))).to_pylist()
    best = best or kept["image"][: stored.record.settings.exemplars].to_pylist()
    if best:
        # Imported here because it loads numba, which a brief report has no use for.
        from salientshape.views.report.colors import colors

        found.panels = _panels(stored, best[: CHOICE_PER_PANEL * detail.panels], detail)
        found.colors = colors(stored, best)
    return found


def _sketch(row: dict) -> Sketch:
    drawing = Picture(row["drawing"], "image/jpeg")
    return Sketch(row["name"], drawing, silhouette_picture(decode_mask(row["silhouette"])))


def _shown(stored: StoredKeyword, photos: pa.Table, view: View, side: int) -> list[Shown]:
    images, ranks = photos["image"].to_pylist(), photos["rank"].to_pylist()
    return [*map(Shown, images, ranks, pictures(stored, images, view, side) if images else [])]


def _left_out(stored: StoredKeyword, ranked: pa.Table, detail: Detail) -> list[Reason]:
    """Each reason that applies, with examples from its best photo to its worst."""
    found = []
    for name, meaning in REASONS.items():
        if rows := ranked.filter(pc.equal(ranked["reason"], name)):
            count = min(detail.examples, len(rows))
            spread = (2 * np.arange(count) + 1) * len(rows) // max(2 * count, 1)
            examples = _shown(stored, rows.take(spread), "outline", detail.side)
            found.append(Reason(name, meaning, len(rows), examples))
    return found


def _failures(failed: pa.Table) -> list[Failure]:
    found = []
    for status in sorted(failed["status"].unique().to_pylist()):
        rows = failed.select(["image", "error"]).filter(pc.equal(failed["status"], status))
        causes = defaultdict(list)
        for row in rows[:MOST_NAMED].to_pylist():
            causes[row["error"]].append(row["image"])
        found.append(Failure(status, len(rows), causes, max(len(rows) - MOST_NAMED, 0)))
    return found


def _panels(stored: StoredKeyword, best: list[str], detail: Detail) -> list[Panel]:
    """The paper's Figure 5, for those of the `best` photos whose cut the prior changed most."""
    last = stored.last_round
    firsts, by_hand = stored.cuts(0, best, ["mask", "sha256"]), stored.corrections().masks
    cuts = zip(best, firsts, stored.cuts(last, best, ["mask"]), strict=True)
    changes = {image: _change(a, b) for image, a, b in cuts if a["sha256"] not in by_hand}
    images = sorted(changes, key=lambda image: -changes[image])[: detail.panels]
    steps: dict[str, tuple[View, int]] = {
        "Photo": ("photo", 0),
        "Saliency, round 0": ("saliency", 0),
        "Cut, round 0": ("outline", 0),
        f"Saliency, round {last}": ("saliency", last),
        f"Cut, round {last}": ("outline", last),
    }
    drawn = {
        title: pictures(stored, images, view, detail.side, number)
        for title, (view, number) in steps.items()
    }
    return [
        Panel(image, changes[image], {title: each[at] for title, each in drawn.items()})
        for at, image in enumerate(images)
    ]


def _change(before: dict, after: dict) -> float:
    one, other = decode_mask(before["mask"]), decode_mask(after["mask"])
    return int((one ^ other).sum()) / max(int((one | other).sum()), 1)


def _score(found: Section, stored: StoredKeyword, truth: str) -> None:
    from salientshape.supervised.evaluation import score_keyword
    from salientshape.supervised.labels import Labels

    try:
        found.scores = score_keyword(stored, Labels(truth, stored.record.keyword))
    except SalientShapeError as error:  # The results may have travelled without their truth.
        found.unscored = str(error)
