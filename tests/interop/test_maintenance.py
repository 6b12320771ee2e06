"""Java expires what the crate does, and other engines read a table after each kind of upkeep."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import duckdb
import pytest
from engines import Remote
from history import create, tell
from model import Row, State, Table
from pyiceberg.table import StaticTable
from tools import Command, duckdb_rows

DAY_MS = 86_400_000


def random_history(random: Random, table: Table, crate: Remote, cli: Command) -> None:
    for number in range(12):
        branch = random.choice(["main", "main", "side"]) if number else "main"
        live = sorted(file.path for file in table.heads.get(branch, table.head).data)
        removes = random.sample(live, min(len(live), random.randint(0, 1)))
        table.commit(crate, branch=branch, adds=[table.data("NO")], removes=removes)
    for name, state in zip("xyz", random.sample(table.states, 3), strict=True):
        age = ["--max-ref-age", "156h"] if random.random() < 0.5 else []
        cli("tag", table.folder, name, "--snapshot", state.snapshot, *age)
    if "side" in table.heads:
        setting = [("--min-snapshots", 3), ("--max-snapshot-age", "84h"), ("--max-ref-age", "60h")]
        cli("branch", table.folder, "side", *random.choice(setting))
    cli("branch", table.folder, "main", "--snapshot", random.choice(table.states[6:]).snapshot)

    # One snapshot a day, the last of them yesterday.
    metadata = table.metadata()
    for days, snapshot in enumerate(reversed(metadata["snapshots"]), 1):
        snapshot["timestamp-ms"] -= days * DAY_MS
    table.metadata_file().write_text(json.dumps(metadata))


@pytest.mark.parametrize("seed", range(12))
def test_java_expires_the_same(
    tmp_path: Path, crate: Remote, java: Remote, cli: Command, seed: int
) -> None:
    random, table = Random(seed), create(crate, tmp_path / "table", 1 + seed % 3)
    random_history(random, table, crate, cli)
    time, count = (
        datetime.now(UTC) - timedelta(days=random.randint(0, 9) + 0.5),
        random.randint(1, 4),
    )

    shutil.copytree(table.folder, tmp_path / "copy")
    files = java.ask(
        "retain", table.folder, older_than=int(time.timestamp() * 1000), retain_last=count
    )
    theirs = table.metadata()
    shutil.rmtree(table.folder)
    shutil.move(tmp_path / "copy", table.folder)

    before = set(table.folder.rglob("*"))
    cli("expire", table.folder, "--older-than", time.isoformat(), "--retain-last", count)
    ours = table.metadata()
    for key in ("refs", "snapshot-log"):
        assert ours[key] == theirs[key]
    assert [it["snapshot-id"] for it in ours["snapshots"]] == [
        it["snapshot-id"] for it in theirs["snapshots"]
    ]
    assert sorted(map(str, before - set(table.folder.rglob("*")))) == files


@pytest.mark.parametrize("version", [1, 2, 3])
def test_engines_read_the_rows_after_each_operation(
    tmp_path: Path, crate: Remote, java: Remote, cli: Command, version: int
) -> None:
    table = create(crate, tmp_path, version)
    a, b, c = table.data("NO"), table.data("SE", 1), table.data(None, 2)
    for file in (a, b, c):
        table.commit(crate, adds=[file])
    if version == 2:
        table.commit(crate, deletes=[table.position_deletes([it], 1) for it in (a, b)])
    if version == 3:
        table.commit(crate, vectors={a.path: [1], b.path: [2]})
    start = table.head

    def after(*arguments: object, rows: set[Row] | frozenset[Row]) -> None:
        cli(arguments[0], tmp_path, *arguments[1:])
        cli("verify", tmp_path, "--check-files")
        assert java.rows(table, State(table.metadata()["current-snapshot-id"])) == sorted(rows)
        for found in (
            StaticTable.from_metadata(str(tmp_path)).scan().to_arrow().to_pylist(),
            duckdb_rows(tmp_path),
        ):
            assert sorted((row["id"], row["country"]) for row in found) == sorted(rows)

    after("tag", "start", rows=start.live)
    after("delete", "--filter", "country = 'SE'", rows=start.live - b.rows())
    after("rollback", "--ref", "start", rows=start.live)
    after("optimize", rows=start.live)
    d = table.data("NO")
    after("add", d.path, "--replace-partitions", rows=(rows := start.live - a.rows() | d.rows()))
    e = table.data("DK", 2)
    after(
        "add", e.path, "--overwrite", "country IS NULL", rows=(rows := rows - c.rows() | e.rows())
    )
    after("tag", "start", "--drop", rows=rows)
    after("expire", "--older-than", "0s", rows=rows)
    assert not Path(a.path).exists()
    stray, f = table.data("FI"), table.data("FI")
    cli("set", tmp_path, f"format-version={min(version + 1, 3)}")
    assert java.rows(table, State(table.metadata()["current-snapshot-id"])) == sorted(rows)
    if version == 1:
        with pytest.raises(duckdb.Error, match="sequence_number"):
            duckdb_rows(tmp_path)
    after("add", f.path, rows=rows | f.rows())
    after("orphans", "--older-than", "0s", "--delete", rows=rows | f.rows())
    assert not Path(stray.path).exists()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_table_of_javas_is_kept_up(
    tmp_path: Path, java: Remote, cli: Command, version: int
) -> None:
    table = tell(create(java, tmp_path, version), java)
    before = java.plan(table, table.head)
    cli("optimize", tmp_path)
    cli("expire", tmp_path, "--older-than", "0s")
    cli("orphans", tmp_path, "--older-than", "0s", "--delete")
    now = State(table.metadata()["current-snapshot-id"])
    assert java.plan(table, now) == before
    assert java.rows(table, now) == table.head.rows()
    assert java.rows(table, table.heads["audit"]) == table.heads["audit"].rows()
