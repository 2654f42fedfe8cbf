"""Text for a person at a terminal or in a log. Users' text is never read as markup."""

import re
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from salientshape.cli.text import printable

_NUMBER = re.compile(r"[\d.,–]*")
_LOG_WIDTH = 200  # So that a table in a log is not squeezed into 80 columns.


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[_cell(value) for value in row] for row in rows]
    grid = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for index, name in enumerate(header):
        numbers = index > 0 and all(_NUMBER.fullmatch(row[index]) for row in cells)
        grid.add_column(Text(name), justify="right" if numbers else "left", overflow="fold")
    for row in cells:
        grid.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    console.print(grid)
    console.print()


def counts(values: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(values.items()))


def _cell(value: object) -> str:
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))
