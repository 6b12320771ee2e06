"""The package's own API."""

import os
import pickle
import signal
import socket
import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from pyiceberg.table import StaticTable

import iceberg_manifest as im


def test_a_plan_is_tasks_and_an_arrow_stream(table):
    plan = table.plan("id < 25 AND country = 'A'", columns="id", residuals=True)
    tasks = sorted(plan, key=lambda task: task.sequence_number)
    assert [(it.partition, it.residual, it.load_deletion_vector()) for it in tasks] == [
        ({"country": "A"}, "true", [1]),
        ({"country": "A"}, "id < 25", None),
    ]
    assert tasks[0].deletes[0].file_format == "puffin"
    paths = sorted(task.file_path for task in tasks)
    assert (
        sorted(pa.table(plan)["file_path"].to_pylist())
        == sorted(pl.DataFrame(plan)["file_path"])
        == paths
    )
    assert duckdb.sql("SELECT count(*), max(id_max) FROM plan").fetchall() == [(2, 29)]


def test_a_snapshot_is_chosen_by_id_name_or_time(table):
    first = table.snapshots[0]
    time = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=first.timestamp_ms)
    assert [
        len(list(table.plan(snapshot=it))) for it in (first.snapshot_id, time, "main", None)
    ] == [1, 1, 4, 4]


def test_statistics_have_python_values(tmp_path, write):
    moment, day = datetime(2024, 1, 11, 8, tzinfo=UTC), date(2024, 1, 11)
    table = im.create(
        tmp_path / "t",
        write(ts=[moment], day=[day], price=[Decimal("1.50")]),
        partition_by=["day(ts)"],
    )
    statistics = table.statistics(columns=["ts", "day", "price"])
    assert statistics.rows == im.Estimate(1, exact=True)
    assert [it.max.value for it in statistics.columns.values()] == [moment, day, Decimal("1.50")]
    assert [task.partition for task in table.plan()] == [{"ts_day": day}]


def test_changes_and_the_index(table):
    added, deleted = table.changes(table.snapshots[2].snapshot_id)
    assert (added.kind, added.task.record_count) == ("added", 10)
    assert (deleted.kind, deleted.load_deleted_positions()) == ("rows_deleted", [1])

    assert table.update_index().manifests_added == 5
    for manifest in Path(table.location).glob("metadata/[!s]*.avro"):
        manifest.unlink()
    assert len(list(table.plan("id > 15"))) == 3
    with pytest.raises(im.NotFoundError, match=r"\.avro"):
        list(table.plan(use_index=False))


def test_pyiceberg_reads_what_a_transaction_wrote(tmp_path, write):
    first, second = write(id=[1, 2, 3]), write(id=[4])
    table = im.create(tmp_path / "t", [first, second])
    with table.transaction(summary={"job": "fix"}) as transaction:
        transaction.upgrade_format_version(3)
        transaction.delete_rows(next(iter(table.plan("id = 1"))), range(2))
        transaction.remove_file(second)
        transaction.add_parquet(write(id=[5]))
    assert (table.format_version, table.current_snapshot.summary["job"]) == (3, "fix")
    assert len(table.expire_snapshots(datetime.max.replace(year=3000))) == 1
    assert not second.exists()
    assert sorted(
        StaticTable.from_metadata(table.metadata_location).scan().to_arrow()["id"].to_pylist()
    ) == [3, 5]


def test_errors_are_one_family(table, tmp_path):
    with pytest.raises(im.InvalidInputError, match="idd"):
        table.plan("idd = 1")
    with pytest.raises(im.NotFoundError):
        im.open(tmp_path / "none")
    with (
        pytest.raises(im.InvalidInputError, match="whole files"),
        table.transaction() as transaction,
    ):
        transaction.remove_where("id < 5")
    with pytest.raises(im.InvalidInputError, match="sent already"):
        transaction.commit()

    rivals = [im.open(table.location).transaction() for _ in range(2)]
    for transaction in rivals:
        transaction.remove_file(tmp_path / "1.parquet")
    rivals[0].commit()
    with pytest.raises(im.ConflictError):
        rivals[1].commit()
    assert len(table.refresh().snapshots) == 6


def test_a_block_that_raises_commits_nothing(table):
    def fail():
        with table.transaction() as transaction:
            transaction.remove_where("id < 10")
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert len(table.refresh().snapshots) == 5


@pytest.mark.parametrize("take", [list, pa.table])
def test_ctrl_c_ends_a_plan_that_waits(table, s3, take):
    """The interrupt comes from a Python thread, which shows that the GIL is free too."""
    # A process that was started in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with socket.create_server(("127.0.0.1", 0)) as server:
        held = []

        def serve():
            held.append(server.accept()[0])
            held[0].recv(65536)
            body = (
                Path(table.metadata_location)
                .read_text()
                .replace(table.location, "s3://warehouse/t")
                .encode()
            )
            head = f"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {len(body)}\r\n\r\n"
            held[0].sendall(head.encode() + body)
            held.append(server.accept()[0])
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=serve, daemon=True).start()
        options = s3 | {"s3.endpoint": f"http://127.0.0.1:{server.getsockname()[1]}"}
        plan = im.open("s3://warehouse/t/metadata/v6.metadata.json", storage_options=options).plan()

        def take_and_go_on():
            try:
                take(plan)
            except pa.ArrowException:
                threading.Event().wait(0.1)

        with pytest.raises(KeyboardInterrupt):
            take_and_go_on()
        for connection in held:
            connection.close()


def test_a_table_in_a_rest_catalog(s3, upload):
    from pyiceberg.catalog.rest import RestCatalog

    url, login = os.environ["S3_TEST_CATALOG"], {"prefix": "lake"}
    theirs = RestCatalog("test", uri=url, **login, **s3)
    theirs.create_namespace("shop")
    catalog = im.RestCatalog(url, storage_options=s3, properties=login)
    catalog.create_table("shop.orders", upload(id=[1, 2]))
    assert (catalog.list_namespaces(), catalog.list_tables("shop")) == (
        [("shop",)],
        [("shop", "orders")],
    )
    theirs.load_table("shop.orders").append(pa.table({"id": [3]}))
    assert catalog.load_table("shop.orders").statistics().rows.value == 3
    with pytest.raises(im.NotFoundError):
        catalog.load_table("shop.none")


def test_a_stale_task_conflicts_however_often_it_is_tried(table, write):
    (task,) = table.plan("id = 15")
    with im.open(table.location).transaction() as transaction:
        transaction.delete_rows(task, [0])
    for _ in range(2):
        transaction = table.transaction()
        transaction.remove_file(task)
        transaction.add_parquet(write(id=range(10, 20), country=["B"] * 10))
        with pytest.raises(im.ConflictError):
            transaction.commit()
        table.refresh()


def test_folders_relative_paths_and_pickles(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [write(id=[1]), write(id=[2])]
    table = im.create("t", [".", *files])
    with table.transaction() as transaction:
        transaction.remove_file("0.parquet")
    assert [task.file_path for task in pickle.loads(pickle.dumps(table)).plan()] == [str(files[1])]


def test_a_folder_gives_files_without_a_suffix_and_warns_of_others(tmp_path, write):
    folder = tmp_path / "exports"
    folder.mkdir()
    for name in ["000000_0", "b.parquet.gzip", "b.parquet.bak", "_SUCCESS"]:
        write(id=[1]).rename(folder / name)
    (folder / "DONE").touch()
    (folder / ".#lock").symlink_to("nowhere")
    (folder / "_up").symlink_to("..")
    with pytest.warns(im.IcebergWarning, match="left out .*b.parquet.bak"):
        table = im.create(tmp_path / "t", folder)
    names = sorted(os.path.basename(task.file_path) for task in table.plan())
    assert names == ["000000_0", "b.parquet.gzip"]


def test_a_file_is_not_added_twice_through_a_link(tmp_path, write):
    table, file = im.create(tmp_path / "t", write(id=[1])), write(id=[2])
    (tmp_path / "latest.parquet").symlink_to(file)
    with pytest.raises(im.InvalidInputError, match="are one file"):
        table.transaction().add_parquet([file, tmp_path / "latest.parquet"])


def test_a_forked_process_is_told_to_open_again(tmp_path, s3, upload):
    table = im.create(f"s3://warehouse/{tmp_path.name}", upload(id=[1]), storage_options=s3)
    plan = table.plan()
    if (child := os.fork()) == 0:
        try:
            list(plan)
        except im.StorageError as error:
            os._exit("after a fork" not in str(error))
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
