"""The commands that read photos: `run`, `segment`, `train` and `demo`."""

import shlex
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from salientshape.cli.options import Saliency, Scheduler, Workers
from salientshape.cli.text import plural, say, warn
from salientshape.errors import UsageError

DEMO_WORKERS = 2  # Each one compiles the kernels on a first run, and the job is small.
DEMO_QUERY = """\
SELECT keyword, rank, image, area, distance
FROM objects WHERE rank <= 3 ORDER BY keyword, rank"""


def run(
    source: Annotated[
        str, Argument(help="A datasets.yaml file, or a folder, glob, archive or URL list.")
    ],
    out: Annotated[str, Option(metavar="URL", help="The folder or URL for the results.")],
    keyword: Annotated[
        list[str] | None,
        Option(metavar="K", help="Run only this keyword, or give a folder this name."),
    ] = None,
    sketch: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Rank by this sketch. Repeat it for more poses."),
    ] = None,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Take only each keyword's first N photos.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    saliency: Saliency = None,
    appearance: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="How to learn what the object looks like: learned (the default), color or neural, "
            "which also reads the keyword's words.",
        ),
    ] = None,
    rounds: Annotated[
        int | None,
        Option(metavar="N", help="How often to cut again with what was learned. The default is 1."),
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="How many photos a worker takes at a time.")
    ] = None,
    allow_private_urls: Annotated[
        bool, Option("--allow-private-urls", help="Let a URL list reach private addresses.")
    ] = False,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Try every failed photo again, whatever its cause.")
    ] = False,
    allow_shrink: Annotated[
        bool,
        Option("--allow-shrink", help="Let the run remove over a quarter of a keyword's photos."),
    ] = False,
) -> None:
    """Cut out and rank each keyword's photos. The same command resumes or updates a run."""
    if workers and scheduler:
        raise UsageError("Give --workers or --scheduler, not both.")
    from salientshape.cli.progress import progress, show_summary
    from salientshape.cluster.connection import connect, scheduler_address
    from salientshape.export.classes import class_names
    from salientshape.run.launch import launch, uses_gpu
    from salientshape.run.request import make_request
    from salientshape.store.reader import StoreReader

    address = None if workers else scheduler_address(scheduler)
    options = {
        "saliency": saliency,
        "appearance": appearance,
        "rounds": rounds,
        "batch_size": batch_size,
        "allow_private_urls": allow_private_urls or None,
    }
    overrides = {name: value for name, value in options.items() if value is not None}
    request = make_request(source, keyword or (), sketch or (), limit, overrides, not address)
    try:
        with progress() as report:
            cluster = connect(workers, address, not address and uses_gpu(request))
            summary = launch(request, out, cluster, report, retry_failed, allow_shrink)
    except KeyboardInterrupt:
        warn("Interrupted. The same command resumes the run.")
        raise
    show_summary(summary, class_names(StoreReader(out)) if summary.records else ())
    if summary.errors:
        raise Exit(1)


def segment(
    photos: Annotated[
        list[str], Argument(metavar="PHOTO_OR_FOLDER...", help="The photos to cut out.")
    ],
    out: Annotated[str, Option(metavar="DIR", help="The folder or URL for the masks.")],
    saliency: Saliency = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    prior: Annotated[
        str | None, Option(metavar="RESULTS", help="Also use what a run learned about a keyword.")
    ] = None,
    keyword: Annotated[
        str | None, Option(metavar="K", help="Which keyword of those results to use.")
    ] = None,
) -> None:
    """Write each photo's mask as a PNG of the photo's own size."""
    from salientshape.cluster.choice import Compute
    from salientshape.export.cutters import make_cutter
    from salientshape.export.segment import segment_files
    from salientshape.files.storage import Location, absolute

    started = time.perf_counter()
    compute = Compute.of_command(workers, scheduler)
    written = Counter[bool]()
    for each in segment_files(photos, out, make_cutter(saliency, prior, keyword), compute):
        written[each.failure is None] += 1
        if each.failure:
            warn(f"{each.url}: {each.failure.status}. {each.failure}")
    failed = f", {written[False]:,} failed" if written[False] else ""
    say(f"Wrote {plural(written[True], 'mask')} in {time.perf_counter() - started:.1f} s{failed}.")
    if not written[True]:
        raise Exit(1)
    say(f"Files: {Location(absolute(out)).url}")


def train(
    photos: Annotated[str, Argument(help="A folder of photos.")],
    masks: Annotated[str, Argument(help="Their masks, a COCO JSON file, or MSRA rectangle files.")],
    out: Annotated[str, Option(metavar="FILE", help="Where to write the model.")] = "model.npz",
    saliency: Annotated[
        str, Option(metavar="NAME", help="The method to train: learned or crf.")
    ] = "learned",
    min_consistency: Annotated[
        float,
        Option(
            min=0,
            max=1,
            metavar="C",
            help="Leave out photos whose labellers agree less than this.",
        ),
    ] = 0.8,
    from_scratch: Annotated[
        bool,
        Option("--from-scratch", help="Keep only the shipped backbone. This can take hours."),
    ] = False,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="Train the network for this many steps.")
    ] = None,
) -> None:
    """Fit a saliency method to your own labels."""
    from salientshape.cli.display import counts
    from salientshape.files.redaction import redact
    from salientshape.supervised import training

    def progress(done: int, total: int) -> None:
        if done % max(1, total // 20) == 0:
            warn(f"Step {done:,} of {total:,}.")

    warn("Reading the photos and their labels.")
    trained = training.train(
        photos,
        masks,
        out,
        saliency,
        min_consistency,
        from_scratch=from_scratch,
        steps=steps,
        progress=progress,
    )
    skipped = f" Skipped: {counts(trained.skipped)}." if trained.skipped else ""
    say(f"Trained on {plural(trained.used, 'photo')}.{skipped}")
    say(f"Use it with: --saliency {shlex.quote(redact(out))}")


def demo(
    folder: Annotated[Path, Argument(help="Where the photos and results go.")] = Path("demo"),
    datasets: Annotated[
        Path | None, Option(metavar="FILE", help="Run this file instead of the generated one.")
    ] = None,
) -> None:
    """Generate a small synthetic collection, run it, and show what comes out."""
    from salientshape.cli.display import table
    from salientshape.cli.reading import evaluate
    from salientshape.cli.viewing import report
    from salientshape.demo.collection import write_collection
    from salientshape.results import Results

    say(f"Painting synthetic photos, sketches and truth in {folder}. Real photos score lower.")
    generated = write_collection(folder)
    say("Running. The first run after an install also compiles the kernels.")
    out = str(folder / "results")
    run(str(datasets or generated), out, workers=DEMO_WORKERS)
    say("")
    evaluate(out)
    best = Results(out).sql(DEMO_QUERY)
    say(DEMO_QUERY)
    table("", best.column_names, (list(row.values()) for row in best.to_pylist()))
    say(f"To search by drawing, run: salientshape serve {shlex.quote(out)}")
    report(out)
