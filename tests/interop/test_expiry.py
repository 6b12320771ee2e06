"""Java expires the crate's snapshots, and deletes the files that it thinks unused.

If a table has only `main`, Java deletes each path that an expired snapshot's entry marks deleted.
If it has a branch, Java deletes the paths that no remaining snapshot has.
"""

from pathlib import Path

import checks
import pytest
from engines import EngineError, Remote
from history import create, tell
from model import Table


def expire(java: Remote, table: Table) -> None:
    java.ask("expire", table.folder)
    table.states = list(table.heads.values())
    assert len(table.metadata()["snapshots"]) == len(table.states)


@pytest.mark.parametrize("branch", [False, True])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_only_unused_files_go(
    tmp_path: Path, crate: Remote, java: Remote, version: int, branch: bool
) -> None:
    table = tell(create(crate, tmp_path, version), crate, branch=branch)
    ever = {file.path for state in table.states for file in state.data}
    expire(java, table)

    live = {file.path for state in table.states for file in state.data}
    assert {path for path in ever if Path(path).exists()} == live < ever
    used = {table.snapshot(state)["manifest-list"] for state in table.states}
    used |= {it["manifest_path"] for state in table.states for it in checks.manifests(table, state)}
    assert {str(path) for path in tmp_path.glob("metadata/*.avro")} == used

    table.commit(crate, adds=[table.data("NO")], removes=[min(it.path for it in table.head.data)])
    checks.check_with_java(table, crate, java)


def replace_one_of_two_vectors(writer: Remote, folder: Path) -> Table:
    table = create(writer, folder, 3)
    a, b = table.data("NO"), table.data("NO")
    table.commit(writer, adds=[a, b])
    table.commit(writer, vectors={a.path: [0], b.path: [1]})
    table.commit(writer, vectors={a.path: [2]})
    table.commit(writer, adds=[table.data("SE")])
    return table


def test_our_puffin_file_stays_while_a_vector_in_it_is_live(
    tmp_path: Path, crate: Remote, java: Remote
) -> None:
    table = replace_one_of_two_vectors(crate, tmp_path)
    expire(java, table)
    assert java.rows(table, table.head) == table.head.rows()


def test_java_deletes_its_own_puffin_file_that_still_has_a_live_vector(
    tmp_path: Path, java: Remote
) -> None:
    """The entry of the replaced vector marks the whole file's path deleted."""
    table = replace_one_of_two_vectors(java, tmp_path)
    assert java.rows(table, table.head) == table.head.rows()
    expire(java, table)
    with pytest.raises(EngineError, match=r"NotFoundException.*\.puffin"):
        java.rows(table, table.head)
