"""The `salientshape` command: its sub-commands, and errors turned into exit statuses."""

import atexit
import gc
import io
import os
import signal
import sys

import typer

from salientshape.cli import cutting, editing, exporting, reading, viewing
from salientshape.cli.text import warn
from salientshape.errors import SalientShapeError, UsageError
from salientshape.files.redaction import explain, redact

COMMANDS = (
    *(cutting.demo, cutting.run, cutting.segment, cutting.train),
    *(reading.query, reading.evaluate, reading.status),
    *(viewing.report, viewing.serve),
    exporting.export,
    *(editing.correct, editing.rename, editing.remove),
)
OBJECTS_PER_COLLECTION = 50_000

app = typer.Typer(
    help="Cut out and rank the objects in noisy photo collections.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # It would print local variables, credentials among them.
)
for command in COMMANDS:
    app.command()(command)


def main() -> None:
    # Parallel work goes to processes; on pictures this small, threads cost more than they save.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    # What libraries create as they load is there to stay. Searching it for cycles, then and
    # again at exit, took a third of the time of `segment` on one photo.
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # A stop request from a container platform gets the same clean-up as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A keyword may be beyond the console's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="salientshape")
    except SalientShapeError as error:
        warn(f"Error: {redact(str(error))}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        warn(f"Error: {explain(error)}")
        sys.exit(1)
