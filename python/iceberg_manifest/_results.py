"""Plain results."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Snapshot:
    """The state of a table after one commit."""

    snapshot_id: int
    parent_snapshot_id: int | None
    sequence_number: int
    timestamp_ms: int
    summary: dict[str, str]
    """Its `operation`, counts and other properties."""


@dataclass(frozen=True)
class Estimate(Generic[T]):
    """A figure from metadata.

    If it is not exact, a minimum is at least `value` and anything else at most, and `None` means
    unknown. An exact `None` is the minimum or maximum of no values.
    """

    value: T | None
    exact: bool


@dataclass(frozen=True)
class ColumnStatistics:
    """The values of one column in the matching rows. The minimum and maximum leave NaN out."""

    min: Estimate[Any]
    max: Estimate[Any]
    null_count: Estimate[int]
    may_have_nan: bool


@dataclass(frozen=True)
class Statistics:
    """What metadata says of the matching rows, after deletes."""

    files: Estimate[int]
    rows: Estimate[int]
    bytes: Estimate[int]
    columns: dict[str, ColumnStatistics]


@dataclass(frozen=True)
class IndexReport:
    """An index after an update."""

    location: str
    manifests: int
    manifests_added: int
    bytes: int
