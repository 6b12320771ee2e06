"""Planning on a Dask cluster. Needs the extra `dask`."""

from collections.abc import Iterable, Mapping

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from ._catalog import open
from ._errors import IcebergError, InvalidInputError
from ._scan import Plan, Request, SnapshotChoice, names
from ._source import InFolder, Location, Source
from ._table import Table

__all__ = ["plan"]

_SHARD_BYTES = 32 << 20
_LEAST_SHARDS = 8


def plan(
    location: Location | Table,
    filter: str | None = None,
    shards: int | None = None,
    *,
    snapshot: SnapshotChoice = None,
    columns: str | Iterable[str] = (),
    residuals: bool = False,
    storage_options: Mapping[str, str] | None = None,
) -> dd.DataFrame:
    """The tasks of a scan, as a lazy DataFrame with the columns of `Table.plan`'s Arrow stream.

    This reads only the manifest list. Each partition is a shard of the manifests, which a worker
    plans on one thread. Workers need this package, and are sent the storage options or the
    catalog's credentials.

    Args:
        location: A table's folder or metadata file, or a `Table`, as from a REST catalog.
        shards: The most partitions. By default one for each 32 MiB of manifests, and at least 8. A
            manifest is never divided, so there may be fewer.
    """
    if shards is not None and shards < 1:
        raise InvalidInputError("a scan has at least one shard")
    table = (
        location if isinstance(location, Table) else open(location, storage_options=storage_options)
    )
    native, source = table._inner, table._source
    request = Request(filter, snapshot, names(columns), residuals, threads=1)
    empty = _to_pandas(pa.schema(Plan(native, request)).empty_table())
    if shards is None:
        shards = max(
            _LEAST_SHARDS, sum(size for _, size in native.shards(request, 1)) // _SHARD_BYTES
        )
    parts = [shard for shard, _ in native.shards(request, shards)]
    if isinstance(source, InFolder) and "://" in source.location:
        # This spares each worker a listing.
        source = InFolder(native.metadata_location, source.storage_options)
    frame: dd.DataFrame = dd.from_map(
        _plan_shard,
        parts or [None],
        args=[source, request, empty],
        meta=empty,
        label="plan-shard",
        enforce_metadata=False,
    )
    return frame


def _plan_shard(
    shard: bytes | None, source: Source, request: Request, empty: pd.DataFrame
) -> pd.DataFrame:
    """The table is loaded only for its storage. The shard has the snapshot's manifests."""
    if shard is None:
        return empty
    try:
        return _to_pandas(pa.table(Plan(source.load(), request, shard)))
    except pa.ArrowException as error:
        raise IcebergError(str(error)) from None


def _to_pandas(tasks: pa.Table) -> pd.DataFrame:
    return tasks.to_pandas(types_mapper=pd.ArrowDtype)
