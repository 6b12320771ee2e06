import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table import Table

NUMBERS = count()


@dataclass
class Server:
    url: str
    credential: str | None
    properties: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        login = {"credential": self.credential, "oauth2-server-uri": f"{self.url}/v1/oauth/tokens"}
        properties = self.properties | (login if self.credential else {})
        self.pyiceberg = RestCatalog("test", uri=self.url, **properties)
        self.pyiceberg.create_namespace_if_not_exists("shop")

    def run(self, *arguments: Any, url: str | None = None, status: int = 0) -> list[Any]:
        """Runs the command line, and returns the lines of JSON that it prints."""
        options = [f"--catalog-option={key}={value}" for key, value in self.properties.items()]
        command = [
            os.environ["ICEBERG_MANIFEST"],
            *map(str, arguments),
            "--catalog",
            url or self.url,
            *options,
        ]
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            env={"ICEBERG_REST_CREDENTIAL": self.credential or ""},
        )
        assert done.returncode == status, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]

    def create(self) -> tuple[str, Table]:
        name = f"shop.t{next(NUMBERS)}"
        patient = {"commit.retry.num-retries": "50", "commit.retry.max-wait-ms": "200"}
        return name, self.pyiceberg.create_table(
            name, pa.schema([("id", pa.int64())]), properties=patient
        )

    def file(self, table: Table, *ids: int) -> str:
        location = f"{table.location()}/data/{ids[0]}.parquet"
        with table.io.new_output(location).create() as stream:
            pq.write_table(pa.table({"id": ids}), stream)
        return location

    def ids(self, name: str) -> list[int]:
        return sorted(self.pyiceberg.load_table(name).scan().to_arrow()["id"].to_pylist())


@pytest.fixture(scope="session")
def apache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    launcher, folder = (
        Path(__file__).with_name("Launcher.java"),
        tmp_path_factory.mktemp("warehouse"),
    )
    command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        f"{os.environ['REST_JARS']}/*",
        launcher,
        folder,
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield Server(f"http://127.0.0.1:{int(process.stdout.readline())}", "test-id:test-secret")


@pytest.fixture(scope="session")
def seaweedfs() -> Server:
    properties = {
        "prefix": "lake",
        "s3.endpoint": os.environ["S3_TEST_ENDPOINT"],
        "s3.region": "us-east-1",
        "s3.access-key-id": "test-key",
        "s3.secret-access-key": "test-secret",
    }
    return Server(os.environ["S3_TEST_CATALOG"], None, properties)


@pytest.fixture(params=["apache", "seaweedfs"])
def server(request: pytest.FixtureRequest) -> Server:
    return request.getfixturevalue(request.param)
