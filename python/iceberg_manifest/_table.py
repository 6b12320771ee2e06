"""Tables and transactions."""

import json
import operator
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any, Literal

from . import _native
from ._errors import CommitStateUnknownError, InvalidInputError
from ._native import Change, Task
from ._results import ColumnStatistics, Estimate, IndexReport, Snapshot, Statistics
from ._scan import Plan, Request, SnapshotChoice, items, milliseconds, names
from ._source import Location, Source, locations, resolved


class Table:
    """One version of a table. Get it from `open`, `create` or `RestCatalog.load_table`.

    It moves to the newest version on `refresh`, and after its own commits. A pickled copy loads
    the newest version.
    """

    def __init__(self, source: Source, native: _native.Table | None = None) -> None:
        self._source, self._loaded = source, native or source.load()
        self._is_stale = False

    @property
    def _inner(self) -> _native.Table:
        # Loading at once could fail after a commit that stands, and so pass for its failure.
        return self.refresh()._loaded if self._is_stale else self._loaded

    def refresh(self) -> "Table":
        """Loads the newest version, and returns this table."""
        self._source = self._source.newest()
        self._loaded, self._is_stale = self._source.load(), False
        return self

    @property
    def location(self) -> str:
        """The folder that the table's files go under."""
        return self._inner.location

    @property
    def metadata_location(self) -> str:
        """The metadata file of this version."""
        return self._inner.metadata_location

    @property
    def format_version(self) -> int:
        return self._inner.format_version

    @property
    def schema(self) -> dict[str, Any]:
        """The current schema, in the spec's JSON form."""
        return dict(json.loads(self._inner.schema_json))

    @property
    def properties(self) -> dict[str, str]:
        return self._inner.properties

    @property
    def refs(self) -> dict[str, int]:
        """The snapshot id of each branch and tag."""
        return self._inner.refs

    @property
    def snapshots(self) -> list[Snapshot]:
        """The snapshots that have not expired, oldest first."""
        snapshots = (Snapshot(*fields) for fields in self._inner.snapshots)
        return sorted(snapshots, key=lambda it: (it.sequence_number, it.timestamp_ms))

    @property
    def current_snapshot(self) -> Snapshot | None:
        head = self.refs.get("main")
        return next((it for it in self.snapshots if it.snapshot_id == head), None)

    def plan(
        self,
        filter: str | None = None,
        snapshot: SnapshotChoice = None,
        *,
        columns: str | Iterable[str] = (),
        residuals: bool = False,
        limit: int | None = None,
        threads: int | None = None,
        use_index: bool = True,
    ) -> Plan:
        """The files that may hold matching rows, with their deletes.

        Args:
            filter: Text such as `ts >= '2024-01-11' AND country IN ('NO', 'SE')`.
            snapshot: An id, a branch or tag, or a time. By default the current snapshot.
            columns: Those whose bounds and null counts the Arrow stream has too.
            residuals: Give each task what is left of the filter for its file.
            limit: Stop once the tasks are sure to hold this many matching rows.
            threads: By default one for each core.
            use_index: Use the table's index, if it has one.
        """
        request = Request(filter, snapshot, names(columns), residuals, limit, threads, use_index)
        # This raises now for a mistake in the request.
        self._inner.arrow_schema(request)
        return Plan(self._inner, request)

    def statistics(
        self,
        filter: str | None = None,
        snapshot: SnapshotChoice = None,
        *,
        columns: str | Iterable[str] = (),
        sizes: bool = False,
    ) -> Statistics:
        """Counts, and the minimums and maximums of `columns`, from metadata alone.

        The size of the files may be unknown unless `sizes` is set.
        """
        files, rows, size, by_column = self._inner.statistics(
            Request(filter, snapshot, names(columns)), sizes
        )
        return Statistics(
            Estimate(*files),
            Estimate(*rows),
            Estimate(*size),
            {
                name: ColumnStatistics(Estimate(*least), Estimate(*most), Estimate(*nulls), nan)
                for name, least, most, nulls, nan in by_column
            },
        )

    def changes(
        self,
        after: int | None = None,
        until: SnapshotChoice = None,
        *,
        filter: str | None = None,
    ) -> Iterator[Change]:
        """What changed after the snapshot with the id `after`, up to `until`, oldest first.

        Without `after`, the oldest snapshot adds all its files.
        """
        return items(self._inner.changes(Request(filter, until, []), after))

    def update_index(
        self, columns: str | Iterable[str] | None = None, *, rebuild: bool = False
    ) -> IndexReport:
        """Builds or updates the table's own index, by default of every column."""
        chosen = None if columns is None else names(columns)
        return IndexReport(*self._inner.update_index(chosen, rebuild))

    def transaction(
        self,
        branch: str = "main",
        *,
        summary: Mapping[str, str] | None = None,
        isolation: Literal["serializable", "snapshot"] = "serializable",
        check_adds: bool = True,
        update_index: bool = False,
    ) -> "Transaction":
        """Starts a change that is based on this version of the table.

        Args:
            branch: The branch to commit to. A new one starts from `main`.
            summary: Properties for the snapshot's summary.
            isolation: With `snapshot`, files that others add under a removal's filter go too,
                instead of being a conflict.
            check_adds: Refuse a path that the table has already. This reads every manifest that the
                index does not rule out.
            update_index: Add the new manifests to the index afterwards.
        """
        if isolation not in ("serializable", "snapshot"):
            raise InvalidInputError("the isolation is 'serializable' or 'snapshot'")
        options = (dict(summary or {}), isolation == "serializable", check_adds, update_index)
        return Transaction(self, _native.Transaction(self._inner, branch, *options))

    def expire_snapshots(
        self, older_than: datetime | timedelta | None = None, *, retain_last: int | None = None
    ) -> list[int]:
        """Expires snapshots, deletes the files that only they reached, and returns their ids.

        The defaults are the table's `history.expire.*` properties, or five days and one snapshot.
        """
        if isinstance(older_than, timedelta):
            older_than = datetime.now(timezone.utc) - older_than
        catalog, name = self._source.catalog()
        time = None if older_than is None else milliseconds(older_than)
        expired = catalog.expire_snapshots(name, time, retain_last)
        self._is_stale = True
        return expired

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._source.newest(),)

    def __repr__(self) -> str:
        return f"Table({self._loaded.location!r})"


class Transaction:
    """Files to add and remove, and rows to delete, in one snapshot.

    As a context manager, it commits at the end of a block that raises nothing. A file that is
    named by its task is found faster, and conflicts are judged from the snapshot that was planned.
    """

    def __init__(self, table: Table, native: _native.Transaction) -> None:
        self._table = table
        self._unsent: _native.Transaction | None = native

    @property
    def _inner(self) -> _native.Transaction:
        if self._unsent is None:
            raise InvalidInputError("the transaction has been sent already")
        return self._unsent

    def add_parquet(self, files: Location | Iterable[Location]) -> None:
        """Adds Parquet files, or folders of them, where they lie. Only footers are read.

        A folder must hold some: files with a suffix like `.parquet`, or with none. Names that start
        with `_` or `.` are passed over, and others are left out with a warning.
        """
        self._inner.add_parquet(locations(files))

    def remove_file(self, file: Location | Task) -> None:
        """Removes a data file, with its deletion vector. Prefer a task to a path."""
        self._inner.remove_file(_chosen(file))

    def remove_where(self, filter: str) -> None:
        """Removes the files whose rows all match. If one may match in part, the commit fails."""
        self._inner.remove_where(filter)

    def replace_partitions(self) -> None:
        """Removes the files in the added files' partitions: all, in an unpartitioned table."""
        self._inner.replace_partitions()

    def delete_rows(self, file: Location | Task, positions: Iterable[int]) -> None:
        """Marks rows, counted from 0, in a file's deletion vector. Needs format version 3."""
        rows = [operator.index(position) for position in positions]
        if not all(0 <= row < 1 << 63 for row in rows):
            raise InvalidInputError("the position of a row is from 0 to 2**63 - 1")
        self._inner.delete_rows(_chosen(file), rows)

    def upgrade_format_version(self, format_version: int) -> None:
        """Raises the table's format version in the same commit, which cannot be undone."""
        self._inner.upgrade_format_version(format_version)

    def commit(self) -> Snapshot:
        """Commits, and returns the new snapshot. A lost race is tried again.

        After `KeyboardInterrupt` the commit goes on in the background, so its outcome is unknown.
        """
        (catalog, name), native = self._table._source.catalog(), self._inner
        self._unsent = None
        try:
            snapshot = Snapshot(*catalog.commit(name, native))
        except (CommitStateUnknownError, KeyboardInterrupt):
            self._table._is_stale = True
            raise
        self._table._is_stale = True
        return snapshot

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and self._unsent is not None:
            self.commit()


def _chosen(file: Location | Task) -> str | Task:
    """An absolute path must keep the spelling that the table has."""
    return (
        file
        if isinstance(file, Task) or (isinstance(file, str) and file.startswith("/"))
        else resolved(file)
    )
