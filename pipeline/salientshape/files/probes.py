"""Find out whether this process can reach a place that another process has named."""

from collections.abc import Callable
from dataclasses import replace

from salientshape.errors import SalientShapeError
from salientshape.files.redaction import explain
from salientshape.files.storage import Location

PROBE_SECONDS = 3.0  # So that one dropped request does not condemn a worker.


def require_same_place(landmark: Location) -> None:
    """Finding a file that the client has seen shows that its URL means the same place here."""
    if replace(landmark, patience=PROBE_SECONDS).info() is None:
        raise SalientShapeError(
            f"{replace(landmark, below='').url} there is not the client's folder or bucket. "
            "Use a bucket, or a disk that every machine has at the same path."
        )


def probe_output(landmark: Location) -> None:
    """As `require_same_place`, and make sure that files can be written beside the `landmark`."""
    require_same_place(landmark)
    probe = replace(landmark, below=f"{landmark.below}.probe", patience=PROBE_SECONDS)
    probe.write(b"")
    probe.remove()


def fault_of(check: Callable[[], object]) -> str | None:
    """Why `check` fails, in a line that is safe to show; None if it passes."""
    try:
        check()
    except Exception as error:  # Each storage library has errors of its own.
        return explain(error)
    return None
