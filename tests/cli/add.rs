//! `add`, and typed values in a transaction. `tests/interop` has the Parquet files of other writers.

use std::fs;

use serde_json::json;

use crate::shell::Shell;

/// Three rows of `id`, `ts` and `note`, all from 2024-01-11.
const ORDERS: &[u8] = include_bytes!("../data/parquet/orders.parquet");

pub(crate) fn put(shell: &Shell, name: &str, bytes: &[u8]) {
    fs::create_dir_all(shell.path(name).parent().unwrap()).unwrap();
    fs::write(shell.path(name), bytes).unwrap();
}

/// A table `t` with one snapshot for each country.
pub(crate) fn table(countries: &[&str]) -> Shell {
    let shell = Shell::new();
    for country in countries {
        put(&shell, &format!("t/data/country={country}/a.parquet"), ORDERS);
        shell
            .run(&format!("add t t/data/country={country} --create --partition-by day(ts) --json"))
            .says(0, &[]);
    }
    shell
}

#[test]
fn a_folder_becomes_a_table_in_place() {
    let shell = Shell::new();
    for name in ["t/country=NO/a.parquet", "t/country=S%2FE/000000_0", "t/_temporary/0/b.parquet"] {
        put(&shell, name, ORDERS);
    }
    ["t/_SUCCESS", "t/notes.txt"].iter().for_each(|name| put(&shell, name, b""));
    let added =
        shell.run("add t t --create --json").says(0, &["partitioned by country", "notes.txt"]);
    assert_eq!(added[0]["summary"]["total-records"], "6");
    assert_eq!(shell.run("plan t --count --filter country='S/E'").succeeds(), [1]);
    assert_eq!(shell.run("plan t --count --filter id>3").succeeds(), [0]);
    let info = shell.run("info t --json").succeeds().remove(0);
    assert!(
        info["properties"]["schema.name-mapping.default"].as_str().unwrap().contains("country")
    );

    shell.run("add t t").says(1, &["already", "--skip-existing"]);
    put(&shell, "t/country=DK/a.parquet", ORDERS);
    assert_eq!(
        shell.run("add t t --skip-existing --json").says(0, &[])[0]["summary"]["added-data-files"],
        "1"
    );
}

#[test]
fn a_file_that_does_not_fit_leaves_no_table() {
    let shell = Shell::new();
    put(&shell, "a.parquet", ORDERS);
    put(&shell, "cut.parquet", &ORDERS[..ORDERS.len() - 1]);
    shell
        .run("add t a.parquet --create --partition-by id")
        .says(1, &["a.parquet", "spans partitions"]);
    shell
        .run("add t a.parquet --create --partition-by bucket(1,id)")
        .says(1, &["may span buckets"]);
    shell.run("add t a.parquet --create --partition-by day(tz)").says(1, &["tz"]);
    shell
        .run("add t a.parquet cut.parquet --create")
        .says(1, &["cut.parquet", "not a Parquet file"]);
    shell.run("add t missing --create").says(1, &["missing"]);
    assert!(!shell.path("t").exists());
}

#[test]
fn a_damaged_footer_never_panics() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut refused) = (folder.path().join("a.parquet"), 0);
    for (at, flip) in (0..ORDERS.len()).flat_map(|at| [1, 0x80, 0xff].map(|flip| (at, flip))) {
        let mut bytes = ORDERS.to_vec();
        bytes[at] ^= flip;
        fs::write(&path, bytes).unwrap();
        let file = iceberg_manifest::parquet::ParquetFile::read(
            &iceberg_manifest::LocalStorage::new(),
            path.to_str().unwrap(),
        );
        let entry = file.and_then(|file| {
            let definition =
                iceberg_manifest::parquet::infer_table(std::slice::from_ref(&file), &[])?;
            file.data_file(&definition.to_metadata("t")?)
        });
        refused += usize::from(entry.is_err());
    }
    assert!(refused > 100);
}

#[test]
fn a_transaction_takes_values_by_column_name() {
    let shell = table(&["NO"]);
    let commit = |partition, bounds| {
        let file = json!({"file_path": "b", "file_format": "parquet", "record_count": 1, "file_size_in_bytes": 9,
            "partition": partition, "null_value_counts": {"id": 0}, "lower_bounds": bounds, "upper_bounds": bounds});
        put(&shell, "tx.json", json!({"adds": [file]}).to_string().as_bytes());
        shell.run("commit t tx.json")
    };
    let day = || json!({"country": "2026", "ts_day": "2026-01-02"});
    commit(json!({"country": "SE"}), json!({})).says(1, &["ts_day", "no value"]);
    commit(json!({"country": 7, "ts": "2026-01-02"}), json!({})).says(1, &["in quotes"]);
    commit(json!({"land": "SE"}), json!({})).says(1, &["land", "country"]);
    commit(json!(["SE", 1]), json!({})).says(1, &["object of values by name"]);
    commit(day(), json!({"idd": 1})).says(1, &["idd"]);
    commit(day(), json!({"id": 1.5})).says(1, &["1.5"]);
    commit(day(), json!({"id": 1, "1": "0100000000000000"})).says(1, &["twice"]);
    commit(day(), json!({"id": 9007199254740993_i64, "note": "2026"})).succeeds();
    for filter in ["country='2026'", "id=9007199254740993", "note='2026'", "ts>='2026-01-02'"] {
        assert_eq!(
            shell.run(&format!("plan t --json --filter {filter}")).succeeds()[0]["file_path"],
            "b"
        );
    }
}
