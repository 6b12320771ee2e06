"""PyIceberg as an engine, in this process."""

from pathlib import Path

from engines import AtLeast, in_order
from model import SCHEMA, SPEC, Change, File, Json, Row, State, Table
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import DataScan, FileScanTask, StaticTable
from pyiceberg.typedef import Record


class PyIceberg:
    commits = {"removes", "branches"}

    def __init__(self, warehouse: Path) -> None:
        self.catalog = InMemoryCatalog("memory", warehouse=str(warehouse))
        self.catalog.create_namespace("shop")

    def create(self, table: Table, codec: str, properties: dict[str, str]) -> None:
        # It goes by the property that Java has for data files, and by Avro's names.
        properties = properties | {"write.avro.compression-codec": codec}
        self.catalog.create_table(
            ("shop", table.folder.name),
            Schema.model_validate(SCHEMA),
            str(table.folder),
            PartitionSpec.model_validate(SPEC),
            properties=properties | {"format-version": str(table.version)},
        )

    def commit(self, table: Table, change: Change) -> int:
        loaded = self.catalog.load_table(("shop", table.folder.name))
        if loaded.refs() and change.branch not in loaded.refs():
            loaded.manage_snapshots().create_branch(table.head.snapshot, change.branch).commit()
        head = table.heads.get(change.branch, table.head).snapshot
        live = {it.file.file_path: it.file for it in loaded.scan(snapshot_id=head).plan_files()}
        with loaded.transaction() as transaction:
            update = transaction.update_snapshot(branch=change.branch)
            with update.overwrite() if change.removes else update.merge_append() as snapshot:
                for path in change.removes:
                    snapshot.delete_data_file(live[path])
                for file in change.adds:
                    snapshot.append_data_file(data_file(file))
        return loaded.refs()[change.branch].snapshot_id

    def plan(self, table: Table, state: State, at_least: AtLeast = None) -> list[Json]:
        tasks = [
            {
                "path": task.file.file_path,
                "records": task.file.record_count,
                "country": task.file.partition[0],
                "day": task.file.partition[1],
                "deletes": paths(task, FileFormat.PARQUET),
                "puffins": paths(task, FileFormat.PUFFIN),
            }
            for task in scan(table, state, at_least).plan_files()
        ]
        return in_order(tasks)

    def rows(self, table: Table, state: State) -> list[Row]:
        rows = scan(table, state, None).to_arrow().to_pylist()
        return sorted((row["id"], row["country"]) for row in rows)


def scan(table: Table, state: State, at_least: AtLeast) -> DataScan:
    """Given a folder, PyIceberg goes by the version hint."""
    row_filter = f"{at_least[0]} >= {at_least[1]!r}" if at_least else "true"
    return StaticTable.from_metadata(str(table.folder)).scan(row_filter, snapshot_id=state.snapshot)


def paths(task: FileScanTask, kind: FileFormat) -> list[str]:
    return [file.file_path for file in task.delete_files if file.file_format == kind]


def data_file(file: File) -> DataFile:
    built = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=file.path,
        file_format=FileFormat.PARQUET,
        partition=Record(file.country, file.day),
        record_count=len(file.ids),
        file_size_in_bytes=file.size,
        lower_bounds={1: file.ids[0].to_bytes(8, "little")},
        upper_bounds={1: file.ids[-1].to_bytes(8, "little")},
    )
    built.spec_id = 0
    return built
