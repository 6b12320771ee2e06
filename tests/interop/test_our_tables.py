"""Java, PyIceberg and iceberg-rust plan every snapshot of tables that the crate made."""

from collections.abc import Callable

import checks
import pytest
from engines import CODECS, Remote, without
from model import EQUALITY_DELETES, Table
from pyiceberg_engine import PyIceberg


@pytest.fixture(params=[(v, codec) for v in (1, 2, 3) for codec in CODECS], ids=str)
def table(request: pytest.FixtureRequest, our_table: Callable[..., Table]) -> Table:
    version, codec = request.param
    table = our_table(version, codec)
    assert checks.codecs(table) == {codec}
    return table


def test_the_history_merges_manifests(table: Table) -> None:
    _, merged = checks.manifests(table, table.states[3])
    assert merged.get("existing_files_count") == 7


def test_the_crate_plans_and_verifies(table: Table, crate: Remote) -> None:
    checks.check_plans(crate, table)
    checks.check_filters(crate, table, table.head)
    assert checks.findings(crate, table) == []
    if table.version == 3:
        checks.check_row_ids(crate, table, table.states)


def test_java_plans(table: Table, crate: Remote, java: Remote) -> None:
    for state in table.states:
        assert java.plan(table, state) == crate.plan(table, state)
    checks.check_filters(java, table, table.head)
    checks.check_totals(java, table)


def test_iceberg_rust_plans(table: Table, crate: Remote, iceberg_rust: Remote) -> None:
    for state in table.states:
        tasks = [task | {"cardinality": len(task["vector"])} for task in crate.plan(table, state)]
        assert iceberg_rust.plan(table, state) == without(tasks, "vector")
    checks.check_filters(iceberg_rust, table, table.head)


def test_pyiceberg_plans(table: Table, pyiceberg: PyIceberg) -> None:
    for state in table.states:
        if any(file.content == EQUALITY_DELETES for file in state.deletes):
            with pytest.raises(ValueError, match="does not yet support equality deletes"):
                pyiceberg.plan(table, state)
        else:
            tasks, expected = pyiceberg.plan(table, state), state.tasks()
            assert without(tasks, "puffins") == without(expected, "sequence_number", "vector")
            for task, wanted in zip(tasks, expected, strict=True):
                assert task["puffins"] or not wanted["vector"]
            planned = state
    checks.check_filters(pyiceberg, table, planned)


def test_pyiceberg_gives_a_file_its_neighbours_vectors(
    our_table: Callable[..., Table], pyiceberg: PyIceberg
) -> None:
    """It drops `referenced_data_file`. Its reader goes by the Puffin footer, so rows are right."""
    table = our_table(3, "deflate")
    state = next(state for state in table.states if state.vectors)
    given = {task["path"] for task in pyiceberg.plan(table, state) if task["puffins"]}
    assert given > state.vectors.keys()
