"""A table of real Parquet files, and what each of its snapshots should hold."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

Json = dict[str, Any]
Row = tuple[int, str | None]

SCHEMA = {
    "type": "struct",
    "schema-id": 0,
    "fields": [
        {"id": 1, "name": "id", "type": "long", "required": True},
        {"id": 2, "name": "country", "type": "string", "required": False},
        {"id": 3, "name": "ts", "type": "timestamptz", "required": True},
    ],
}
SPEC = {
    "spec-id": 0,
    "fields": [
        {"source-id": 2, "field-id": 1000, "name": "country", "transform": "identity"},
        {"source-id": 3, "field-id": 1001, "name": "ts_day", "transform": "day"},
    ],
}
DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)
DELETE_FILE_PATH, DELETE_FILE_POS = 2147483546, 2147483545
JANUARY_1 = 19723  # of 2024
MICROS_IN_A_DAY = 86_400_000_000


@dataclass(frozen=True)
class File:
    content: int
    path: str
    size: int
    country: str | None
    day: int
    ids: tuple[int, ...]
    """Of the rows that it holds or deletes, in order."""
    referenced: str | None = None
    split_offsets: tuple[int, ...] = ()

    def rows(self) -> set[Row]:
        return {(id, self.country) for id in self.ids}


@dataclass(frozen=True)
class Change:
    adds: Sequence[File] = ()
    deletes: Sequence[File] = ()
    removes: Sequence[str] = ()
    vectors: dict[str, list[int]] = field(default_factory=dict)
    includes_position_deletes: bool = False
    compaction: bool = False
    branch: str = "main"


@dataclass(frozen=True)
class State:
    """One snapshot. Files map to their data sequence numbers."""

    snapshot: int | None = None
    sequence_number: int = 0
    data: dict[File, int] = field(default_factory=dict)
    deletes: dict[File, int] = field(default_factory=dict)
    vectors: dict[str, set[int]] = field(default_factory=dict)
    live: frozenset[Row] = frozenset()
    """Kept apart from the above, so that it does not rest on the rules for matching deletes."""

    def after(self, change: Change, snapshot: int, number: int) -> "State":
        data = {file: n for file, n in self.data.items() if file.path not in change.removes}
        gone = [file.rows() for file in (*(self.data.keys() - data.keys()), *change.deletes)]
        vectors = dict(self.vectors)
        for file in data:
            if positions := change.vectors.get(file.path):
                vectors[file.path] = vectors.get(file.path, set()) | set(positions)
                gone.append({(file.ids[position], file.country) for position in positions})
        data |= dict.fromkeys(change.adds, self.sequence_number if change.compaction else number)
        live = self.live.difference(*gone).union(*(file.rows() for file in change.adds))
        deletes = self.deletes | dict.fromkeys(change.deletes, number)
        return State(snapshot, number, data, deletes, vectors, live)

    def rows(self) -> list[Row]:
        return sorted(self.live)

    def tasks(self) -> list[Json]:
        return [
            {
                "path": file.path,
                "records": len(file.ids),
                "country": file.country,
                "day": file.day,
                "sequence_number": self.data[file],
                "deletes": sorted(it.path for it in self.deletes if self.applies(it, file)),
                "vector": sorted(self.vectors.get(file.path, ())),
            }
            for file in sorted(self.data, key=lambda file: file.path)
        ]

    def applies(self, deletes: File, file: File) -> bool:
        if (deletes.country, deletes.day) != (file.country, file.day):
            return False
        if deletes.content == EQUALITY_DELETES:
            return self.deletes[deletes] > self.data[file]
        return (
            self.deletes[deletes] >= self.data[file]
            and deletes.referenced in (None, file.path)
            and file.path not in self.vectors
        )


class Table:
    """Writes a table's Parquet files, has engines commit them, and keeps track."""

    def __init__(self, folder: Path, version: int) -> None:
        self.folder, self.version = folder, version
        self.states: list[State] = []
        self.heads = {"main": State()}
        self._numbers = count(1)

    @property
    def head(self) -> State:
        return self.heads["main"]

    def commit(self, engine: Any, **change: Any) -> None:
        made = Change(**change)
        last = max((state.sequence_number for state in self.states), default=0)
        parent = self.heads.get(made.branch, self.head)
        state = parent.after(made, engine.commit(self, made), last + (self.version > 1))
        self.heads[made.branch] = state
        self.states.append(state)

    def metadata_file(self) -> Path:
        """The newest, named like `v3.metadata.json` or `00003-<uuid>.metadata.json`."""
        files = (self.folder / "metadata").glob("[v0]*.metadata.json")
        return max(files, key=lambda file: int(file.name.lstrip("v").split(".")[0].split("-")[0]))

    def metadata(self) -> Json:
        return dict(json.loads(self.metadata_file().read_text()))

    def snapshot(self, state: State) -> Json:
        return next(
            it for it in self.metadata()["snapshots"] if it["snapshot-id"] == state.snapshot
        )

    def data(self, country: str | None, day: int = 0, ids: Iterable[int] = ()) -> File:
        """A data file, by default of ten new rows."""
        first, day = 100 * next(self._numbers), JANUARY_1 + day
        ids = sorted(ids) or list(range(first, first + 10))
        times = [day * MICROS_IN_A_DAY + id for id in ids]
        columns = {
            column(1, "id", pa.int64()): ids,
            column(2, "country", pa.string()).with_nullable(True): [country] * len(ids),
            column(3, "ts", pa.timestamp("us", "UTC")): times,
        }
        return File(DATA, *self._write(columns), country, day, tuple(ids))

    def compacted(self, *files: File) -> File:
        """A data file of the rows that are left in these."""
        rows = self.head.live & set().union(*(file.rows() for file in files))
        return self.data(files[0].country, files[0].day - JANUARY_1, (id for id, _ in rows))

    def equality_deletes(self, file: File, *positions: int) -> File:
        ids = tuple(file.ids[position] for position in positions)
        path, size = self._write({column(1, "id", pa.int64()): list(ids)})
        return replace(file, content=EQUALITY_DELETES, path=path, size=size, ids=ids)

    def position_deletes(self, files: Sequence[File], position: int) -> File:
        """Deletes one row of each file. For one file alone, its entry says so."""
        paths, ids = sorted(file.path for file in files), [file.ids[position] for file in files]
        columns = {
            column(DELETE_FILE_PATH, "file_path", pa.string()): paths,
            column(DELETE_FILE_POS, "pos", pa.int64()): [position] * len(files),
        }
        country, day, only = files[0].country, files[0].day, paths[0] if len(paths) == 1 else None
        return File(POSITION_DELETES, *self._write(columns), country, day, tuple(ids), only)

    def _write(self, columns: dict[pa.Field, list[Any]]) -> tuple[str, int]:
        path = self.folder / "data" / f"{next(self._numbers):03}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = pa.table(list(columns.values()), schema=pa.schema(list(columns)))
        pq.write_table(rows, path, compression="none")
        return str(path), path.stat().st_size


def column(id: int, name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False, metadata={"PARQUET:field_id": str(id)})
