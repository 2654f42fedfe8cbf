"""The table of sources."""

import re
from itertools import islice
from pkgutil import resolve_name

from salientshape.sources.base import Item, Source, SourceSpec

# A query or a choice of columns may follow a suffix.
_END = r"(\?([^/]*=.*|REDACTED.*)|#\w+=[^/]*)?$"

# The first pattern found in a URL picks its source, which is imported only then.
SOURCES = {
    r"^flickr://": "salientshape.sources.flickr:Flickr",
    r"^(zip|tar)://.*\.(txt|csv|tsv|parquet)::": "salientshape.sources.url_list:UrlList",
    r"^(zip|tar)://.*::": "salientshape.sources.archive:Archive",
    rf"\.(zip|tar|tar\.(gz|bz2|xz)|tgz|tbz2|txz){_END}": "salientshape.sources.archive:Archive",
    rf"\.((txt|csv|tsv)(\.gz)?|parquet){_END}": "salientshape.sources.url_list:UrlList",
    "": "salientshape.sources.folder:Folder",
}


def open_source(spec: SourceSpec) -> Source:
    kinds = (kind for pattern, kind in SOURCES.items() if re.search(pattern, spec.url, re.I))
    return resolve_name(next(kinds))(spec)


def source_keywords(url: str) -> list[str]:
    """The keywords of a source that is run on its own."""
    return open_source(SourceSpec(url, "")).keywords()


def list_items(spec: SourceSpec) -> list[Item]:
    """The photos of a source, within its limit, by name."""
    return sorted(islice(open_source(spec).items(), spec.limit), key=lambda item: item.image)
