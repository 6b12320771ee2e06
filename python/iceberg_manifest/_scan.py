"""Describing a scan, and taking its results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import TypeVar

from . import _native
from ._errors import InvalidInputError

T = TypeVar("T")
SnapshotChoice = int | str | datetime | None
"""A snapshot's id, a branch or tag, or a time. `None` is the current snapshot."""


def milliseconds(time: datetime) -> int:
    """As in filters, a time without a zone is in UTC."""
    zoned = time if time.tzinfo else time.replace(tzinfo=timezone.utc)
    return (zoned - datetime(1970, 1, 1, tzinfo=timezone.utc)) // timedelta(milliseconds=1)


def names(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


@dataclass(frozen=True)
class Request:
    """The native side reads these attributes."""

    filter: str | None
    snapshot: SnapshotChoice
    columns: list[str]
    residuals: bool = False
    limit: int | None = None
    threads: int | None = None
    use_index: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.filter, str | None):
            raise TypeError("a filter is text, such as \"country = 'NO'\"")
        if not isinstance(self.snapshot, SnapshotChoice):
            raise TypeError("a snapshot is an int id, the name of a branch or tag, or a datetime")
        if min(self.limit or 0, self.threads or 0) < 0:
            raise InvalidInputError("a limit or a number of threads cannot be negative")

    @property
    def snapshot_id(self) -> int | None:
        return self.snapshot if isinstance(self.snapshot, int) else None

    @property
    def reference(self) -> str | None:
        return self.snapshot if isinstance(self.snapshot, str) else None

    @property
    def as_of_ms(self) -> int | None:
        return milliseconds(self.snapshot) if isinstance(self.snapshot, datetime) else None


def items(batches: "_native.Batches[T]") -> Iterator[T]:
    while batch := batches.next():
        yield from batch


class Plan:
    """The tasks of a scan: iterate it, or give it to `pyarrow.table`, `polars.DataFrame` or DuckDB.

    Manifests are read as the tasks are taken, and anew each time. The stream has `file_path`,
    `file_format`, `file_size_in_bytes`, `row_count` (a task's `record_count`), `spec_id`,
    `partition`, `sequence_number`, `first_row_id`, `sort_order_id`, `split_offsets`,
    `key_metadata` and `deletes`. Each chosen column adds `NAME_min`, `NAME_max` and
    `NAME_null_count`, and residuals add `residual`.
    """

    def __init__(self, table: _native.Table, request: Request, shard: bytes | None = None) -> None:
        self._table, self._request, self._shard = table, request, shard

    def __iter__(self) -> Iterator[_native.Task]:
        return items(self._table.tasks(self._request))

    def __arrow_c_schema__(self) -> object:
        return self._table.arrow_schema(self._request)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.arrow_stream(self._request, self._shard)

    def __repr__(self) -> str:
        return f"Plan({self._table.location!r}, filter={self._request.filter!r})"
