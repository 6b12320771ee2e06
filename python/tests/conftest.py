import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import iceberg_manifest as im


@pytest.fixture
def write(tmp_path: Path) -> Callable[..., Path]:
    """Writes columns to a new Parquet file."""
    numbers = count()

    def write(**columns: Any) -> Path:
        path = tmp_path / f"{next(numbers)}.parquet"
        pq.write_table(pa.table(columns), path)
        return path

    return write


@pytest.fixture
def table(tmp_path: Path, write: Callable[..., Path]) -> im.Table:
    """Four commits of ten ids each, with the second row of the first file deleted by a fifth."""
    files = [
        write(id=range(n, n + 10), country=[code] * 10)
        for n, code in zip(range(0, 40, 10), "ABAB", strict=True)
    ]
    table = im.create(tmp_path / "t", files[0], partition_by="country", format_version=3)
    for file in files[1:]:
        with table.transaction() as transaction:
            transaction.add_parquet(file)
    with table.transaction() as transaction:
        transaction.delete_rows(files[0], [1])
    return table


@pytest.fixture(scope="session")
def s3() -> dict[str, str]:
    return {
        "s3.endpoint": os.environ["S3_TEST_ENDPOINT"],
        "s3.region": "us-east-1",
        "s3.access-key-id": "test-key",
        "s3.secret-access-key": "test-secret",
    }


@pytest.fixture
def upload(s3: dict[str, str], tmp_path: Path) -> Callable[..., str]:
    """Writes columns to a new Parquet file in the object store."""
    from pyiceberg.io.pyarrow import PyArrowFileIO

    numbers = count()

    def upload(**columns: Any) -> str:
        location = f"s3://warehouse/{tmp_path.name}/data/{next(numbers)}.parquet"
        with PyArrowFileIO(s3).new_output(location).create() as stream:
            pq.write_table(pa.table(columns), stream)
        return location

    return upload
