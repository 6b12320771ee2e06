"""What must hold of any table, whoever wrote it."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import fastavro
from engines import Engine, Remote, without
from model import JANUARY_1, State, Table

# Each filter, and the files that it keeps. They prune by bounds, identity and a transform.
FILTERS = {
    ("id", 505): lambda file: file.ids[-1] >= 505,
    ("country", "NO"): lambda file: (file.country or "") >= "NO",
    ("ts", "2024-01-03T00:00:00+00:00"): lambda file: file.day >= JANUARY_1 + 2,
}


def check_plans(engine: Engine, table: Table) -> None:
    for state in table.states:
        assert without(engine.plan(table, state), "first_row_id") == state.tasks()


def check_filters(engine: Engine, table: Table, state: State) -> None:
    for at_least, keeps in FILTERS.items():
        kept = sorted(file.path for file in state.data if keeps(file))
        assert 0 < len(kept) < len(state.data)
        assert [task["path"] for task in engine.plan(table, state, at_least)] == kept


def findings(crate: Remote, table: Table) -> list[str]:
    """What the crate's `verify` has to say of all snapshots."""
    found = (crate.ask("verify", table.folder, snapshot=it.snapshot) for it in table.states)
    return [finding for some in found for finding in some]


def check_totals(java: Remote, table: Table) -> None:
    """Each writer adds to its parent's totals, so one slip would show in all later ones."""
    for state in table.states:
        summary = table.snapshot(state)["summary"]
        totals = {key: int(summary[key]) for key in summary if key.startswith("total-")}
        assert len(totals) == 6
        counted = java.ask("totals", table.folder, snapshot=state.snapshot)
        assert totals == dict.fromkeys(totals, 0) | counted


def check_row_ids(engine: Engine, table: Table, states: list[State]) -> None:
    """Each file keeps its ids for life, and shares none with a file of any branch."""
    ranges: dict[str, tuple[int, int]] = {}
    for task in (task for state in states for task in engine.plan(table, state)):
        ids = (task["first_row_id"], task["first_row_id"] + task["records"])
        assert ranges.setdefault(task["path"], ids) == ids
    end = table.metadata()["next-row-id"]
    for before, after in pairwise([*sorted(ranges.values()), (end, end)]):
        assert before[1] <= after[0]


def check_with_java(table: Table, crate: Remote, java: Remote) -> None:
    check_plans(crate, table)
    check_totals(java, table)
    assert findings(crate, table) == []
    for state in table.states:
        assert java.plan(table, state) == crate.plan(table, state)
    for state in table.heads.values():
        assert java.rows(table, state) == state.rows()


def manifests(table: Table, state: State) -> list[Any]:
    with open(table.snapshot(state)["manifest-list"], "rb") as stream:
        return list(fastavro.reader(stream))


def codecs(table: Table) -> set[str]:
    """Of the manifests of the last snapshot."""

    def codec(path: str) -> str:
        with Path(path).open("rb") as stream:
            return fastavro.reader(stream).codec

    return {codec(manifest["manifest_path"]) for manifest in manifests(table, table.head)}
