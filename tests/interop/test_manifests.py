"""Four peers read what the crate built, and Java writes the same bytes."""

import json
import struct
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import fastavro
import pytest
from cases import CASES, ENTRY_KEYS, Case, Json, to_hex
from engines import EngineError, Remote
from pyiceberg.io.fsspec import FsspecFileIO
from pyiceberg.manifest import read_manifest_list

each_case = pytest.mark.parametrize("case", CASES, ids=str)
each_codec = pytest.mark.parametrize("codec", ["null", "deflate", "zstandard", "snappy"])

SUMMARY_KEYS = ("contains_null", "contains_nan", "lower_bound", "upper_bound")
V3_KEYS = ("first_row_id", "referenced_data_file", "content_offset", "content_size_in_bytes")

# Manifests that PyIceberg cannot read, whether the crate or Java wrote them.
PYICEBERG_FAILURES: dict[str, tuple[type[Exception], str | None]] = {
    # The length before a fixed[N] value is not Avro. It takes the file size for a map's length.
    "java_fixed": (MemoryError, None),
    # It does not follow a reference to a named type.
    "repeated_types": (TypeError, "Type not recognized: uuid_fixed"),
    "repeated_fixed": (TypeError, "Type not recognized: fixed_2"),
    # It lacks this logical type of format version 3.
    "nanos": (ValueError, "Unknown logical/physical type.*timestamp-nanos"),
}
# The same for iceberg-rust.
ICEBERG_RUST_FAILURES = {
    # It takes a uuid's first bytes for a length.
    "primitives": "Cannot convert i64 to usize",
    "signed_uuids": "Cannot convert i64 to usize",
    "java_fixed": "Cannot convert i64 to usize",
    "repeated_types": "Unresolved schema reference: uuid_fixed",
    "repeated_fixed": "Two named schema defined for same fullname: fixed_2",
    # Avro's names are ASCII, but Java leaves any letter as it is.
    "odd_names": "Invalid field name größe",
    "nanos": "fail convert to type timestamp_ns",
    "unknown": "Fail to parse schema",
}


@pytest.fixture(scope="session")
def root(tmp_path_factory: pytest.TempPathFactory, crate: Remote, java: Remote) -> Path:
    """A folder for each case, after the crate and Java have done their parts."""
    root = tmp_path_factory.mktemp("cases")
    for case in CASES:
        folder = root / str(case)
        folder.mkdir()
        (folder / "case.json").write_text(json.dumps(case.to_json()))
        crate.ask("manifests", folder)
        java.ask("manifests", folder)
    return root


@each_codec
@each_case
def test_java_reads(root: Path, case: Case, codec: str) -> None:
    folder = root / str(case) / codec
    read = json.loads((folder / "java.json").read_text())
    assert read["listed"] == case.listed(folder)
    if case.topic == "spec_fixed":
        # Java expects a length before a fixed[N] value.
        assert "Malformed data" in read["error"]
    else:
        assert read.get("error") is None
        assert read["entries"] == case.inherited(folder)


@each_case
def test_java_writes_the_same(root: Path, case: Case) -> None:
    ours, theirs = root / str(case) / "null", root / str(case) / "java"
    for index, manifest in enumerate(case.manifests):
        header, records = contents(ours / f"{index}.avro")
        java_header, java_records = contents(theirs / f"{index}.avro")
        # Java leaves out this key, which the spec requires.
        assert header.pop("schema-id") == 3
        header.pop("iceberg-manifest.fixed-encoding", None)
        assert header == java_header
        differs = case.topic == "spec_fixed" and bool(manifest["entries"])
        assert records != java_records if differs else records == java_records

    header, records = contents(ours / "list.avro")
    java_header, java_records = contents(theirs / "list.avro")
    assert header == java_header
    if case.has_summaries:
        assert records == java_records
    else:
        # Java orders uuids as signed numbers, so its bounds are the wrong way round.
        rows = fastavro_list(theirs)
        assert rows[0]["partitions"][0]["lower_bound"] > rows[0]["partitions"][0]["upper_bound"]
        no_summaries = {"partitions": None}
        assert [r | no_summaries for r in rows] == [r | no_summaries for r in fastavro_list(ours)]


@each_codec
@each_case
def test_fastavro_reads(root: Path, case: Case, codec: str) -> None:
    folder = root / str(case) / codec
    assert fastavro_list(folder) == case.listed(folder)
    paths = [folder / f"{index}.avro" for index in range(len(case.manifests))]
    if case.java_fixed:
        # The length before a fixed[N] value is not Avro.
        with pytest.raises((EOFError, IndexError)):
            list(fastavro_entries(case, paths[0]))
    else:
        assert [list(fastavro_entries(case, path)) for path in paths] == case.stored()


@each_codec
@each_case
def test_pyiceberg_reads(root: Path, case: Case, codec: str) -> None:
    folder, io = root / str(case) / codec, FsspecFileIO({})
    manifests = list(read_manifest_list(io.new_input(str(folder / "list.avro"))))
    # PyIceberg reads every file as version 2, and so drops what version 3 added.
    listed = [without(row, *V3_KEYS) for row in case.listed(folder)]
    assert [{key: plain(getattr(m, key)) for key in listed[0]} for m in manifests] == listed

    def entries() -> list[list[Json]]:
        read = [manifest.fetch_manifest_entry(io, discard_deleted=False) for manifest in manifests]
        return [[pyiceberg_row(case, entry) for entry in entries] for entries in read]

    expected = [[without(row, *V3_KEYS) for row in rows] for rows in case.inherited(folder)]
    if case.topic == "doubles":
        # PyIceberg rounds a double partition value to 32 bits.
        for row in (row for rows in expected for row in rows):
            (exact,) = struct.unpack("<d", bytes.fromhex(row["partition"][0]))
            row["partition"] = [to_hex("double", *struct.unpack("f", struct.pack("f", exact)))]
    if case.topic in PYICEBERG_FAILURES:
        kind, message = PYICEBERG_FAILURES[case.topic]
        with pytest.raises(kind, match=message):
            entries()
    else:
        assert entries() == expected


@each_codec
@each_case
def test_iceberg_rust_reads(root: Path, iceberg_rust: Remote, case: Case, codec: str) -> None:
    for index, (manifest, stored) in enumerate(zip(case.manifests, case.stored(), strict=True)):
        ours, javas = (root / str(case) / it / f"{index}.avro" for it in (codec, "java"))
        failure = ICEBERG_RUST_FAILURES.get(case.topic)
        if failure and index > 0:
            break
        if manifest["version"] == 1 and any(row["snapshot_id"] is None for row in stored):
            # Version 1 requires a snapshot id, though Java lets it be inherited.
            failure = failure or "got: Null"
        if failure:
            for path in [ours] if case.topic == "spec_fixed" else [ours, javas]:
                with pytest.raises(EngineError, match=failure):
                    iceberg_rust.ask("manifests", path)
        else:
            read = [iceberg_rust_row(case, row) for row in iceberg_rust.ask("manifests", ours)]
            assert read == [as_iceberg_rust_has(row, manifest["version"]) for row in stored]


def contents(path: Path) -> tuple[Json, bytes]:
    """A file's header, parsed and with no `doc` or codec, and its records' bytes."""
    with path.open("rb") as stream:
        reader: Any = fastavro.block_reader(stream)
        records = b"".join(block.bytes_.getvalue() for block in reader)
    header = without(reader.metadata, "avro.codec")
    for key in header.keys() - {"content", "iceberg-manifest.fixed-encoding"}:
        header[key] = json.loads(header[key], object_hook=lambda node: without(node, "doc"))
    return header, records


def fastavro_records(path: Path) -> list[Any]:
    with path.open("rb") as stream:
        return list(fastavro.reader(stream))


def fastavro_list(folder: Path) -> list[Json]:
    absent = {"content": 0, "sequence_number": 0, "min_sequence_number": 0, "first_row_id": None}
    return [absent | plain(record) for record in fastavro_records(folder / "list.avro")]


def fastavro_entries(case: Case, path: Path) -> Iterator[Json]:
    for record in fastavro_records(path):
        row = without(record, "data_file") | record["data_file"]
        assert row.pop("block_size_in_bytes", None) == (None if "content" in row else 64 << 20)
        row["partition"] = partition(case, list(row["partition"].values()))
        for key, pairs in row.items():
            if key.endswith(("_sizes", "_counts", "_bounds")) and pairs is not None:
                row[key] = {pair["key"]: pair["value"] for pair in pairs}
        yield dict.fromkeys(ENTRY_KEYS) | {"content": 0} | plain(row)


def pyiceberg_row(case: Case, entry: Any) -> Json:
    row = {
        key: getattr(entry if hasattr(entry, key) else entry.data_file, key)
        for key in ENTRY_KEYS
        if key not in V3_KEYS
    }
    values = [row["partition"][index] for index in range(len(row["partition"]))]
    return dict(plain(row | {"partition": partition(case, values)}))


def as_iceberg_rust_has(row: Json, version: int) -> Json:
    """A missing map is an empty one, and bounds of columns that the schema lacks are dropped."""
    maps = {key: row[key] or {} for key in row if key.endswith(("_sizes", "_counts"))}
    for key in ("lower_bounds", "upper_bounds"):
        maps[key] = {id: bound for id, bound in (row[key] or {}).items() if id == "1"}
    return row | maps | ({"sequence_number": 0, "file_sequence_number": 0} if version == 1 else {})


def iceberg_rust_row(case: Case, row: Json) -> Json:
    """Its partition values are hex already, except for the whole numbers."""
    row["partition"] = [
        to_hex(part.kind, int(value))
        if isinstance(value, int) or (value and part.kind.startswith("decimal"))
        else value
        for part, value in zip(case.parts, row["partition"], strict=True)
    ]
    return row


def partition(case: Case, values: list[Any]) -> list[str | None]:
    pairs = zip(case.parts, values, strict=True)
    return [to_hex(part.kind, physical(part.kind, value)) for part, value in pairs]


def physical(kind: str, value: Any) -> Any:
    """Undoes a reader's logical types, taking the scale from `kind` to catch a wrong one."""
    match value:
        case UUID():
            return value.bytes
        case Decimal():
            return int(value.scaleb(int(kind.split(",")[1][:-1]), Context(prec=38)))
        case datetime():
            return (value - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
        case date():
            return (value - date(1970, 1, 1)).days
        case time():
            return physical(kind, datetime.combine(date(1970, 1, 1), value, UTC))
    return value


def plain(value: Any) -> Any:
    """A reader's value in the form of a row."""
    if hasattr(value, "contains_null"):
        return {key: plain(getattr(value, key)) for key in SUMMARY_KEYS}
    match value:
        case Mapping():
            return {str(key): plain(item) for key, item in value.items()}
        case list():
            return [plain(item) for item in value]
        case bytes():
            return value.hex()
    return value


def without(row: Mapping[str, Any], *keys: str) -> Json:
    return {key: value for key, value in row.items() if key not in keys}
