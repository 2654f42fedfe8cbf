"""Find the photos of a URL list that format 1 stored under names which may hold a secret."""

import pyarrow as pa

from salientshape.run.job import Job
from salientshape.sources.kinds import open_source
from salientshape.sources.names import format_1_name, stored_names


def present_names(job: Job, stored: set[str], listing: pa.Table) -> dict[str, str]:
    """The listed name of each photo that the batches of format 1 have `stored` under another."""
    if not stored or not (source := open_source(job.source)).downloads:
        return {}
    if not any(listing["locator"].to_pylist()):  # Each is named by its whole URL.
        return {}
    listed = set(listing["image"].to_pylist())
    # Of the URLs that format 1 gave one name, it fetched the first in the list.
    former: dict[str, str] = {}
    for item in source.items():
        if item.image in listed:
            former.setdefault(
                format_1_name(item.locator) if item.locator else item.image, item.image
            )
    names = {image: former[image] for image in stored & former.keys()}
    taken = set(names.values())
    for image in sorted(stored - names.keys()):  # Its credentials may have been renewed since.
        if (name := stored_names(image).image) in listed and name not in taken:
            names[image] = name
            taken.add(name)
    return {image: name for image, name in names.items() if name != image}
