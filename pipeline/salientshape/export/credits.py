"""Where a data set's photos come from. No path on the user's machine is given away."""

import csv
import re
from types import SimpleNamespace

from salientshape.export.base import DataSet, Row, Writing
from salientshape.files.redaction import redact

CREDITS = "credits.csv"

_LINK = re.compile(r"::(?![^/]*\])")  # Of an fsspec chain, and not of an IPv6 address.
_REMOTE = re.compile(r"(?!file:|local:)\w+://[^/?#]*", re.IGNORECASE)
_FORMULA = ("=", "+", "-", "@", "\t", "\r")  # How a cell that a spreadsheet would run begins.


def site(url: str | None) -> str | None:
    """The scheme and the host or bucket of a photo's `url`; None for a local file."""
    # In zip://a.jpg::/home/b.zip, the last link says where the bytes lie.
    found = _REMOTE.match(_LINK.split(url or "")[-1])
    return found[0] if found else None


def credit(row: Row) -> dict[str, str]:
    """What is known of a photo's `url`, `owner` and `license`."""
    url = site(row.url) and redact(row.url)  # Format 1 may have stored a secret in it.
    known = {"url": url, "owner": row.owner, "license": row.license}
    return {name: value for name, value in known.items() if value}


def write_credits(data: DataSet, writing: Writing) -> None:
    with writing(CREDITS) as write:
        write("\ufeff")  # Without this mark, Excel assumes a local encoding.
        table = csv.DictWriter(SimpleNamespace(write=write), ("file", "url", "owner", "license"))
        table.writeheader()
        for _, row in data.photos():
            cells = {"file": f"images/{row.stem}.jpg", **credit(row)}
            table.writerow({k: "'" * v.startswith(_FORMULA) + v for k, v in cells.items()})
