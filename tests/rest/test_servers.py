"""The command line on catalogs that others wrote, beside PyIceberg."""

import json
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from proxy import Fault, proxy
from pyiceberg.exceptions import CommitFailedException


def test_commits_in_turn_and_every_other_change(server):
    name, table = server.create()
    for id in (1, 3):
        server.run("add", name, server.file(table, id))
        table.refresh().append(pa.table({"id": [id + 1]}))
    assert server.ids(name) == [1, 2, 3, 4]
    assert {"namespace": ["shop"], "name": name.split(".")[1]} in server.run("tables", "--json")
    assert len(server.run("plan", name, "--filter", "id > 2", "--json")) == 2

    server.run("tag", name, "four", "--max-ref-age", "9d")
    server.run("delete", name, "--filter", "id < 3")
    assert server.ids(name) == [3, 4]
    server.run("rollback", name, "--ref", "four")
    server.run("add", name, server.file(table, 5), "--branch", "side")
    server.run("branch", name, "main", "--fast-forward", "--ref", "side")
    server.run("delete", name, "--filter", "id = 1")
    server.run("set", name, "owner=shop", "--unset", "commit.retry.max-wait-ms")
    assert table.refresh().refs()["four"].max_ref_age_ms == 9 * 86_400_000
    server.run("tag", name, "four", "--drop")
    server.run("branch", name, "side", "--drop")
    for command in (
        ["optimize"],
        ["expire", "--older-than", "0s"],
        ["verify", "--check-files"],
    ):
        server.run(command[0], name, *command[1:])
    assert (len(table.refresh().snapshots()), table.properties["owner"]) == (1, "shop")
    assert not table.io.new_input(f"{table.location()}/data/1.parquet").exists()

    stray = server.file(table, 9)
    assert stray in [
        it["location"]
        for it in server.run("orphans", name, "--older-than", "2999-01-01", "--delete", "--json")
    ]
    assert server.ids(name) == [2, 3, 4, 5]


def test_no_acknowledged_commit_is_lost_in_a_race(apache):
    race(apache)


def test_nor_on_seaweedfs_with_one_request_at_a_time(seaweedfs):
    """It accepts both of two conflicting commits that arrive together, whoever sends them."""
    with proxy(seaweedfs.url, deque()) as url:
        race(replace(seaweedfs, url=url))


def race(server):
    name, table = server.create()
    server.run("add", name, server.file(table, 0))

    def ours(ids):
        for id in ids:
            server.run("add", name, server.file(table, id))
        return list(ids)

    def theirs(ids):
        acknowledged = []
        for id in ids:
            with suppress(CommitFailedException):
                server.pyiceberg.load_table(name).append(pa.table({"id": [id]}))
                acknowledged.append(id)
        return acknowledged

    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(writer, range(start, start + 8))
            for writer, start in [(ours, 10), (ours, 20), (theirs, 30)]
        ]
    assert jobs[2].result()
    assert server.ids(name) == sorted([0, *(id for job in jobs for id in job.result())])


def test_a_table_of_version_3_with_an_odd_name(apache, tmp_path):
    name, file = '"a c"."ø+x"."50% /?#"', tmp_path / "a.parquet"
    pq.write_table(pa.table({"id": [1, 2, 3], "s": [{"x": [1]}] * 3}), file)
    apache.run("add", name, file, "--create", "--format-version", "3")
    (tmp_path / "tx.json").write_text(json.dumps({"dvs": {str(file): [1]}}))
    apache.run("commit", name, tmp_path / "tx.json")
    assert apache.run("stats", name, "--json")[0]["rows"] == 2
    assert {"namespace": ["a c", "ø+x"], "name": "50% /?#"} in apache.run("tables", "--json")
    apache.run("info", "shop.missing", status=1)


def test_an_upgrade(apache):
    name, table = apache.create()
    apache.run("add", name, apache.file(table, 1))
    apache.run("set", name, "format-version=3")
    assert apache.run("add", name, apache.file(table, 2), "--json")[0]["added_rows"] == 2


@pytest.mark.parametrize(
    ("fault", "status", "ids"),
    [
        (Fault("never"), 3, []),
        (Fault("never", 504), 3, []),
        (Fault("never", 403), 1, []),
        (Fault("never", 409), 0, [1]),
        (Fault("never", 429), 0, [1]),
        (Fault("never", 503, retry_after=True), 0, [1]),
        (Fault("first"), 0, [1]),
        (Fault("first", delay=1), 0, [1]),
        (Fault("first", 500), 0, [1]),
        (Fault("first", 409), 0, [1]),
        (Fault("first", 503, retry_after=True), 0, [1]),
        (Fault("late", 504, delay=1), 0, [1]),
        (Fault("late", 503, retry_after=True, delay=1), 0, [1]),
        (Fault("late", 504, delay=16), 3, [1]),
    ],
    ids=str,
)
def test_a_disturbed_commit_happens_at_most_once(apache, fault, status, ids):
    (name, table), faults = apache.create(), deque([fault])
    with proxy(apache.url, faults) as url:
        apache.run("add", name, apache.file(table, 1), url=url, status=status)
    assert not faults
    assert (apache.ids(name), len(table.refresh().snapshots())) == (ids, len(ids))
    left = [
        it
        for it in apache.run("orphans", name, "--older-than", "2999-01-01", "--json")
        if it["location"].endswith(".avro")
    ]
    assert len(left) == (2 if status == 3 and not ids else 0)


@pytest.mark.parametrize(("forwards", "status"), [("first", 0), ("never", 3)])
def test_expiry_deletes_only_after_a_commit_that_is_known(apache, forwards, status):
    name, table = apache.create()
    file = apache.file(table, 1)
    apache.run("add", name, file)
    apache.run("delete", name, "--filter", "id = 1")
    with proxy(apache.url, deque([Fault(forwards)])) as url:
        apache.run("expire", name, "--older-than", "0s", url=url, status=status)
    assert table.io.new_input(file).exists() == (status == 3)


def test_files_whose_ids_the_catalog_changes_leave_no_table(apache, tmp_path):
    fields = [
        pa.field(name, pa.int64(), metadata={"PARQUET:field_id": id})
        for name, id in [("a b", "2"), ("c d", "1")]
    ]
    pq.write_table(pa.table([[1], [2]], schema=pa.schema(fields)), tmp_path / "a.parquet")
    apache.run("add", "shop.swapped", tmp_path / "a.parquet", "--create", status=1)
    assert ("shop", "swapped") not in apache.pyiceberg.list_tables("shop")
