"""The rows of a URL list that is plain text, CSV or TSV."""

import csv
import re
from collections.abc import Iterator, Sequence

from salientshape.errors import UsageError
from salientshape.sources.list_columns import Choice, find_columns, has_url, no_url_column
from salientshape.sources.patterns import is_web
from salientshape.sources.web import Link

SEPARATORS = ("\t", ",", ";", "|")
HEADER_WITHIN = 30  # Lines: titles and notes may stand above it.
NO_URL = "The row has no URL."

_UNSPLIT = "\x1f"  # A separator that no URL holds.
_COMMENTS = ("#", "```")
_PADDING = " \t\r\n\xa0\u200b\ufeff"


def text_lines(data: bytes) -> list[str]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"line {line} is not UTF-8 text. Save the list as UTF-8.") from None
    return re.split(r"\r\n|\r|\n", text)


def plain_links(lines: Sequence[str], name: str, choice: Choice) -> Iterator[Link]:
    """One URL a line, unless the file starts as a table does."""
    filled = (line.strip(_PADDING) for line in lines if _is_filled(line))
    first = next(filled, "")
    if any(_is_header(first.split(separator), choice) for separator in SEPARATORS):
        yield from table_links(lines, name, choice)
    elif first:
        yield Link(first)
        yield from map(Link, filled)


def table_links(lines: Sequence[str], name: str, choice: Choice) -> Iterator[Link]:
    """The rows under the header. Faulty ones come last, when the list's keywords are known."""
    if not any(map(_is_filled, lines)):
        return
    separator, start, headings = _layout(lines, choice)
    columns = find_columns(headings, choice)
    width = len(headings)
    keywords, faulty = set(), []
    for number, cells in _rows(lines, start, separator):
        if not any(cells) or cells == headings or _is_comment(cells):
            continue
        cells += [""] * (width - len(cells))
        link = Link(**{field: cells[at] for field, at in columns.items()})
        if any(cells[width:]):
            fault = f"The row has more cells than the header. Quote text that has {separator!r}."
            faulty.append((number, cells, fault))
        elif link.url:
            keywords.add(link.keyword)
            yield link
        else:
            faulty.append((number, cells, NO_URL))
    for number, cells, fault in faulty:
        keyword = next((cell for cell in cells if cell and cell in keywords), "")
        yield Link(f"{name}, line {number}", keyword, fault=fault)


def _layout(lines: Sequence[str], choice: Choice) -> tuple[str, int, list[str]]:
    """The separator, the index of the first line of data, and the headings.

    A list of one column is not split: a comma there belongs to the URL.
    """
    top = lines[:HEADER_WITHIN]
    headers = [
        (separator if len(cells) > 1 else _UNSPLIT, number, cells)
        for separator in SEPARATORS
        for number, cells in _rows(top, 0, separator)
        if _is_header(cells, choice)
    ]
    if headers:
        return max(headers, key=lambda header: len(header[2]))

    # With no header, as in Conceptual Captions, the one cell that is a URL shows the column.
    start = next((at for at, line in enumerate(top) if _is_filled(line)), 0)
    separator = next((each for each in SEPARATORS if each in top[start]), _UNSPLIT)
    cells = next(_rows(top, start, separator))[1]
    may_be_cut = separator != "\t" and not is_web(cells[-1])  # At a comma of the URL's own.
    if sum(map(is_web, cells)) != 1 or may_be_cut or any(choice):
        raise no_url_column([] if any(map(is_web, cells)) else cells)
    return separator, start, ["url" if is_web(cell) else "" for cell in cells]


def _is_filled(line: str) -> bool:
    text = line.strip(_PADDING)
    return bool(text) and not text.startswith(_COMMENTS)


def _is_header(cells: Sequence[str], choice: Choice) -> bool:
    """A cell that still holds a separator was split by the wrong one."""
    whole = [cell for cell in cells if not re.search("[\t,;|]", cell)]
    return has_url(whole, choice) and not any("://" in cell for cell in cells)


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith(_COMMENTS) and not any(map(is_web, cells))


def _rows(lines: Sequence[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, after the number of its last line."""
    while start < len(lines):
        cells, count = lines[start].split(separator), 1
        if '"' in lines[start]:
            cells, count = _quoted_row(lines, start, separator) or (cells, count)
        start += count
        yield start, [cell.strip(_PADDING) for cell in cells]


def _quoted_row(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int] | None:
    """The cells and how many lines they take; None if a stray quote would swallow later rows."""
    rest = (lines[at].rstrip(" ") + "\n" for at in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    if any("\n" in cell and "://" in cell and separator in cell for cell in cells):
        return None
    return cells, reader.line_num
