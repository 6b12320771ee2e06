"""Partition residuals equal Java's. Filters go to Java as JSON, and its residuals come back so."""

from itertools import product
from pathlib import Path
from typing import Any

import pytest
from engines import Remote

NUMBERS = ["-11", "-10", "-1", "0", "9", "10", "15", "19", "20"]
DECIMALS = ["-0.01", "0", "0.49", "0.5", "0.75", "1"]
STRINGS = ["'a'", "'ab'", "'abc'", "'ac'", "'b'"]
DATES = ["'1972-01-01'", "'1972-01-15'", "'1972-01-31'", "'1972-02-01'", "'1972-12-31'"]
TIMES = [*DATES, "'1972-01-01 00:59:59.999999'", "'1972-01-31 23:59:59.999999'"]
UUID = "f79c3e09-677c-4bbd-a479-3f349cb785e7"

# A column's type, its transform, the literals to compare it with, and partition values.
CASES: list[tuple[str, str, list[str], list[Any]]] = [
    ("int", "identity", NUMBERS, [-10, 0, 15]),
    ("int", "truncate[10]", NUMBERS, [-20, -10, 0, 10, 20]),
    ("long", "truncate[10]", NUMBERS, [-20, -10, 0, 10, 20]),
    ("long", "bucket[4]", NUMBERS, [0, 1, 2, 3]),
    ("decimal(9,2)", "identity", DECIMALS, ["-0.01", "0.50"]),
    ("decimal(9,2)", "truncate[50]", DECIMALS, ["-0.50", "0.00", "0.50", "1.00"]),
    ("string", "identity", STRINGS, ["a", "ab", "abd"]),
    ("string", "truncate[2]", STRINGS, ["a", "aa", "ab", "ac", "b"]),
    ("string", "bucket[4]", STRINGS, [0, 1, 2, 3]),
    ("binary", "truncate[1]", ["X'01'", "X'0102'", "X'ff'"], ["00", "01", "ff"]),
    ("uuid", "bucket[2]", [f"'{UUID}'", f"'0{UUID[1:]}'"], [0, 1]),
    ("date", "day", DATES, ["1971-12-31", "1972-01-01", "1972-01-31"]),
    ("date", "month", DATES, [23, 24, 25, 35, 36]),
    ("date", "year", DATES, [1, 2, 3]),
    ("timestamp", "hour", TIMES, [17519, 17520, 17521, 18263, 18264]),
    ("timestamptz", "day", TIMES, ["1971-12-31", "1972-01-01", "1972-01-31", "1972-02-01"]),
    ("timestamp", "month", TIMES, [23, 24, 25]),
    ("timestamptz", "year", TIMES, [1, 2, 3]),
]


def both(
    crate: Remote, java: Remote, kind: str, transform: str, filters: list[str], values: list[Any]
) -> dict[tuple[str, Any], tuple[str, str]]:
    """Our residual and Java's, by filter and partition value."""
    fields = [(1, "x", kind), (2, "y", "int")]
    schema = {
        "type": "struct",
        "schema-id": 0,
        "fields": [{"id": i, "name": n, "type": t, "required": False} for i, n, t in fields],
    }
    field = {"source-id": 1, "field-id": 1000, "name": "p", "transform": transform}
    table = {"schema": schema, "spec": {"spec-id": 0, "fields": [field]}, "partitions": values}
    nowhere = Path(__file__)
    ours = crate.ask("residuals", nowhere, filters=filters, **table)
    theirs = java.ask("residuals", nowhere, filters=ours["filters"], **table)
    texts = crate.ask("normalize", nowhere, schema=schema, filters=[r for rs in theirs for r in rs])
    pairs = zip([r for rs in ours["residuals"] for r in rs], texts, strict=True)
    return dict(zip(product(filters, values), pairs, strict=True))


@pytest.mark.parametrize(("kind", "transform", "literals", "values"), CASES)
def test_partition_residuals_are_javas(
    crate: Remote, java: Remote, kind: str, transform: str, literals: list[str], values: list[Any]
) -> None:
    tests = ["x IS NULL", "x IS NOT NULL"]
    tests += [f"x {op} {it}" for op, it in product(["=", "!=", "<", "<=", ">", ">="], literals)]
    tests += [f"x {op} ({literals[0]}, {literals[-1]})" for op in ["IN", "NOT IN"]]
    if kind == "string":
        tests += [f"x {op} {it[:-1]}%'" for op, it in product(["LIKE", "NOT LIKE"], literals)]
    filters = [*tests, *(f"NOT ({it} OR y = 1) OR x > {literals[1]}" for it in tests)]
    residuals = both(crate, java, kind, transform, filters, values)
    assert {key: pair for key, pair in residuals.items() if pair[0] != pair[1]} == {}
    assert {"true", "false"} < {ours for ours, _ in residuals.values()}


def test_they_differ_on_null(crate: Remote, java: Remote) -> None:
    """Java sorts null first, and would have a reader return nulls for `x < 5`."""
    residuals = both(crate, java, "int", "identity", ["x < 5", "x != 5", "x IS NULL"], [None])
    assert list(residuals.values()) == [("false", "true"), ("x != 5", "true"), ("true", "true")]


def test_they_differ_on_partition_one(crate: Remote, java: Remote) -> None:
    """Old writers rounded toward zero, so they never put a row of 1970 there."""
    residuals = both(crate, java, "date", "year", ["x >= '1971-01-01'"], [1])
    assert list(residuals.values()) == [("true", "x >= DATE '1971-01-01'")]
