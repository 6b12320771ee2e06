"""This crate's Python package: under PyIceberg, as an Arrow stream, and on Dask."""

import warnings
from importlib.metadata import version

import pyarrow as pa
import pyarrow.compute as pc
import pyiceberg_peer
from dask.base import compute
from distributed import Client, LocalCluster
from protocol import Answer, Json, Play, read_task, serve

import iceberg_manifest
import iceberg_manifest.dask
import iceberg_manifest.pyiceberg


def under_pyiceberg(task: Json) -> Play:
    iceberg_manifest.pyiceberg.install()
    return pyiceberg_peer.plan(task | {"threads": task["workers"]})


def as_arrow(task: Json) -> Play:
    def play(_: Json) -> Answer:
        tasks = pa.table(iceberg_manifest.open(task["metadata"]).plan(threads=task["workers"]))
        return {"files": len(tasks), "rows": pc.sum(tasks["row_count"]).as_py()}

    return play


def on_dask(task: Json) -> Play:
    cluster = LocalCluster(
        n_workers=task["workers"], threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    client = Client(cluster)

    def play(_: Json) -> Answer:
        counts = iceberg_manifest.dask.plan(task["metadata"], shards=task["shards"])["row_count"]
        files, rows = compute(counts.count(), counts.sum(), scheduler=client)
        return {"files": int(files), "rows": int(rows)}

    # The workers import their modules.
    play({})
    return play


def main() -> None:
    warnings.simplefilter("error", iceberg_manifest.IcebergWarning)
    task = read_task()
    ways = {"py_iceberg": under_pyiceberg, "arrow": as_arrow, "dask": on_dask}
    serve(version("iceberg-manifest"), ways[task["way"]](task))


if __name__ == "__main__":
    main()
