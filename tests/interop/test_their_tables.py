"""The crate plans and verifies every snapshot of tables that its peers made."""

from pathlib import Path

import checks
import pytest
from engines import CODECS, JAVA_IS_1_10, Remote
from history import create, tell
from model import Table
from pyiceberg_engine import PyIceberg

each_version = pytest.mark.parametrize("version", [1, 2, 3])
each_codec = pytest.mark.parametrize("codec", CODECS)


def check(crate: Remote, table: Table) -> None:
    checks.check_plans(crate, table)
    checks.check_filters(crate, table, table.head)
    assert checks.findings(crate, table) == []


@each_codec
@each_version
def test_made_by_java(
    tmp_path: Path, crate: Remote, java: Remote, version: int, codec: str
) -> None:
    table = tell(create(java, tmp_path, version, codec), java)
    assert checks.codecs(table) == {"deflate" if JAVA_IS_1_10 else codec}
    check(crate, table)
    for state in table.states if version == 3 else ():
        assert crate.plan(table, state) == java.plan(table, state)


@each_codec
@pytest.mark.parametrize("version", [1, 2])
def test_made_by_pyiceberg(
    tmp_path: Path, crate: Remote, pyiceberg: PyIceberg, version: int, codec: str
) -> None:
    table = tell(create(pyiceberg, tmp_path, version, codec), pyiceberg)
    assert checks.codecs(table) == {codec}
    check(crate, table)


def test_pyiceberg_cannot_make_version_3(tmp_path: Path, pyiceberg: PyIceberg) -> None:
    with pytest.raises(NotImplementedError, match="Writing V3 is not yet supported"):
        create(pyiceberg, tmp_path, 3)


@each_version
def test_made_by_iceberg_rust(
    tmp_path: Path, crate: Remote, iceberg_rust: Remote, version: int
) -> None:
    table = tell(create(iceberg_rust, tmp_path, version, "deflate"), iceberg_rust)
    # It compresses no manifest, whatever the table's properties say.
    assert checks.codecs(table) == {"null"}
    check(crate, table)
    if version == 3:
        checks.check_row_ids(crate, table, table.states)
