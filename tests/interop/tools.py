"""The command line, and the engines that only read."""

import json
import subprocess
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb


class Refused(Exception):
    pass


class Command:
    def __init__(self, binary: Path) -> None:
        self.binary = binary

    def __call__(self, *arguments: Any) -> list[Any]:
        """The lines of JSON that it prints, if `--json` is among the arguments."""
        done = subprocess.run([self.binary, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode == 1:
            raise Refused(done.stderr)
        assert done.returncode == 0, done.stderr
        lines = done.stdout.splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]


def duckdb_rows(folder: Path, query: str = "SELECT * FROM t") -> list[Any]:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=offline) as connection:
        for name in ("avro", "iceberg"):
            (path,) = Path(str(files(f"duckdb_extension_{name}"))).rglob("*.duckdb_extension")
            connection.execute(f"LOAD '{path}'")
        connection.execute(f"CREATE VIEW t AS FROM iceberg_scan('{folder}')")
        return connection.execute(query).to_arrow_table().to_pylist()
