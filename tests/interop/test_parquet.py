"""Footers give the metrics that Java finds, and other engines read the tables made from them."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from engines import Remote
from pyiceberg.table import StaticTable
from tools import Command, Refused, duckdb_rows


def sample(random: Random, rows: int = 40) -> pa.Table:
    def column(kind: pa.DataType, make: Any) -> pa.Array:
        return pa.array([make() if random.random() < 0.8 else None for _ in range(rows)], kind)

    def number(bits: int) -> int:
        return random.getrandbits(bits) - (1 << bits - 1)

    def text() -> str:
        return "".join(random.choices("aé\ud7ff\U0010ffff", k=random.randint(0, 24)))

    return pa.table(
        {
            "id": pa.array(range(rows)),
            "flag": column(pa.bool_(), lambda: random.random() < 0.5),
            "small": column(pa.int16(), lambda: number(16)),
            "ratio": column(pa.float32(), lambda: random.choice([0.0, 0.5, 2.0])),
            "amount": column(pa.float64(), lambda: random.uniform(-9, 9)),
            "price": column(pa.decimal128(9, 2), lambda: Decimal(number(20)).scaleb(-2)),
            "huge": column(pa.decimal128(30, 0), lambda: Decimal(number(80))),
            "day": column(pa.date32(), lambda: number(14)),
            "clock": column(pa.time64("us"), lambda: random.getrandbits(36)),
            "local": column(pa.timestamp("us"), lambda: number(50)),
            "instant": column(pa.timestamp("us", "UTC"), lambda: number(50)),
            "text": column(pa.string(), text),
            "bytes": column(pa.binary(), lambda: bytes(random.choices([0, 254, 255], k=20))),
            "code": column(pa.binary(20), lambda: random.randbytes(20)),
            "tags": column(pa.list_(pa.string()), lambda: [text(), None]),
            "counts": column(pa.map_(pa.string(), pa.int32()), lambda: [("a", number(9))]),
            "point": column(
                pa.struct([("x", pa.int64()), ("y", pa.string())]), lambda: {"x": number(9)}
            ),
        }
    )


def entries(cli: Command, folder: Path) -> list[Any]:
    manifest_list = cli("snapshots", folder, "--json")[-1]["manifest_list"]
    return cli("cat", "--raw", cli("cat", manifest_list)[0]["manifest_path"])


def write(folder: Path, name: str, rows: Any, **options: Any) -> Path:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(rows), folder / name, **options)
    return folder / name


MODES = [
    {},
    {"default": "full"},
    {"default": "counts", "column.text": "truncate(2)", "column.point.x": "none"},
    {"default": "none", "column.tags.element": "counts", "column.bytes": "truncate(1)"},
    {"max-inferred-column-defaults": "15"},
]


@pytest.mark.parametrize("seed", range(10))
def test_metrics_equal_javas(tmp_path: Path, cli: Command, java: Remote, seed: int) -> None:
    random, table = Random(seed), tmp_path / "table"
    cli("add", table, write(tmp_path, "first.parquet", sample(random)), "--create")
    cli(
        "set",
        table,
        "a=b",
        *(f"write.metadata.metrics.{key}={mode}" for key, mode in MODES[seed % 5].items()),
    )
    options = {"row_group_size": random.choice([1, 7, 99]), "store_decimal_as_integer": seed > 4}
    file = write(tmp_path, "second.parquet", sample(random), **options)
    cli("add", table, file)

    (ours,), theirs = entries(cli, table), java.ask("footer", table, file=str(file))
    assert {key: ours[key] for key in theirs} == theirs
    footer = pq.read_metadata(file)
    firsts = (footer.row_group(index).column(0) for index in range(footer.num_row_groups))
    assert ours["split_offsets"] == [
        it.dictionary_page_offset or it.data_page_offset for it in firsts
    ]


def rows_by_engine(folder: Path, columns: list[str]) -> list[list[Any]]:
    table = StaticTable.from_metadata(str(folder))
    found = [
        duckdb_rows(folder),
        table.scan().to_arrow().to_pylist(),
        pl.scan_iceberg(table).collect().to_dicts(),
    ]
    return [
        sorted(([row[name] for name in columns] for row in rows), key=lambda it: it[0])
        for rows in found
    ]


def test_one_command_makes_a_table_that_engines_query(tmp_path: Path, cli: Command) -> None:
    rows = sample(Random(0))
    write(tmp_path, "a.parquet", rows)
    cli("add", tmp_path, tmp_path, "--create")
    columns = [name for name in rows.column_names if name != "counts"]
    assert (
        rows_by_engine(tmp_path, columns)
        == [[[row[name] for name in columns] for row in rows.to_pylist()]] * 3
    )


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb", "polars"])
def test_folders_give_partition_columns(tmp_path: Path, cli: Command, writer: str) -> None:
    day = date(2024, 1, 11)
    rows = pa.table(
        {
            "id": [1, 2, 3],
            "place": ["a/b c", "ø=+", None],
            "day": [day] * 3,
            "year": [2023, 2024, 2024],
        }
    )
    keys, folder = ["place", "day", "year"], tmp_path / "t"
    if writer == "pyarrow":
        pq.write_to_dataset(rows, folder, partition_cols=keys)
    elif writer == "duckdb":
        duckdb.from_arrow(rows).write_parquet(str(folder), partition_by=keys)
    else:
        pl.DataFrame(rows).write_parquet(folder, partition_by=keys)
    cli("add", folder, folder, "--create")
    assert (
        rows_by_engine(folder, ["id", *keys])
        == [[list(row.values()) for row in rows.to_pylist()]] * 3
    )


def test_schemas_are_united(tmp_path: Path, cli: Command) -> None:
    write(tmp_path, "a.parquet", {"id": pa.array([1], pa.int32()), "old": ["x"]})
    write(tmp_path, "b.parquet", {"new": [0.5], "id": [1 << 40]})
    cli("add", tmp_path, tmp_path, "--create")
    assert (
        rows_by_engine(tmp_path, ["id", "old", "new"])
        == [[[1, "x", None], [1 << 40, None, 0.5]]] * 3
    )


def test_bounds_are_right_where_javas_are_not(tmp_path: Path, cli: Command) -> None:
    moment = datetime(2024, 1, 11, 8, tzinfo=UTC)
    rows = {
        "millis": pa.array([moment] * 2, pa.timestamp("ms", "UTC")),
        "clock": pa.array([time(1), time(2)], pa.time32("ms")),
        "unsigned": pa.array([1, 4_000_000_000], pa.uint32()),
        "partly": ["a", "z" * 5000],
    }
    cli(
        "add",
        tmp_path,
        write(tmp_path, "a.parquet", rows, row_group_size=1),
        "--create",
        "--partition-by",
        "hour(millis)",
    )
    (stats,) = cli("stats", tmp_path, "--columns", ",".join(rows), "--json")
    maxima = {name: column["max"] for name, column in stats["columns"].items()}
    assert maxima == {
        "millis": "2024-01-11T08:00:00.000000+00:00",
        "clock": "02:00:00.000000",
        "unsigned": 4_000_000_000,
        "partly": None,
    }


@pytest.mark.parametrize("as_int96", [False, True])
def test_timestamps_of_pandas_and_spark(tmp_path: Path, cli: Command, as_int96: bool) -> None:
    rows = {"id": [1], "ts": pa.array([1_704_960_000_000_000_000], pa.timestamp("ns"))}
    cli(
        "add",
        tmp_path,
        write(tmp_path, "a.parquet", rows, use_deprecated_int96_timestamps=as_int96),
        "--create",
    )
    assert cli("info", tmp_path, "--json")[0]["format_version"] == (2 if as_int96 else 3)
    assert duckdb_rows(tmp_path, "SELECT epoch(ts) AS s FROM t") == [{"s": 1_704_960_000}]


def with_ids(**ids: int) -> pa.Table:
    fields = [
        pa.field(name, pa.int64(), metadata={"PARQUET:field_id": str(id)})
        for name, id in ids.items()
    ]
    return pa.table([[1]] * len(ids), schema=pa.schema(fields))


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        ({"id": [1, 2], "p": [1, 2]}, "spans partitions"),
        ({"id": [1, 2], "p": [1, None]}, "spans partitions"),
        ({"id": [1, None], "p": [1, 1]}, "may have nulls"),
        ({"id": ["1"], "p": [1]}, "it is string, and the table has long"),
        ({"id": [1], "p": [1], "extra": [1]}, "no such column"),
        ({"ID": [1], "p": [1]}, "spells it"),
        ({"p": [1]}, "lacks the required column"),
        ({"id": [1]}, "no folder gives its value"),
        ({"id": pa.array([1], pa.uint64()), "p": [1]}, "unsigned 64-bit"),
        (with_ids(p=1, id=2), "its field id 1 is that of"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(
    tmp_path: Path, cli: Command, rows: Any, why: str
) -> None:
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False), ("p", pa.int64())])
    cli(
        "add",
        tmp_path,
        write(tmp_path, "a.parquet", pa.table([[1], [1]], schema=schema)),
        "--create",
        "--partition-by",
        "p",
    )
    with pytest.raises(Refused, match=rf"b\.parquet.*{why}"):
        cli("add", tmp_path, write(tmp_path, "b.parquet", rows))
    assert len(cli("snapshots", tmp_path, "--json")) == 1


def test_columns_without_a_type_become_strings(tmp_path: Path, cli: Command) -> None:
    cli("add", tmp_path, write(tmp_path, "a.parquet", {"id": [1], "note": pa.nulls(1)}), "--create")
    cli("add", tmp_path, write(tmp_path, "b.parquet", {"id": [2], "note": ["x"]}))
    table = StaticTable.from_metadata(str(tmp_path))
    for rows in (duckdb_rows(tmp_path), table.scan().to_arrow().to_pylist()):
        assert {row["id"]: row["note"] for row in rows} == {1: None, 2: "x"}


def test_ids_must_agree_with_odd_names_too(tmp_path: Path, cli: Command) -> None:
    first = write(tmp_path, "c=NO/a_day=1/a.parquet", with_ids(**{"a": 1, "first name": 2}))
    cli("add", tmp_path, first, "--create")
    cli("add", tmp_path, write(tmp_path, "c=SE/b.parquet", with_ids(a=1, first_x20name=2)))
    assert [it["partition"] for it in cli("partitions", tmp_path, "--json")] == [
        {"c": "NO"},
        {"c": "SE"},
    ]
    with pytest.raises(Refused, match="its field id 2"):
        cli("add", tmp_path, write(tmp_path, "c=SE/c.parquet", with_ids(a=1, other=2)))


def test_a_folder_neither_overrules_a_column_nor_is_lost(tmp_path: Path, cli: Command) -> None:
    mixed = write(
        tmp_path, "c=NO/a.parquet", {"id": [1, 2], "c": ["SE", "DK"]}, write_statistics=False
    )
    with pytest.raises(Refused, match="do not show which partition"):
        cli("add", tmp_path / "t", mixed, "--create", "--partition-by", "c")
    with pytest.raises(Refused, match="only its folder gives"):
        cli(
            "add", tmp_path / "t", mixed, write(tmp_path, "c=NO/b.parquet", {"id": [3]}), "--create"
        )
