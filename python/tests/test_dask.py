"""Planning on a cluster of two workers on loopback."""

import os
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import iceberg_manifest as im
from iceberg_manifest.dask import plan


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("shards", [None, 1, 3, 99])
def test_the_shards_have_the_tasks_of_the_plan(table, shards):
    frame = plan(table.location, "id > 5", shards, columns="id")
    assert frame.npartitions == min(shards or 4, 4)
    tasks = frame.compute()
    assert list(tasks["file_path"]) == [task.file_path for task in table.plan("id > 5")]
    assert (sum(map(len, tasks["deletes"])), frame["id_max"].max().compute()) == (1, 39)


def test_a_plan_is_of_one_snapshot_and_may_be_empty(table):
    frame = plan(table)
    with table.transaction() as transaction:
        transaction.remove_where("id >= 0")
    assert (len(frame), len(plan(table))) == (4, 0)


def test_a_worker_is_killed_midway(table, tmp_path):
    marker = str(tmp_path / "killed")

    def die_once(tasks):
        if tasks["sequence_number"].iloc[0] == 2 and not os.path.exists(marker):
            Path(marker).touch()
            os._exit(1)
        return tasks

    frame = plan(table.location, shards=4)
    assert frame.map_partitions(die_once, meta=frame._meta)["row_count"].sum().compute() == 40
    assert os.path.exists(marker)


def test_a_table_in_an_object_store(tmp_path, s3, upload):
    location = f"s3://warehouse/{tmp_path.name}"
    with im.create(location, upload(id=[1]), storage_options=s3).transaction() as transaction:
        transaction.add_parquet(upload(id=[2, 3]))
    frame = plan(location, shards=2, storage_options=s3)
    assert (frame.npartitions, frame["row_count"].sum().compute()) == (2, 3)
