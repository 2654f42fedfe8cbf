"""The sections and code blocks of the pages in docs/."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def sections(page):
    """The text below each heading."""
    parts = re.split(r"^#{2,} (.*)\n", (DOCS / page).read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def blocks(page, language):
    """Each code block in that language, with its heading."""
    return [
        (heading, code)
        for heading, text in sections(page).items()
        for code in re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
    ]
