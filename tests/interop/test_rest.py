"""Java's handler of REST commits does with the crate's request what the crate's `apply` does."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest
from engines import JAVA_IS_1_10, RETENTION, EngineError, Remote
from history import changes, create
from model import Change, Json, Table


class Server:
    def __init__(self, crate: Remote, java: Remote, table: Table) -> None:
        self.crate, self.java, self.table = crate, java, table

    def append(self, branch: str = "main") -> Json:
        return {"adds": [self.table.data("NO")], "branch": branch}

    def stage(self, change: Json, read: Path | None) -> Any:
        """Stages on the metadata file `read`, and applies to the newest."""
        now = self.table.metadata_file()
        return self.crate.ask("stage", read or now, change=asdict(Change(**change)), onto=str(now))

    def accepts(self, change: Json, read: Path | None = None) -> Json:
        staged = self.stage(change, read)
        updated = self.java.ask("update", self.table.metadata_file(), body=staged["body"])
        assert normal(staged["applied"]) == normal(updated)
        assert len(normal(updated)["snapshots"]) == len(self.table.metadata()["snapshots"]) + 1
        return normal(updated)

    def rejects(self, change: Json, read: Path, why: str, kind: str = "CommitFailed") -> None:
        """A server answers a `CommitFailedException` with 409."""
        staged = self.stage(change, read)
        assert staged["applied"] == "LostRace"
        with pytest.raises(EngineError, match=f"{kind}Exception: .*{why}"):
            self.java.ask("update", self.table.metadata_file(), body=staged["body"])


def normal(text: str) -> Json:
    """Without empty lists, which are optional, and the times that Java takes from its own clock."""
    table = {key: value for key, value in json.loads(text).items() if value != []}
    del table["last-updated-ms"]
    for entry in table.get("snapshot-log", [])[-1:]:
        del entry["timestamp-ms"]
    return table


@pytest.fixture(params=[1, 2, 3], ids=lambda version: f"v{version}")
def server(request: pytest.FixtureRequest, tmp_path: Path, crate: Remote, java: Remote) -> Server:
    return Server(crate, java, create(crate, tmp_path / "table", request.param))


def test_every_commit_of_a_history_is_accepted(server: Server) -> None:
    """It has a first commit, a new branch, and every kind of delete."""
    for change in changes(server.table, server.crate.commits):
        server.accepts(change)
        server.table.commit(server.crate, **change)


def test_a_first_commit_may_be_to_a_branch(server: Server) -> None:
    assert server.accepts(server.append("audit"))["refs"].keys() == {"audit"}


def test_a_branch_keeps_its_retention_settings(server: Server) -> None:
    server.table.commit(server.java, **server.append())
    server.java.ask("branch", server.table.folder, name="audit", **RETENTION)
    branch = server.accepts(server.append("audit"))["refs"]["audit"]
    assert branch.items() > RETENTION.items()
    assert branch["snapshot-id"] != server.table.head.snapshot


@pytest.mark.parametrize(
    ("earlier", "branch", "why"),
    [
        (0, "main", "branch main was created concurrently"),
        (1, "main", "branch main has changed"),
        (1, "audit", "branch audit was created concurrently"),
    ],
)
def test_a_stale_request_is_rejected(server: Server, earlier: int, branch: str, why: str) -> None:
    for _ in range(earlier):
        server.table.commit(server.crate, **server.append())
    read = server.table.metadata_file()
    server.table.commit(server.java, **server.append(branch))
    server.rejects(server.append(branch), read, why)


def test_a_commit_to_another_branch_takes_the_sequence_number(server: Server) -> None:
    server.table.commit(server.crate, **server.append())
    read = server.table.metadata_file()
    server.table.commit(server.java, **server.append("audit"))
    if server.table.version == 1:
        server.accepts(server.append(), read)
    else:
        # The older release calls the request invalid, so a client would not try again.
        kind = "Validation" if JAVA_IS_1_10 else "CommitFailed"
        server.rejects(server.append(), read, "sequence number", kind)


def test_a_request_for_a_replaced_table_is_rejected(server: Server, tmp_path: Path) -> None:
    other = create(server.crate, tmp_path / "other", server.table.version)
    server.rejects(server.append(), other.metadata_file(), "UUID does not match")
