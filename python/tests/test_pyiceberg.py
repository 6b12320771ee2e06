"""PyIceberg gives the same tasks and rows with this package's planner and without."""

import gc
import pickle
import subprocess
import sys
import threading
import warnings
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyiceberg
import pytest
from pyiceberg import expressions as e
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import DataFile
from pyiceberg.table import FileScanTask, StaticTable

import iceberg_manifest as im
from iceberg_manifest.pyiceberg import FallbackWarning, install, plan_files, uninstall

pytestmark = pytest.mark.filterwarnings("error::iceberg_manifest.IcebergWarning")

START = datetime(2024, 1, 1, tzinfo=UTC)
COLUMNS = {
    "n": (pa.int32(), [-3, 0, 1, 7]),
    "x": (pa.float64(), [-1.5, 0.0, 2.25, float("nan")]),
    "text": (pa.string(), ["", "a", "ab'c", "ø" * 20]),
    "day": (pa.date32(), [date(1969, 12, 31), date(2024, 1, 1), date(2024, 2, 1)]),
    "ts": (pa.timestamp("us", "UTC"), [START + timedelta(hours=hours) for hours in (0, 1, 30)]),
    "price": (pa.decimal128(9, 2), [Decimal("-0.01"), Decimal("1.50")]),
    "flag": (pa.bool_(), [False, True]),
    "raw": (pa.binary(), [b"\0", b"\xff"]),
}
SCHEMA = pa.schema([("id", pa.int64()), *((name, it[0]) for name, it in COLUMNS.items())])


@pytest.fixture(autouse=True)
def _uninstalled():
    yield
    uninstall()


def random_table(random, folder):
    catalog = InMemoryCatalog("test", warehouse=str(folder))
    catalog.create_namespace("shop")
    table = catalog.create_table(
        "shop.t", SCHEMA, properties={"format-version": random.choice("12")}
    )
    sources = random.sample(["n", "text", "day", "ts", "price", "flag"], 2)
    for commit in range(8):
        if commit in (2, 5):
            with table.update_spec() as spec:
                spec.add_identity(sources.pop())
        columns = {
            name: random.choices(random.sample([*values, None], 2), k=4)
            for name, (_, values) in COLUMNS.items()
        }
        table.append(pa.table({"id": range(4 * commit, 4 * commit + 4), **columns}, SCHEMA))
    return table


def random_filter(random, depth=2):
    if depth and random.random() < 0.6:
        left, right = (random_filter(random, depth - 1) for _ in range(2))
        return random.choice([e.And(left, right), e.Or(left, right), e.Not(left)])
    name = random.choice(list(COLUMNS))
    values = [value for value in COLUMNS[name][1] if value == value]
    choices = [
        kind(name, random.choice(values))
        for kind in (e.EqualTo, e.NotEqualTo, e.LessThan, e.GreaterThanOrEqual)
    ]
    choices += [
        e.IsNull(name),
        e.NotNull(name),
        *(kind(name, random.sample(values, 2)) for kind in (e.In, e.NotIn)),
    ]
    choices += {
        "x": [e.IsNaN(name), e.NotNaN(name)],
        "text": [e.StartsWith(name, "a"), e.NotStartsWith(name, "a")],
    }.get(name, [])
    return random.choice(choices)


def ids(scan):
    return scan.to_arrow()["id"].to_pylist()


def contents(task):
    return [*task.file._data, task.file.spec_id, task.delete_files, task.residual]


@pytest.mark.parametrize("seed", range(6))
def test_the_same_rows_and_tasks(tmp_path, seed):
    random = Random(seed)
    table, compared = random_table(random, tmp_path), 0
    for row_filter in [e.AlwaysTrue(), *(random_filter(random) for _ in range(25))]:
        scan = table.scan(
            row_filter, snapshot_id=random.choice([None, table.snapshots()[4].snapshot_id])
        )
        uninstall()
        try:
            rows, theirs = ids(scan), {it.file.file_path: contents(it) for it in scan.plan_files()}
        except TypeError:
            # PyIceberg's residuals cannot compare a null partition value.
            plan_files(scan)
            continue
        compared += len(rows)
        install()
        assert ids(scan) == rows, row_filter
        for task in scan.plan_files():
            assert (type(task), type(task.file)) == (FileScanTask, DataFile)
            assert contents(task) == theirs.get(task.file.file_path, contents(task))
    assert compared > 100


def test_vectors_counts_and_pickles(table):
    scan = StaticTable.from_metadata(table.metadata_location).scan("country = 'A'")
    expected = ids(scan)
    install()
    assert (ids(scan), scan.count(), len(expected)) == (expected, 19, 19)
    task = scan.plan_files()[0]
    assert gc.isenabled()
    assert type(task.file._data) is not list
    assert task.file.value_counts == {1: 10, 2: 10}
    assert task.file.lower_bounds is task.file.lower_bounds
    task.file[-1] = 7
    assert task.file[14:] == [None, 7]
    copy = pickle.loads(pickle.dumps(task))
    assert (contents(copy), repr(copy.file)) == (contents(task), repr(task.file))
    assert (type(copy.file._data), copy.file.sort_order_id) == (list, 7)
    assert copy.file._data == task.file._data != scan.plan_files()[0].file._data


def test_writes_that_scan_first(tmp_path):
    table = random_table(Random(0), tmp_path)
    install()
    table.delete("id < 5")
    assert sorted(ids(table.scan())) == list(range(5, 32))


def test_an_object_store_is_read_through_the_scans_file_io(tmp_path, s3, upload):
    table = im.create(
        f"s3://warehouse/{tmp_path.name}", [upload(id=[1]), upload(id=[2])], storage_options=s3
    )
    scan = StaticTable.from_metadata(table.metadata_location, s3).scan("id = 2")
    assert [task.file.file_path[-9:] for task in plan_files(scan)] == ["1.parquet"]
    table.update_index()
    assert [task.file.lower_bounds[1][0] for task in plan_files(scan)] == [2]


def test_what_cannot_be_served_falls_back_with_a_warning(table, monkeypatch):
    class OneThread(PyArrowFileIO):
        """Only PyIceberg's planner reads the list on the caller's thread."""

        def new_input(self, location):
            if "snap-" in location and threading.current_thread() is not threading.main_thread():
                raise RuntimeError("only on the main thread")
            return super().new_input(location)

    loaded = StaticTable.from_metadata(table.metadata_location)
    for scan, why in [
        (loaded.scan().update(io=OneThread()), "main thread"),
        (loaded.scan(options={"include_empty_files": "true"}), "empty"),
    ]:
        with pytest.warns(FallbackWarning, match=why):
            assert len(plan_files(scan)) == 4
    with pytest.raises(ValueError, match="Could not find field"):
        plan_files(loaded.scan("none = 1"))

    monkeypatch.setattr(pyiceberg, "__version__", "0.13.0")
    with pytest.warns(FallbackWarning, match="0.13.0"):
        install()
    with warnings.catch_warnings(action="error"):
        assert len(loaded.scan().plan_files()) == 4


def test_rows_that_pyiceberg_prunes_wrongly_are_found(tmp_path, write):
    table = im.create(tmp_path / "t", write(id=[1], x=pa.array([0.1], pa.float32())))
    scan = StaticTable.from_metadata(table.metadata_location).scan("x = 0.1")
    assert ids(scan) == []
    install()
    assert ids(scan) == [1]


def test_python_ends_cleanly_while_abandoned_reads_go_on(table):
    program = """
import _thread, signal, sys, time
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.table import StaticTable
from iceberg_manifest.pyiceberg import plan_files

class Slow(PyArrowFileIO):
    def new_input(self, location):
        _thread.interrupt_main()
        for _ in range(100):
            time.sleep(0.005)
        return super().new_input(location)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    plan_files(StaticTable.from_metadata(sys.argv[1]).scan().update(io=Slow()))
except KeyboardInterrupt:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.exit(7)
"""
    assert subprocess.run([sys.executable, "-c", program, table.metadata_location]).returncode == 7
