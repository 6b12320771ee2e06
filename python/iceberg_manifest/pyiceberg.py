"""Making PyIceberg plan with this package. Needs the extra `pyiceberg`.

PyIceberg has no hook for a planner, so this relies on private parts of the releases that it knows.
With any other, and for any scan that it cannot serve, it warns and lets PyIceberg plan.
"""

import atexit
import json
import os
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from types import SimpleNamespace
from typing import Any

import pyiceberg
from pyiceberg import expressions as e
from pyiceberg.conversions import to_bytes
from pyiceberg.expressions.visitors import bind, residual_evaluator_of, rewrite_not
from pyiceberg.io import FileIO
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table import DataScan, FileScanTask
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.typedef import Record

from . import _native
from ._errors import IcebergWarning, UnsupportedError

__all__ = ["FallbackWarning", "install", "plan_files", "uninstall"]

_KNOWN_RELEASE = "0.12."
_HOOK = "_plan_files_local"
_own_planner: Callable[[DataScan], Iterable[FileScanTask]] = getattr(
    DataScan, _HOOK, DataScan.plan_files
)
_STOCK_FILE_IO = {"pyiceberg.io.pyarrow", "pyiceberg.io.fsspec"}
_OPERATORS: dict[type, str] = {
    e.BoundEqualTo: "in",
    e.BoundNotEqualTo: "not-in",
    e.BoundIn: "in",
    e.BoundNotIn: "not-in",
    e.BoundIsNull: "is-null",
    e.BoundNotNull: "not-is-null",
    e.BoundIsNaN: "is-nan",
    e.BoundNotNaN: "not-is-nan",
    e.BoundLessThan: "lt",
    e.BoundLessThanOrEqual: "lt-eq",
    e.BoundGreaterThan: "gt",
    e.BoundGreaterThanOrEqual: "gt-eq",
    e.BoundStartsWith: "starts-with",
    e.BoundNotStartsWith: "not-starts-with",
}

atexit.register(_native.finish_reads)


class FallbackWarning(IcebergWarning):
    """PyIceberg's own planner is used instead."""


def install() -> None:
    """Makes each `Table.scan()` in this process use `plan_files`, unless its catalog plans it."""
    if pyiceberg.__version__.startswith(_KNOWN_RELEASE):
        setattr(DataScan, _HOOK, plan_files)
    else:
        _warn(_unknown_release())


def uninstall() -> None:
    """Undoes `install`."""
    if getattr(DataScan, _HOOK, None) is plan_files:
        setattr(DataScan, _HOOK, _own_planner)


def plan_files(scan: DataScan) -> list[FileScanTask]:
    """The tasks of `scan.plan_files()`, pruned by this package's rules instead of PyIceberg's."""
    try:
        return _plan(scan)
    except Warning:
        raise
    except Exception as error:
        why = error
    # If the scan itself is at fault, PyIceberg raises its usual error here.
    tasks = list(_own_planner(scan))
    _warn(why)
    return tasks


def _warn(why: Exception) -> None:
    warnings.warn(
        f"PyIceberg plans by itself, which is slower: {why}", FallbackWarning, stacklevel=3
    )


def _unknown_release() -> UnsupportedError:
    return UnsupportedError(f"its release is {pyiceberg.__version__}, not {_KNOWN_RELEASE}x")


def _plan(scan: DataScan) -> list[FileScanTask]:
    if not pyiceberg.__version__.startswith(_KNOWN_RELEASE):
        raise _unknown_release()
    if scan.options.get("include_empty_files", "false").lower() != "false":
        raise UnsupportedError("the scan includes empty files")
    snapshot = scan.snapshot()
    if snapshot is None:
        return []
    schema, specs = scan.table_metadata.schema(), scan.table_metadata.specs()
    bound = bind(schema, rewrite_not(scan.row_filter), scan.case_sensitive)

    def partition(spec_id: int, values: list[Any]) -> tuple[Record, e.BooleanExpression]:
        record = Record(*values)
        if isinstance(scan.row_filter, e.AlwaysTrue):
            return record, scan.row_filter
        evaluator = residual_evaluator_of(
            specs[spec_id], scan.row_filter, scan.case_sensitive, schema
        )
        try:
            return record, evaluator.residual_for(record)
        except TypeError:
            # It cannot compare a null partition value. The whole filter is always a right residual.
            return record, scan.row_filter

    members = {member.name.lower(): member for member in (*DataFileContent, *FileFormat)}
    parts = SimpleNamespace(
        task_class=FileScanTask, file_class=DataFile, members=members, partition=partition
    )
    threads = os.environ.get("PYICEBERG_MAX_WORKERS")
    tasks: list[FileScanTask] = _native.plan_files(
        _metadata_json(scan, snapshot),
        _filter(bound),
        _reader(scan.io, snapshot),
        int(threads) if threads else None,
        parts,
    )
    return tasks


def _metadata_json(scan: DataScan, snapshot: Snapshot) -> str:
    """The table with only this snapshot, as its current one.

    PyIceberg binds a filter to the current schema whatever the snapshot.
    """
    table = scan.table_metadata
    history = {
        "snapshots",
        "snapshot_log",
        "metadata_log",
        "refs",
        "statistics",
        "partition_statistics",
    }
    return json.dumps(
        table.model_dump(mode="json", exclude=history)
        | {
            "snapshots": [snapshot.model_dump(mode="json")],
            "current-snapshot-id": snapshot.snapshot_id,
        }
    )


def _filter(bound: Any) -> tuple[Any, ...]:
    if isinstance(bound, e.AlwaysTrue | e.AlwaysFalse):
        return ("and" if isinstance(bound, e.AlwaysTrue) else "or", [])
    if isinstance(bound, e.And | e.Or):
        return (
            "and" if isinstance(bound, e.And) else "or",
            [_filter(bound.left), _filter(bound.right)],
        )
    if type(bound) not in _OPERATORS or type(bound.term) is not e.BoundReference:
        raise UnsupportedError(f"the filter has a {type(bound).__name__} that is not known here")
    field: Any = bound.term.field
    literals = [bound.literal] if hasattr(bound, "literal") else getattr(bound, "literals", [])
    values = [to_bytes(field.field_type, literal.value) for literal in literals]
    return (_OPERATORS[type(bound)], field.field_id, values)


def _reader(io: FileIO, snapshot: Snapshot) -> Callable[..., bytes] | None:
    """Local files are read directly. All others go through the scan's own `FileIO`."""
    is_local = snapshot.manifest_list.startswith(("/", "file:"))
    return None if is_local and type(io).__module__ in _STOCK_FILE_IO else partial(_read, io)


def _read(io: FileIO, location: str, part: tuple[int, int] | None) -> bytes:
    with io.new_input(location).open() as stream:
        if part is None:
            return stream.read()
        stream.seek(part[0])
        return stream.read(part[1])
