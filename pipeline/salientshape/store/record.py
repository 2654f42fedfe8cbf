"""The record of one keyword's finished run.

It sits in the footer of the keyword's `objects` file, so one atomic write publishes the rows and
names the files that go with them.
"""

from datetime import datetime

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from salientshape.config.settings import Settings
from salientshape.files.relocation import relocated
from salientshape.files.storage import Location
from salientshape.store.schema import FORMAT_VERSION, RUNS

FOOTER_KEY = b"salientshape"


class Record(BaseModel):
    keyword: str
    key: str
    """Of the `work`, and of the source's listing. A run with the same key has nothing to do."""
    work: str = ""
    """Of the batches, sketches, settings and code. With the same work, nothing is cut or ranked."""
    home: str | None = None
    """Where the store was when this was written."""
    added: datetime | None = None
    """When the run began that first stored the keyword. None if that was in format 1."""
    finished: datetime
    source: str
    truth: str | None
    prompt: str | None
    avoid: list[str] = []
    sketches: list[str]
    settings: Settings
    versions: dict[str, str]
    seconds: dict[str, float]
    """Worker time per stage."""
    photos: int
    failures: dict[str, int]
    dropped: dict[str, int]
    left_out: dict[str, int] = {}
    """How many photos were not kept, by reason."""
    corrections: str = ""
    """The key of the corrections that its rows hold."""
    corrected_masks: list[str] = []
    """The SHA-256 of each photo whose row holds a person's mask."""
    batches: list[str]
    first_round: str = ""
    """The key of round 0. Format 1 has none."""
    priors: list[str]
    """The key of each group round's prior."""
    features: str | None
    files: dict[str, int] = {}
    """The size of each file that belongs to this result, by path within the store."""

    @classmethod
    def from_footer(cls, schema: pa.Schema) -> "Record | None":
        try:
            # Within one format, a later release may add a setting.
            return cls.model_validate_json((schema.metadata or {})[FOOTER_KEY], extra="ignore")
        except (KeyError, ValidationError):
            return None

    @property
    def version(self) -> str:
        """It differs between any two results whose rows differ."""
        return self.key + self.work

    @property
    def is_of_format_1(self) -> bool:
        """Then its run found no near copies, and told the object apart only by colour and shape."""
        return not self.first_round

    @property
    def rounds(self) -> list[tuple[int, str]]:
        """Each round's number and key."""
        return list(enumerate([self.first_round, *self.priors]))

    @property
    def readable(self) -> int:
        return self.photos - sum(self.failures.values())

    @property
    def kept(self) -> int:
        """When it was published, and so before any later correction."""
        return self.photos - sum(self.left_out.values())

    @property
    def survivors(self) -> int:
        return self.readable - sum(self.dropped.values())

    def locate(self, url: str, root: Location) -> str:
        """Its `source` or `truth`, wherever that has moved with the store, which is now `root`."""
        return relocated(url, self.home, root.url)

    def table(self, model: bytes | None) -> pa.Table:
        """The row of the `runs` table."""
        row = dict(self) | {
            "format_version": FORMAT_VERSION,
            "settings": self.settings.model_dump_json(),
            "model": model,
        }
        return pa.Table.from_pylist([row], RUNS)
