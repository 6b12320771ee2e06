"""The crate and its peers behind one interface.

Java and the two Rust crates each run in one process for the whole session. A request is a line of
JSON with a `verb` and a `path`, and its reply a line with an `answer` or an `error`.
"""

import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from model import SCHEMA, SPEC, Change, Json, Row, State, Table

CODECS = {"null": "uncompressed", "deflate": "gzip", "zstandard": "zstd", "snappy": "snappy"}
"""By their names in Avro and in table properties."""

RETENTION = {"min-snapshots-to-keep": 7, "max-snapshot-age-ms": 1 << 40, "max-ref-age-ms": 1 << 41}
"""Of the branches that Java makes."""

JAVA_IS_1_10 = os.environ.get("ICEBERG_VERSION", "").startswith("1.10.")

AtLeast = tuple[str, int | str] | None
"""A filter: a column, and its least value."""


class Engine(Protocol):
    commits: set[str]
    """What it can commit besides appends."""

    def create(self, table: Table, codec: str, properties: dict[str, str]) -> None: ...
    def commit(self, table: Table, change: Change) -> int: ...
    def plan(self, table: Table, state: State, at_least: AtLeast = None) -> list[Json]: ...
    def rows(self, table: Table, state: State) -> list[Row]: ...


class EngineError(Exception):
    pass


class Remote:
    commits = {"removes", "branches", "deletes"}

    def __init__(self, *command: str | Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8")

    def ask(self, verb: str, path: Path, **request: Any) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        line = json.dumps({"verb": verb, "path": str(path)} | request)
        print(line, file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise EngineError(reply["error"])
        return reply["answer"]

    def place(self, table: Table) -> Path:
        """What it opens a table by."""
        return table.folder

    def create(self, table: Table, codec: str, properties: dict[str, str]) -> None:
        properties = properties | {"write.manifest.compression-codec": CODECS[codec]}
        definition = {"version": table.version, "schema": SCHEMA, "spec": SPEC}
        self.ask("create", table.folder, properties=properties, **definition)

    def commit(self, table: Table, change: Change) -> int:
        return int(self.ask("commit", table.folder, **asdict(change)))

    def plan(self, table: Table, state: State, at_least: AtLeast = None) -> list[Json]:
        tasks = self.ask("plan", self.place(table), snapshot=state.snapshot, at_least=at_least)
        return in_order(tasks)

    def rows(self, table: Table, state: State, at_least: AtLeast = None) -> list[Row]:
        rows = self.ask("rows", self.place(table), snapshot=state.snapshot, at_least=at_least)
        return sorted((id, country) for id, country in rows)


class Java(Remote):
    def commit(self, table: Table, change: Change) -> int:
        # If the commit itself made the branch, Java would start its totals from zero.
        if change.branch not in table.heads:
            self.ask("branch", table.folder, name=change.branch, **RETENTION)
        return super().commit(table, change)


class IcebergRust(Remote):
    commits: set[str] = set()

    def place(self, table: Table) -> Path:
        return table.metadata_file()


def in_order(tasks: list[Json]) -> list[Json]:
    tasks = [task | {"deletes": sorted(task["deletes"])} for task in tasks]
    return sorted(tasks, key=lambda task: task["path"])


def without(rows: list[Json], *keys: str) -> list[Json]:
    return [{key: value for key, value in row.items() if key not in keys} for row in rows]
