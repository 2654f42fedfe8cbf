"""One keyword's graph: Figure 1 of the paper.

list ─► ingest ─► cut ─► prune, rank ─► fit the prior on the best
                              ▲                    │
                              └──── cut again ◄────┘  (each round) ─► final rank ─► publish
"""

from collections.abc import Callable
from typing import Any

from salientshape.run.batches import cut_batch, recut_batch
from salientshape.run.group.copies import fit_cells, join_cells, match_cell, to_cells
from salientshape.run.group.prior import fit_prior
from salientshape.run.group.ranking import match_survivors, rank, survivors
from salientshape.run.group.relevance import fit_judges, read_words, score
from salientshape.run.group.roster import enrol, survey
from salientshape.run.ingest import ingest_batch
from salientshape.run.job import Job, Plan, Sketches
from salientshape.run.publish import publish
from salientshape.run.sorting import deal_ranks, sort_span
from salientshape_ops.duplicates.cells import cell_count

Task = Callable[..., Any]


def keyword_graph(task: Task, job: Job, sketches: Sketches, plan: Plan) -> Any:
    """Describe the work as calls of `task(function, *arguments)`, and return the last one.

    `task` may note each call for Dask and return a reference to its result, or make it at once.
    """
    asked = (job, plan.corrections, sketches)

    def enrolled(cuts: list) -> Any:
        return task(enrol, job, [task(survey, *asked, cuts[span]) for span in plan.spans])

    def ranked(cuts: list, roster: Any) -> Any:
        judges = task(fit_judges, *asked, roster, copies, words)
        scores = [task(score, job, cuts[span], judges) for span in plan.spans]
        known, matches = (roster, copies, judges, scores), []
        if job.settings.ranking == "paper" and sketches.rows:
            left = task(survivors, job, sketches, *known)
            matches = [task(match_survivors, *asked, cuts[span], left) for span in plan.spans]
        return task(rank, *asked, *known, matches)

    batches = [task(ingest_batch, job, batch) for batch in plan.batches]
    cuts = [task(cut_batch, job, batch) for batch in batches]
    roster = enrolled(cuts)
    copies = _copies(task, job, plan, cuts, roster)
    words = task(read_words, job, roster, copies) if job.keys.features else None
    priors = []
    for number in range(1, job.settings.rounds + 1):
        priors.append(task(fit_prior, job, plan.corrections, number, ranked(cuts, roster)))
        cuts = [task(recut_batch, job, batch, priors[-1]) for batch in batches]
        roster = enrolled(cuts)

    dealt = task(deal_ranks, job, plan, ranked(cuts, roster))
    spans = enumerate(plan.spans)
    parts = [task(sort_span, job, plan.corrections, cuts[span], dealt, n) for n, span in spans]
    return task(publish, job, sketches, plan, [dealt, copies, words, *priors], priors, parts)


def _copies(task: Task, job: Job, plan: Plan, cuts: list, roster: Any) -> Any:
    cells = cell_count(plan.photos, job.span)
    centres = task(fit_cells, job, roster, cells)
    scattered = [task(to_cells, job, cuts[span], centres, cells) for span in plan.spans]
    links = [task(match_cell, job, scattered, cell) for cell in range(cells)]
    return task(join_cells, job, plan.corrections, roster, scattered, links)
