"""The declared schema of every table. docs/results.md describes the columns.

`keyword` and `round` stand in the paths alone: readers guess their types, and fail to merge the
guess with a column of the same name.
"""

import pyarrow as pa

from salientshape_ops.ranking.pruning import RELIABILITY

FORMAT_VERSION = 2
PHOTOS_SIZE_KEY = (
    b"photos_bytes"  # In the footer of `ingest`: the size of the working copies' file.
)

BOX = [(name, pa.int32()) for name in ("x", "y", "width", "height")]

_OUTCOME = [("image", pa.string()), ("status", pa.string()), ("error", pa.string())]
_SIZE = [("width", pa.int32()), ("height", pa.int32())]
_REDIRECTED = ("redirected", pa.bool_())
_MEASURES = [(name, pa.float32()) for name in RELIABILITY]
_BOXES = [
    *((f"box_{name}", kind) for name, kind in BOX),
    ("area", pa.float32()),
    ("objects", pa.list_(pa.field("element", pa.struct([*BOX, ("area", pa.float32())])))),
    ("rectangle", pa.struct(BOX)),
]

OBJECTS = pa.schema(
    [
        *_OUTCOME,
        *_SIZE,
        ("rank", pa.int32()),
        ("dropped_by", pa.string()),
        ("mask", pa.binary()),
        ("url", pa.string()),
        *_BOXES,
        *_MEASURES,
        ("circularity", pa.float32()),
        ("solidity", pa.float32()),
        ("fourier", pa.list_(pa.field("element", pa.float32()))),
        ("distance", pa.float32()),
        ("agreement", pa.float32()),
        ("relevance", pa.float32()),
        ("has_object", pa.bool_()),
        ("sha256", pa.string()),
        ("duplicate_of", pa.string()),
        ("license", pa.string()),
        ("owner", pa.string()),
        ("shapes", pa.binary()),
        ("near_duplicate_of", pa.string()),
        ("quality", pa.float32()),
        ("verdict", pa.string()),
        ("kept", pa.bool_()),
        ("summary", pa.binary()),
        ("instances", pa.binary()),
        ("fingerprint", pa.binary()),
    ]
)

INGEST = pa.schema(
    [*_OUTCOME, *_SIZE, ("version", pa.string()), ("sha256", pa.string()), _REDIRECTED]
)

ROUNDS = pa.schema(
    [
        *_OUTCOME,
        *_SIZE,
        ("sha256", pa.string()),
        ("mask", pa.binary()),
        ("saliency", pa.binary()),
        ("regions", pa.int32()),
        ("hints", pa.binary()),
        ("instances", pa.binary()),
        ("quality", pa.float32()),
        *_BOXES,
        *_MEASURES,
        ("shapes", pa.binary()),
        ("summary", pa.binary()),
        ("dense", pa.binary()),
        ("fingerprint", pa.binary()),
    ]
)

MASK_COLUMNS = ("mask", *(name for name, _ in _BOXES), "shapes", "quality", "instances")
"""What a person's mask replaces in a row of `objects`."""

CORRECTIONS = pa.schema(
    [
        *((name, pa.string()) for name in ("image", "sha256", "action")),
        ("made", pa.timestamp("us", "UTC")),
        *map(OBJECTS.field, MASK_COLUMNS),
    ]
)

PHOTOS = pa.schema([("image", pa.string()), ("jpeg", pa.binary()), ("own_mask", pa.binary())])

FEATURES = pa.schema([*_OUTCOME, ("summary", pa.binary()), ("dense", pa.binary())])

PRIORS = pa.schema(
    [
        ("appearance", pa.string()),
        ("exemplars", pa.list_(pa.field("element", pa.string()))),
        ("weights", pa.binary()),
    ]
)

LOCATIONS = pa.schema([("image", pa.string()), ("batch", pa.int32()), ("row", pa.int32())])

SKETCHES = pa.schema([("name", pa.string()), ("drawing", pa.binary()), ("silhouette", pa.binary())])

RUNS = pa.schema(
    [
        ("format_version", pa.int32()),
        ("finished", pa.timestamp("ms", "UTC")),
        ("source", pa.string()),
        ("truth", pa.string()),
        ("prompt", pa.string()),
        ("photos", pa.int64()),
        ("settings", pa.string()),
        ("versions", pa.map_(pa.string(), pa.string())),
        ("seconds", pa.map_(pa.string(), pa.float64())),
        ("model", pa.binary()),
    ]
)
