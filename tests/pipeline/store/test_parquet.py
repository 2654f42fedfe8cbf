import numpy as np
import pyarrow as pa
import pytest

from salientshape.files.storage import Location
from salientshape.store import parquet


def test_rows_of_a_large_remote_file_are_read_without_the_rest(bucket, monkeypatch):
    random = np.random.default_rng(0)
    table = pa.table({"image": range(203), "jpeg": [random.bytes(30_000) for _ in range(203)]})
    file = Location(bucket) / "large.parquet"
    parquet.write(file, table.replace_schema_metadata({"note": "kept"}), 8)
    sizes, read = [], Location.read

    def counting(*arguments):
        sizes.append(len(data := read(*arguments)))
        return data

    monkeypatch.setattr(Location, "read", counting)
    rows = [202, 3, 100, 3]
    assert parquet.read_rows(file, rows, ["image", "jpeg"]).equals(table.take(rows))
    assert sum(sizes) < table.nbytes / 4
    assert parquet.schema(file).metadata == {b"note": b"kept"}
    assert parquet.read(file, ["image"])["image"] == table["image"]

    file.write(read(file)[:-100])
    with pytest.raises(parquet.DamagedError):
        parquet.schema(file)
