import os
import subprocess
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import history
import pytest
from engines import IcebergRust, Java, Remote
from model import Table
from pyiceberg_engine import PyIceberg
from tools import Command

pytest.register_assert_rewrite("checks")


@pytest.fixture(scope="session")
def binaries() -> Path:
    return Path(os.environ["INTEROP_BINARIES"])


@pytest.fixture(scope="session")
def cli(binaries: Path) -> Command:
    return Command(binaries / "iceberg-manifest")


@pytest.fixture(scope="session")
def crate(binaries: Path) -> Iterator[Remote]:
    engine = Remote(binaries / "iceberg-manifest-interop")
    with engine.process:
        yield engine


@pytest.fixture(scope="session")
def iceberg_rust(binaries: Path) -> Iterator[Remote]:
    engine = IcebergRust(binaries / "iceberg-manifest-interop", "iceberg-rust")
    with engine.process:
        yield engine


@pytest.fixture(scope="session")
def java(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Remote]:
    classes, jars = tmp_path_factory.mktemp("classes"), os.environ["ICEBERG_CLASSPATH"]
    sources = Path(__file__).with_name("java").glob("*.java")
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", classes, *sources], check=True)
    options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{classes}{os.pathsep}{jars}"]
    engine = Java("java", *options, "org.apache.iceberg.Peer")
    with engine.process:
        yield engine


@pytest.fixture(scope="session")
def pyiceberg(tmp_path_factory: pytest.TempPathFactory) -> PyIceberg:
    return PyIceberg(tmp_path_factory.mktemp("warehouse"))


@pytest.fixture(scope="session")
def our_table(tmp_path_factory: pytest.TempPathFactory, crate: Remote) -> Callable[..., Table]:
    """The table that the crate makes of the whole history, by version and codec. Only to read."""

    @cache
    def make(version: int, codec: str = "deflate") -> Table:
        folder = tmp_path_factory.mktemp(f"crate-v{version}-{codec}-")
        return history.tell(history.create(crate, folder, version, codec), crate)

    return make
