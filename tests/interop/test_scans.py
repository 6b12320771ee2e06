"""Splits, appends, time travel and typed metadata equal Java's."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path
from random import Random

import pytest
from engines import EngineError, Remote
from history import create, tell
from model import Table


@pytest.mark.parametrize("seed", range(8))
def test_groups_of_splits(tmp_path: Path, crate: Remote, java: Remote, seed: int) -> None:
    random, table = Random(seed), Table(tmp_path, 3)
    properties = {
        "read.split.target-size": str(random.randint(2000, 9000)),
        "read.split.open-file-cost": str(random.choice([0, 300, 1500])),
        "read.split.planning-lookback": str(random.randint(1, 5)),
    }
    crate.create(table, "deflate", properties)
    files = []
    for _ in range(30):
        size = random.randint(100, 20_000)
        offsets = sorted(random.sample(range(4, size + 50), random.choice([0, 1, 3, 8])))
        files.append(replace(table.data("NO"), size=size, split_offsets=tuple(offsets)))
    table.commit(crate, adds=files)
    table.commit(crate, vectors={file.path: [1] for file in random.sample(files, 5)})

    groups = crate.ask("groups", tmp_path)
    assert groups == java.ask("groups", tmp_path)
    assert any(len(group) > 1 for group in groups)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("writer", ["crate", "java"])
def test_appends(tmp_path: Path, crate: Remote, java: Remote, version: int, writer: str) -> None:
    engine = crate if writer == "crate" else java
    table = tell(create(engine, tmp_path, version), engine, branch=False)
    found = set()
    for start, end in combinations([state.snapshot for state in table.states], 2):
        for inclusive in (False, True):
            request = {"start": start, "end": end, "inclusive": inclusive}
            paths = crate.ask("appends", tmp_path, **request)
            assert paths == java.ask("appends", tmp_path, **request)
            found.update(paths)
    assert len(found) >= 8


def test_time_travel_across_a_rollback(tmp_path: Path, crate: Remote, java: Remote) -> None:
    table = tell(create(java, tmp_path, 2), java)
    java.ask("roll_back", tmp_path, snapshot=table.states[1].snapshot)
    first, *times = [entry["timestamp-ms"] for entry in table.metadata()["snapshot-log"]]
    for time in (first, *(it + step for it in times for step in (-1, 0, 1))):
        assert crate.ask("as_of", tmp_path, time=time) == java.ask("as_of", tmp_path, time=time)
    assert len(crate.ask("as_of", tmp_path, time=times[-1])) == 2
    for engine in (crate, java):
        with pytest.raises(EngineError):
            engine.ask("as_of", tmp_path, time=first - 1)


def test_typed_metadata(tmp_path: Path, crate: Remote, java: Remote) -> None:
    tell(create(java, tmp_path, 3), java)
    java.ask("decorate", tmp_path)
    assert crate.ask("constants", tmp_path) == java.ask("constants", tmp_path)
    assert crate.ask("details", tmp_path) == {
        "sort": [[1], "bucket[8]", True, False],
        "defaults": ["Some(Int(7))", "Some(Int(8))"],
        "mapping": [[1, ["id"]], [2, ["country"]], [3, ["ts"]], [4, ["level"]]],
        "statistics": ["stats.puffin", {"ndv": "40"}],
    }
