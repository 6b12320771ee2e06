"""Plan and commit Apache Iceberg tables at native speed.

`open` and `RestCatalog` give tables. `iceberg_manifest.pyiceberg` makes PyIceberg plan with this
package, and `iceberg_manifest.dask` plans on a cluster.
"""

from ._catalog import RestCatalog, create, open
from ._errors import (
    CommitStateUnknownError,
    ConflictError,
    CorruptError,
    IcebergError,
    IcebergWarning,
    InvalidInputError,
    LimitError,
    LostRaceError,
    NotFoundError,
    StorageError,
    UnsupportedError,
)
from ._native import Change, DeleteFile, Task
from ._results import ColumnStatistics, Estimate, IndexReport, Snapshot, Statistics
from ._scan import Plan
from ._table import Table, Transaction

__all__ = [
    "Change",
    "ColumnStatistics",
    "CommitStateUnknownError",
    "ConflictError",
    "CorruptError",
    "DeleteFile",
    "Estimate",
    "IcebergError",
    "IcebergWarning",
    "IndexReport",
    "InvalidInputError",
    "StorageError",
    "LimitError",
    "LostRaceError",
    "NotFoundError",
    "Plan",
    "RestCatalog",
    "Snapshot",
    "Statistics",
    "Table",
    "Task",
    "Transaction",
    "UnsupportedError",
    "create",
    "open",
]
