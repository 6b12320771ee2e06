"""The crate and Java's `HadoopTables` take turns on one table."""

from dataclasses import asdict
from pathlib import Path

import checks
import pytest
from engines import Remote
from history import create, tell
from model import Change, State, Table

each_version = pytest.mark.parametrize("version", [1, 2, 3])


@pytest.fixture(params=["crate_first", "java_first"])
def pair(request: pytest.FixtureRequest, crate: Remote, java: Remote) -> tuple[Remote, Remote]:
    """Between the two orders, each engine makes each commit on top of the other's."""
    return (crate, java) if request.param == "crate_first" else (java, crate)


@each_version
def test_each_commits_on_the_other(
    tmp_path: Path, crate: Remote, java: Remote, pair: tuple[Remote, Remote], version: int
) -> None:
    first, second = pair
    table = tell(create(second, tmp_path, version), first, second)
    checks.check_with_java(table, crate, java)
    if version == 3:
        checks.check_row_ids(java, table, table.states)


@each_version
def test_summaries_are_javas(tmp_path: Path, crate: Remote, java: Remote, version: int) -> None:
    # The folders' names have one length, since the size of a position delete file depends on it.
    ours = tell(create(crate, tmp_path / "a", version), crate)
    theirs = tell(create(java, tmp_path / "b", version), java)

    def summary(table: Table, state: State) -> dict[str, str]:
        pairs = table.snapshot(state)["summary"].items()
        # Java also says how it handled manifests, and which release it is.
        return {k: v for k, v in pairs if not k.startswith(("manifests-", "entries-", "iceberg-"))}

    for our, their in zip(ours.states, theirs.states, strict=True):
        assert summary(ours, our) == summary(theirs, their)


def test_a_table_goes_on_through_upgrades(
    tmp_path: Path, crate: Remote, java: Remote, pair: tuple[Remote, Remote]
) -> None:
    first, second = pair
    table = create(crate, tmp_path, 1)

    def upgrade() -> None:
        table.version += 1
        java.ask("upgrade", table.folder, version=table.version)

    a, b, c = table.data("NO"), table.data("NO"), table.data("SE")
    table.commit(first, adds=[a, b])
    table.commit(second, adds=[c])
    upgrade()
    table.commit(first, deletes=[table.position_deletes([a], 0)])
    table.commit(second, deletes=[table.position_deletes([a, b], 1)])
    upgrade()
    table.commit(first, adds=[table.data("DK")])
    table.commit(second, vectors={a.path: [0, 1, 5]}, includes_position_deletes=True)
    table.commit(first, vectors={a.path: [6]})
    table.commit(second, removes=[c.path])
    checks.check_with_java(table, crate, java)
    checks.check_row_ids(java, table, table.states[4:])


def test_java_loses_the_totals_of_a_branch_that_a_commit_makes(
    tmp_path: Path, crate: Remote, java: Remote
) -> None:
    table = create(java, tmp_path, 2)
    table.commit(java, adds=[table.data("NO")])
    change = Change(adds=[table.data("NO")], branch="audit")
    snapshot = java.ask("commit", table.folder, **asdict(change))
    found = "\n".join(crate.ask("verify", table.folder, snapshot=snapshot))
    assert '`total-data-files` is "1", but there are 2' in found
    assert "Error" not in found
