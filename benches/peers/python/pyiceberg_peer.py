"""PyIceberg, with its compiled Avro decoder."""

import io
import itertools
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyiceberg
from protocol import Answer, Json, Play, read_task, serve
from pyiceberg.avro.file import AvroFile
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.io import InputFile, OutputFile
from pyiceberg.manifest import (
    MANIFEST_ENTRY_SCHEMAS,
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestEntry,
    ManifestEntryStatus,
    write_manifest,
)
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable

MASK = 2**64 - 1
ODD = 0x9E3779B97F4A7C15


class Buffer(io.BytesIO):
    def close(self) -> None:
        """Stays readable after a writer has closed it."""


class MemoryFile(InputFile, OutputFile):
    def __init__(self, content: bytes = b"") -> None:
        super().__init__("manifest.avro")
        self.buffer = Buffer(content)

    def __len__(self) -> int:
        return len(self.buffer.getbuffer())

    def exists(self) -> bool:
        return True

    def open(self, seekable: bool = True) -> Any:
        self.buffer.seek(0)
        return self.buffer

    def create(self, overwrite: bool = False) -> Any:
        return self.buffer

    def to_input_file(self) -> InputFile:
        return self


def reader(content: bytes) -> AvroFile[ManifestEntry]:
    """What `fetch_manifest_entry` opens."""
    return AvroFile[ManifestEntry](
        MemoryFile(content),
        MANIFEST_ENTRY_SCHEMAS[2],
        read_types={-1: ManifestEntry, 2: DataFile},
        read_enums={0: ManifestEntryStatus, 101: FileFormat, 134: DataFileContent},
    )


def entries(contents: list[bytes]) -> Iterator[ManifestEntry]:
    for content in contents:
        with reader(content) as manifest:
            yield from manifest


def digest(entry: ManifestEntry) -> int:
    """As in src/portable.rs."""
    file = entry.data_file
    scalars = [entry.status, entry.snapshot_id, zlib.crc32(file.file_path.encode())]
    scalars += [file.partition[0], file.partition[1], file.record_count]
    scalars += [file.file_size_in_bytes, file.sort_order_id]
    maps: list[Any] = [
        file.column_sizes,
        file.value_counts,
        file.null_value_counts,
        file.nan_value_counts,
        {key: zlib.crc32(bound) for key, bound in file.lower_bounds.items()},
        {key: zlib.crc32(bound) for key, bound in file.upper_bounds.items()},
        dict(enumerate(file.split_offsets or [])),
        dict(enumerate(scalars)),
    ]
    terms: int = MASK & sum(
        (value + ODD) * (tag << 32 | key << 1 | 1)
        for tag, pairs in enumerate(maps)
        for key, value in pairs.items()
    )
    return (terms ^ terms >> 32) * ODD


def decode(task: Json) -> Play:
    contents = [Path(path).read_bytes() for path in task["manifests"]]

    def play(turn: Json) -> Answer:
        if turn["check"]:
            return {"digest": (sum(map(digest, entries(contents))) & MASK) >> 1}
        return {"files": sum(1 for _ in entries(contents))}

    return play


def write(task: Json) -> Play:
    contents = [Path(path).read_bytes() for path in task["manifests"]]
    manifests = [list(entries([content])) for content in contents]
    with reader(contents[0]) as first:
        keys = first.header.meta
    schema = Schema.model_validate_json(keys["schema"])
    spec = PartitionSpec.model_validate_json(f'{{"spec-id":0,"fields":{keys["partition-spec"]}}}')

    def play(turn: Json) -> Answer:
        total = 0
        for index, manifest in enumerate(manifests):
            out, snapshot_id = MemoryFile(), manifest[0].snapshot_id or 0
            with write_manifest(2, spec, schema, out, snapshot_id, "deflate") as writer:
                for entry in manifest:
                    writer.add_entry(entry)
            total += writer.to_manifest_file().manifest_length
            if turn["check"]:
                Path(turn["folder"], f"{index}.avro").write_bytes(out.buffer.getvalue())
        return {"bytes": total}

    return play


def plan(task: Json) -> Play:
    os.environ["PYICEBERG_MAX_WORKERS"] = str(task["threads"])

    def play(turn: Json) -> Answer:
        scan = StaticTable.from_metadata(task["metadata"]).scan()
        if "order_id" in turn:
            scan = scan.filter(f"order_id = {turn['order_id']}")
        if "ts" in turn:
            scan = scan.filter("ts >= {} and ts < {}".format(*turn["ts"]))
        rows = [each.file.record_count for each in scan.plan_files()]
        return {"files": len(rows), "rows": sum(rows)}

    return play


def append(task: Json) -> Play:
    files = [entry.data_file for entry in entries([Path(task["manifests"][0]).read_bytes()])]
    for file in files:
        file.spec_id = 0
    catalog, names = InMemoryCatalog("catalog"), itertools.count()
    catalog.create_namespace("db")

    def play(turn: Json) -> Answer:
        (metadata,) = Path(turn["folder"], "metadata").iterdir()
        table = catalog.register_table(("db", str(next(names))), str(metadata))
        with table.transaction() as tx, tx.update_snapshot().fast_append() as snapshot:
            for file in files:
                snapshot.append_data_file(file)
        summary: Any = table.snapshots()[-1].summary
        return {"files": int(summary["total-data-files"]), "rows": int(summary["total-records"])}

    return play


def main() -> None:
    task = read_task()
    jobs = {"decode": decode, "write": write, "plan": plan, "append": append}
    serve(pyiceberg.__version__, jobs[task["job"]](task))


if __name__ == "__main__":
    main()
