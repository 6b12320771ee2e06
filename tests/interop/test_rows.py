"""Other readers find the right rows after the crate's appends, deletes and compactions."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from engines import Remote
from history import create, tell
from model import EQUALITY_DELETES, Row, Table
from pyiceberg_engine import PyIceberg


@pytest.fixture(params=[1, 2, 3], ids=lambda version: f"v{version}")
def table(request: pytest.FixtureRequest, our_table: Callable[..., Table]) -> Table:
    return our_table(request.param, "deflate")


def test_java_reads_rows(table: Table, java: Remote) -> None:
    for state in table.states:
        assert java.rows(table, state) == state.rows()


def test_iceberg_rust_reads_rows(table: Table, iceberg_rust: Remote) -> None:
    for state in table.states:
        assert iceberg_rust.rows(table, state) == state.rows()


def test_pyiceberg_reads_rows(table: Table, pyiceberg: PyIceberg) -> None:
    for state in table.states:
        if not any(file.content == EQUALITY_DELETES for file in state.deletes):
            assert pyiceberg.rows(table, state) == state.rows()


def example(binaries: Path, *arguments: Path | str) -> list[Row]:
    lines = subprocess.check_output([binaries / "examples/read_rows", *arguments], text=True)
    rows = (line.split("\t") for line in lines.splitlines())
    return sorted((int(id), country or None) for id, country, _ in rows)


def test_the_example_reads_what_iceberg_rust_plans(
    table: Table, iceberg_rust: Remote, binaries: Path
) -> None:
    assert example(binaries, table.folder / "metadata/v1.metadata.json") == []
    for number, state in enumerate(table.states, 2):
        if state.snapshot in on_main(table):
            metadata = table.folder / f"metadata/v{number}.metadata.json"
            assert example(binaries, metadata) == iceberg_rust.rows(table, state) == state.rows()


def on_main(table: Table) -> set[int]:
    return {entry["snapshot-id"] for entry in table.metadata()["snapshot-log"]}


def test_the_example_filters_rows(table: Table, iceberg_rust: Remote, binaries: Path) -> None:
    rows = example(binaries, table.folder, "id", "505")
    assert rows == iceberg_rust.rows(table, table.head, ("id", 505))
    assert rows == [row for row in table.head.rows() if row[0] >= 505]


def test_the_example_reads_a_table_of_javas(tmp_path: Path, java: Remote, binaries: Path) -> None:
    table = tell(create(java, tmp_path, 3), java)
    assert example(binaries, table.folder) == table.head.rows()


def test_pyiceberg_applies_a_dropped_vector_to_a_path_that_is_added_again(
    tmp_path: Path, crate: Remote, java: Remote, pyiceberg: PyIceberg
) -> None:
    """It applies every vector in a Puffin file that any live entry names."""
    table = create(crate, tmp_path, 3)
    a, b = table.data("NO"), table.data("NO")
    table.commit(crate, adds=[a, b])
    table.commit(crate, vectors={a.path: [0], b.path: [1]})
    table.commit(crate, removes=[a.path])
    table.commit(crate, adds=[a])
    table.commit(crate, vectors={a.path: [2]})
    assert java.rows(table, table.head) == table.head.rows()
    assert set(pyiceberg.rows(table, table.head)) < set(table.head.rows())
