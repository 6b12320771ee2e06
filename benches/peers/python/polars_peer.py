"""Polars' native planner. Explaining a query plans it, and opens no data file."""

import os
import re
from datetime import UTC, datetime, timedelta

from protocol import Answer, Json, read_task, serve
from pyiceberg.table import StaticTable

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Room for every manifest of the largest table.
CACHE_MB = 1024


def main() -> None:
    task = read_task()
    os.environ.update(
        POLARS_ICEBERG_PLANNER="plugin",
        POLARS_ICEBERG_METADATA_FILE_CACHE_MB=str(CACHE_MB if task["cache"] else 0),
        POLARS_MAX_THREADS=str(task["threads"]),
    )
    # It reads those settings on import.
    import polars as pl

    def plan(turn: Json) -> Answer:
        query = pl.scan_iceberg(StaticTable.from_metadata(task["metadata"]))
        if "order_id" in turn:
            query = query.filter(pl.col("order_id") == turn["order_id"])
        if "customers_below" in turn:
            query = query.filter(pl.col("customer_id") < turn["customers_below"])
        if "ts" in turn:
            start, end = (EPOCH + timedelta(microseconds=micros) for micros in turn["ts"])
            query = query.filter((pl.col("ts") >= start) & (pl.col("ts") < end))
        text = query.explain()
        found = re.search(r"\.\.\. (\d+) other sources.*ESTIMATED ROWS: (\d+)", text, re.DOTALL)
        if not found:
            raise ValueError(f"no counts of files and rows in this plan: {text}")
        return {"files": 1 + int(found[1]), "rows": int(found[2])}

    serve(pl.__version__, plan)


if __name__ == "__main__":
    main()
