"""One story of commits, which any engine can tell as far as it is able."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

from engines import Engine
from model import Table


def create(engine: Engine, folder: Path, version: int, codec: str = "deflate") -> Table:
    table = Table(folder, version)
    merging = {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "3"}
    engine.create(table, codec, merging)
    return table


def tell(table: Table, *engines: Engine, branch: bool = True) -> Table:
    """The engines commit in turn. What they cannot all do is left out."""
    topics = {"appends"}.union(set.intersection(*(engine.commits for engine in engines)))
    topics -= set() if branch else {"branches"}
    for engine, change in zip(cycle(engines), changes(table, topics)):
        table.commit(engine, **change)
    return table


def changes(table: Table, topics: set[str]) -> Iterator[dict[str, Any]]:
    """Each is committed before the next is made."""
    a, b, c = table.data("NO"), table.data("NO"), table.data("SE", 1)
    d, e, f = table.data(None, 1), table.data("SE", 1), table.data("DK", 2)
    yield dict(adds=[a, b, c, d])
    yield dict(adds=[e])
    yield dict(adds=[f, table.data(None, 2)])
    yield dict(adds=[table.data("NO", 3)])
    if "removes" in topics:
        yield dict(removes=[d.path])
        yield dict(removes=[f.path], adds=[table.data("DK", 2)])
    if "branches" in topics:
        yield dict(branch="audit", adds=[table.data("FI", 4)])
        yield dict(branch="audit", removes=[b.path])
        yield dict(adds=[table.data("SE", 4)])
    if "deletes" not in topics:
        return
    if table.version == 2:
        yield dict(deletes=[table.position_deletes([a], 0), table.position_deletes([c], 1)])
        yield dict(deletes=[table.position_deletes([c, e], 9)])
    if table.version == 3:
        # The first Puffin file stays in use for one of its three vectors.
        yield dict(vectors={a.path: [0], c.path: [1, 2], e.path: [9]})
        yield dict(vectors={a.path: [4, 5], b.path: [3]})
        yield dict(vectors={a.path: [5, 9], c.path: [7]}, adds=[table.data("SE", 1)])
    merged = table.compacted(a, b)
    yield dict(removes=[a.path, b.path], adds=[merged], compaction=True)
    if table.version == 3:
        yield dict(vectors={merged.path: [0, 11]})
    if table.version > 1:
        # An update: the deletes do not apply to the row that comes with them.
        again = table.data("NO", ids=[merged.ids[2]])
        yield dict(deletes=[table.equality_deletes(merged, 2, 3)], adds=[again])
    yield dict(adds=[table.data("NO")])
