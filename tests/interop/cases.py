"""Snapshots for the crate and Java to write, and what the spec says a reader must find in them.

A row is a flat object with the spec's field names. Bytes are hex, and so are partition values, in
the binary form of bounds. Nothing here comes from the crate.
"""

import math
import struct
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

Json = dict[str, Any]

EXISTING, ADDED, DELETED = 0, 1, 2
SNAPSHOT_ID, PARENT_ID, FIRST_ROW_ID, SPEC_ID = 2**62 + 7, -5, 2**33, 4

ENTRY_KEYS = """status snapshot_id sequence_number file_sequence_number content file_path
file_format partition record_count file_size_in_bytes column_sizes value_counts null_value_counts
nan_value_counts lower_bounds upper_bounds key_metadata split_offsets equality_ids sort_order_id
first_row_id referenced_data_file content_offset content_size_in_bytes""".split()

PACKING = {"boolean": "<?", "int": "<i", "date": "<i", "float": "<f", "double": "<d"}


def to_hex(kind: str, value: Any) -> str | None:
    """A value as a bound. Times are numbers, and decimals are unscaled."""
    if value is None:
        return None
    if isinstance(value, str | bytes):
        return (value.encode() if isinstance(value, str) else value).hex()
    if kind.startswith("decimal"):
        return str(value.to_bytes(max(value, ~value).bit_length() // 8 + 1, signed=True).hex())
    return struct.pack(PACKING.get(kind, "<q"), value).hex()


@dataclass
class Part:
    """A partition field of type `kind`, and the values that files take in turn."""

    name: str
    kind: str
    values: list[Any]
    transform: str = "identity"
    source: str | None = None

    def value(self, file: int) -> Any:
        return self.values[file % len(self.values)]

    def summary(self, files: int) -> Json:
        values = [self.value(file) for file in range(files)]
        ordered = [value for value in values if value is not None and value == value]
        # -0.0 is below 0.0. Strings need no care: code points sort as UTF-8 does.
        ordered.sort(key=lambda v: (v, isinstance(v, float) and math.copysign(1, v)))
        return {
            "contains_null": None in values,
            "contains_nan": any(value != value for value in values),
            "lower_bound": to_hex(self.kind, ordered[0]) if ordered else None,
            "upper_bound": to_hex(self.kind, ordered[-1]) if ordered else None,
        }


@dataclass
class Case:
    """One snapshot: a manifest list and its manifests."""

    topic: str
    version: int
    parts: list[Part]
    java_fixed: bool = False
    has_summaries: bool = True
    # Small blocks, so that most files have several.
    block_bytes: int = 500
    more_files: int = 0
    manifests: list[Json] = field(init=False)

    def __post_init__(self) -> None:
        self.sequence_number = 0 if self.version == 1 else 9
        self.manifests = manifests(self.version)
        self.manifests[0]["entries"] += [random_entry(seed) for seed in range(self.more_files)]
        if any(part.kind.endswith(("_ns", "unknown")) for part in self.parts):
            self.manifests = [manifest for manifest in self.manifests if manifest["version"] >= 3]
        for manifest in self.manifests:
            for file, row in enumerate(manifest["entries"]):
                row["partition"] = [to_hex(part.kind, part.value(file)) for part in self.parts]

    def __str__(self) -> str:
        return f"{self.topic}-v{self.version}"

    def to_json(self) -> Json:
        columns = [{"id": 1, "name": "id", "required": True, "type": "long"}]
        fields = []
        for n, part in enumerate(self.parts, 2):
            name = part.name if part.transform == "identity" else f"source_{n}"
            kind = part.source or part.kind
            columns.append({"id": n, "name": name, "required": False, "type": kind})
            ids = {"source-id": n, "field-id": 1000 + 2 * n}
            fields.append({"name": part.name, "transform": part.transform} | ids)
        return {
            "version": self.version,
            "schema": {"type": "struct", "schema-id": 3, "fields": columns},
            "spec": {"spec-id": SPEC_ID, "fields": fields},
            "java_fixed": self.java_fixed,
            "block_bytes": self.block_bytes,
            "snapshot_id": SNAPSHOT_ID,
            "parent_snapshot_id": PARENT_ID if self.parts else None,
            "sequence_number": self.sequence_number,
            "first_row_id": FIRST_ROW_ID,
            "manifests": self.manifests,
        }

    def listed(self, folder: Path) -> list[Json]:
        """The rows of the manifest list in `folder`."""
        rows, next_row_id = [], FIRST_ROW_ID
        for index, manifest in enumerate(self.manifests):
            path, entries = folder / f"{index}.avro", manifest["entries"]
            number = first(manifest["sequence_number"], self.sequence_number)
            live = [entry for entry in entries if entry["status"] != DELETED]
            summaries = [part.summary(len(entries)) for part in self.parts]
            row = {
                "manifest_path": str(path),
                "manifest_length": path.stat().st_size,
                "partition_spec_id": SPEC_ID,
                "content": manifest["content"],
                "added_snapshot_id": manifest["added_snapshot_id"],
                "sequence_number": number,
                "min_sequence_number": min(
                    [number, *(first(entry["sequence_number"], number) for entry in live)]
                ),
                "partitions": summaries if self.has_summaries or not entries else None,
                "key_metadata": None,
                "first_row_id": manifest["first_row_id"],
            }
            for status, name in enumerate(["existing", "added", "deleted"]):
                counts = [entry["record_count"] for entry in entries if entry["status"] == status]
                row |= {f"{name}_files_count": len(counts), f"{name}_rows_count": sum(counts)}
            if self.version == 3 and row["content"] == 0 and row["first_row_id"] is None:
                row["first_row_id"] = next_row_id
                next_row_id += sum(entry["record_count"] for entry in live)
            rows.append(row)
        return rows

    def stored(self) -> list[list[Json]]:
        """Each manifest's entries, before inheritance."""
        return [[dict(row) for row in manifest["entries"]] for manifest in self.manifests]

    def inherited(self, folder: Path) -> list[list[Json]]:
        """Each manifest's entries, as read through the list in `folder`."""
        result = self.stored()
        for rows, listed in zip(result, self.listed(folder), strict=True):
            number, next_row_id = listed["sequence_number"], listed["first_row_id"]
            for row in rows:
                row["snapshot_id"] = first(row["snapshot_id"], listed["added_snapshot_id"])
                if row["status"] == ADDED or number == 0:
                    for key in ("sequence_number", "file_sequence_number"):
                        row[key] = first(row[key], number)
                has_id = row["first_row_id"] is not None
                if next_row_id is not None and row["status"] != DELETED and not has_id:
                    row["first_row_id"] = next_row_id
                    next_row_id += row["record_count"]
        return result


def first(value: int | None, otherwise: int) -> int:
    return otherwise if value is None else value


def entry(status: int, rows: int, **fields: Any) -> Json:
    return (
        dict.fromkeys(ENTRY_KEYS)
        | {"status": status, "snapshot_id": SNAPSHOT_ID, "content": 0, "file_format": "PARQUET"}
        | {"file_path": f"/table/data/é {rows}", "record_count": rows}
        | {"file_size_in_bytes": 100 * rows + 1}
        | fields
    )


def random_entry(seed: int) -> Json:
    """A file with the statistics of 80 columns, which resemble those of other files."""
    random = Random(seed)
    # The ids are not in the schema, so no reader expects another type of bound.
    rows, ids = random.randrange(10**6), range(101, 181)

    def bounds() -> Json:
        return {str(id): to_hex("long", random.getrandbits(id % 40)) for id in ids}

    return entry(
        ADDED,
        rows,
        file_path=f"/table/data/{seed % 5}/{random.getrandbits(128):x}.parquet",
        column_sizes={str(id): random.randrange(id * 1000) for id in ids},
        value_counts={str(id): rows for id in ids},
        null_value_counts={str(id): 0 if id % 7 else random.randrange(1000) for id in ids},
        lower_bounds=bounds(),
        upper_bounds=bounds(),
    )


def manifest(version: int, entries: list[Json], **fields: Any) -> Json:
    new = {"added_snapshot_id": SNAPSHOT_ID, "sequence_number": None, "first_row_id": None}
    return {"version": version, "content": 0, "entries": entries} | new | fields


def manifests(version: int) -> list[Json]:
    """Manifests with every status, kind of file and field that `version` has."""

    def since(least: int, **fields: Any) -> Json:
        return fields if version >= least else {}

    old = since(2, sequence_number=3, file_sequence_number=4)
    older = since(2, sequence_number=1, file_sequence_number=2)
    statistics = {
        "column_sizes": {"1": 2**40, "2": 0, "300": 64},
        "value_counts": {"1": 10, "2": 11},
        "null_value_counts": {"1": 0, "2": 3},
        "nan_value_counts": {"2": 1},
        "lower_bounds": {"1": to_hex("long", -1), "299": "", "300": "ab" * 70},
        "upper_bounds": {"1": to_hex("long", 2**63 - 1), "299": "ff00"},
        "key_metadata": "00ff10",
        "split_offsets": [4, 200, 2**31 + 1],
        "sort_order_id": 2,
    }
    data = [
        entry(ADDED, 2**50, **statistics),
        entry(EXISTING, 11, snapshot_id=PARENT_ID, **old, **since(3, first_row_id=40)),
        entry(DELETED, 12, **older, **since(3, first_row_id=60)),
        entry(ADDED, 0, file_format="ORC", value_counts={}, lower_bounds={}),
        entry(EXISTING, 14, snapshot_id=1, file_format="AVRO", **old),
        entry(DELETED, 15, **older),
        entry(ADDED, 16, **since(2, sequence_number=5)),  # The output of a compaction.
        entry(ADDED, 2**31, **statistics),
    ]
    result = [
        manifest(version, data),
        manifest(version, [entry(ADDED, rows, snapshot_id=None) for rows in (20, 21)]),
        manifest(version, []),
    ]
    if version >= 2:
        target = {"content": 1, "referenced_data_file": "/table/data/é 16"}
        vector = since(3, file_format="PUFFIN", content_offset=4, content_size_in_bytes=46)
        deletes = [
            entry(ADDED, 30, **target, **vector),
            entry(ADDED, 2**30, content=2, equality_ids=[1, 300], **statistics),
            entry(EXISTING, 32, content=1, snapshot_id=PARENT_ID, **old),
            entry(DELETED, 33, **target, **vector, **older),
        ]
        # Kept from earlier snapshots, one of them before the table was upgraded.
        from_v1 = [entry(status, 40 + status, snapshot_id=1) for status in (0, 1, 2)]
        kept = [entry(ADDED, rows, snapshot_id=PARENT_ID) for rows in (50, 51)]
        numbers = {"sequence_number": 8} | since(3, first_row_id=900)
        result[1:1] = [
            manifest(version, deletes, content=1),
            manifest(1, from_v1, added_snapshot_id=1, sequence_number=0),
            manifest(version, kept, added_snapshot_id=PARENT_ID, **numbers),
        ]
    return result


def uuid(head: str) -> bytes:
    return bytes.fromhex(head * 8 + "01" * 8)


MICROS = [1_700_000_000_123_456, -1, None, 0]
PRIMITIVES = [
    Part("boolean", "boolean", [True, None, False]),
    Part("int", "int", [0, -(2**31), 2**31 - 1, None]),
    Part("long", "long", [-(2**63), None, 2**63 - 1, 64]),
    Part("float", "float", [math.nan, 0.0, -0.0, None, 1.5, math.inf]),
    Part("double", "double", [-0.0, math.nan, 0.0, -2.25, None, -math.inf]),
    Part("only_nan", "double", [math.nan]),
    Part("only_null", "string", [None]),
    Part("date", "date", [19_723, -1, None]),
    Part("time", "time", [86_399_999_999, None, 0]),
    Part("timestamp", "timestamp", MICROS),
    Part("timestamptz", "timestamptz", MICROS),
    # The last two have the opposite order in UTF-16.
    Part("string", "string", ["a" * 100, "", None, "é\0", "\U0001f600", "\uffee"]),
    Part("binary", "binary", [b"\x80\x00", b"", None, b"\x7f"]),
    Part("uuid", "uuid", [uuid("7f"), None, uuid("00")]),
    Part("decimal", "decimal(9, 2)", [-1, 999_999_999, None, -129, 128]),
]
# Avro defines a name once, and later uses refer to it.
REPEATED = [
    Part("uuid", "uuid", [uuid("01")]),
    Part("uuid_again", "uuid", [uuid("ff"), uuid("80"), None]),
    Part("decimal", "decimal(9, 2)", [1]),
    Part("decimal_again", "decimal(9, 2)", [-128, 0, 127]),
]
FIXED_AGAIN = [Part(name, "fixed[2]", [name.encode(), None]) for name in ("ab", "cd")]
DECIMALS = [
    Part(f"d{digits}", f"decimal({digits}, {digits // 2})", [-1, 10**digits - 1, 1 - 10**digits])
    for digits in range(1, 39)
]
TRANSFORMS = [
    Part("bucket", "int", [15, 0, None], "bucket[16]", "string"),
    Part("truncated", "string", ["éa", None], "truncate[2]"),
    Part("rounded", "decimal(5, 1)", [-50, 100], "truncate[50]"),
    Part("year", "int", [54, -1], "year", "date"),
    Part("month", "int", [648, -1], "month", "timestamp"),
    Part("day", "date", [19_723, None, -1], "day", "timestamptz"),
    Part("hour", "int", [473_352, -1], "hour", "timestamp"),
    Part("void", "long", [None], "void"),
]
NAMES = ["a b", "1st", "a.b", "x-y/z", 'q"\\', "größe", "名前", "\U0001f600", "٣x"]
ODD_NAMES = [Part(name, "int", [number, None]) for number, name in enumerate(NAMES)]
NANOS = [Part(kind, kind, [2**62 + 1, -1, None]) for kind in ("timestamp_ns", "timestamptz_ns")]
FIXED = [
    Part("fixed", "fixed[3]", [b"abc", None, b"\xff\x00\x01"]),
    Part("not_a_uuid", "fixed[16]", [uuid("80"), uuid("01")]),
]

CASES = [
    case
    for version in (1, 2, 3)
    for case in (
        Case("unpartitioned", version, []),
        Case("primitives", version, PRIMITIVES),
        Case("repeated_types", version, REPEATED),
        Case("transforms", version, TRANSFORMS),
        Case("odd_names", version, ODD_NAMES),
        Case("spec_fixed", version, FIXED),
        Case("java_fixed", version, FIXED, java_fixed=True),
    )
] + [
    Case("repeated_fixed", 2, FIXED_AGAIN, java_fixed=True),
    Case("all_but_uuid", 2, [part for part in PRIMITIVES if part.kind != "uuid"]),
    Case("decimals", 2, DECIMALS),
    Case("doubles", 2, [Part("double", "double", [0.1, 1e-300, 2.0**53 - 1])]),
    Case("signed_uuids", 2, [Part("uuid", "uuid", [uuid("7f"), uuid("80")])], has_summaries=False),
    # Full blocks, which the crate's deflate encoder writes with shared Huffman codes.
    Case("full_blocks", 2, TRANSFORMS, block_bytes=64_000, more_files=120),
    Case("nanos", 3, NANOS),
    Case("unknown", 3, [Part("unknown", "unknown", [None]), Part("after", "int", [1, 2])]),
]
