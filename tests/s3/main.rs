//! `ObjectStorage` and the command against a real S3 server, which `tests/s3/run` starts.
#![cfg(all(feature = "object-store", feature = "cli"))]

mod scripted;

use std::io::{self, ErrorKind as IoKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use iceberg_manifest::*;

fn options(endpoint: &str) -> Vec<(&'static str, String)> {
    assert!(endpoint.starts_with("http://127.0.0.1:"));
    let options = [
        ("aws_endpoint", endpoint),
        ("aws_allow_http", "true"),
        ("aws_region", "us-east-1"),
        ("aws_access_key_id", "test-key"),
        ("aws_secret_access_key", "test-secret"),
    ];
    options.map(|(key, value)| (key, value.to_owned())).into()
}

fn endpoint() -> String {
    std::env::var("S3_TEST_ENDPOINT").expect("run tests/s3/run")
}

fn storage() -> Arc<dyn Storage> {
    Arc::new(ObjectStorage::new("s3://warehouse", options(&endpoint())).unwrap())
}

fn create_table(name: &str) -> (DirectoryCatalog, TableId) {
    let (catalog, id) =
        (DirectoryCatalog::new(storage(), "s3://warehouse"), TableId::new([], name));
    let schema = Schema::new(0, [Field::required(1, "id", Type::Long)]).unwrap();
    let definition = TableDefinition::new(FormatVersion::V3, schema)
        .property("commit.retry.num-retries", "200")
        .property("commit.retry.min-wait-ms", "5")
        .property("commit.retry.max-wait-ms", "200");
    catalog.create_table(&id, &definition).unwrap();
    (catalog, id)
}

fn add(number: i64) -> SnapshotTransaction {
    let file =
        DataFile::new(format!("s3://warehouse/{number}.parquet"), FileFormat::Parquet, 100, 1)
            .with_lower_bounds([(1, number.to_le_bytes())])
            .with_upper_bounds([(1, number.to_le_bytes())]);
    let mut tx = SnapshotTransaction::new();
    tx.add_file(file);
    tx
}

fn tasks(table: &Table, filter: &str) -> Vec<FileScanTask> {
    table.scan().filter(filter.parse().unwrap()).plan().unwrap().map(Result::unwrap).collect()
}

fn command(arguments: &[&str]) -> Output {
    command_at(&endpoint(), arguments)
}

fn command_at(endpoint: &str, arguments: &[&str]) -> Output {
    let options = options(endpoint).into_iter();
    let options = options.map(|(key, value)| format!("--storage-option={key}={value}"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_iceberg-manifest"));
    command.args(arguments).args(options).output().unwrap()
}

fn stdout(arguments: &[&str]) -> String {
    let output = command(arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn bad_urls_and_options_are_refused_before_any_request() {
    let good = || options("http://127.0.0.1:1");
    let refusal = |url, extra: Option<(&'static str, &str)>| {
        let options = good().into_iter().chain(extra.map(|(key, value)| (key, value.into())));
        let error = ObjectStorage::new(url, options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        error.to_string()
    };
    assert!(refusal("ftp://warehouse", None).contains("s3://"));
    assert!(refusal("s3://", None).contains("not a bucket"));
    assert!(refusal("s3://warehouse", Some(("aws_endpiont", "x"))).contains("aws_endpiont"));
    assert!(refusal("s3://warehouse", Some(("aws_allow_http", "perhaps"))).contains("perhaps"));

    let storage = ObjectStorage::new("s3://warehouse", good()).unwrap();
    assert!(!format!("{storage:?}").contains("test-secret"));
    for location in ["/etc/hostname", "gs://warehouse/a", "s3://warehouse/a/../b"] {
        assert_eq!(storage.read(location).unwrap_err().kind(), IoKind::InvalidInput);
    }
}

#[test]
#[ignore = "needs tests/s3/run"]
fn files_keep_the_storage_contract() {
    let (storage, name) = (storage(), "a b%20+#?=é.bin");
    let location = format!("s3://warehouse/contract/{name}");
    assert_eq!(storage.read(&location).unwrap_err().kind(), IoKind::NotFound);
    storage.create(&location, b"0123456789").unwrap();
    storage.create("s3://warehouse/contract/inner/other", b"").unwrap();
    assert_eq!(storage.create(&location, b"x").unwrap_err().kind(), IoKind::AlreadyExists);
    assert_eq!(storage.read(&location.replace("s3:", "s3a:")).unwrap(), b"0123456789");
    for (offset, length, bytes) in [(2, 3, "234"), (8, 9, "89"), (10, 1, ""), (3, 0, "")] {
        assert_eq!(storage.read_range(&location, offset, length).unwrap(), bytes.as_bytes());
    }
    assert_eq!(storage.list("s3://warehouse/contract").unwrap(), [name]);
    storage.overwrite(&location, b"new").unwrap();
    assert_eq!(storage.read(&location).unwrap(), b"new");
    storage.delete(&location).unwrap();
    assert_eq!(storage.read_range(&location, 0, 1).unwrap_err().kind(), IoKind::NotFound);

    storage.create("s3://other/file", b"elsewhere").unwrap();
    assert_eq!(storage.read("s3://other/file").unwrap(), b"elsewhere");
    assert_eq!(storage.read("s3://warehouse/file").unwrap_err().kind(), IoKind::NotFound);
}

#[test]
#[ignore = "needs tests/s3/run"]
fn icebergs_option_names_override_and_a_wrong_key_is_denied() {
    let options =
        options(&endpoint()).into_iter().chain([("s3.secret-access-key", "wrong".into())]);
    let storage = ObjectStorage::new("s3://warehouse", options).unwrap();
    assert_eq!(storage.read("s3://warehouse/x").unwrap_err().kind(), IoKind::PermissionDenied);
}

#[test]
#[ignore = "needs tests/s3/run"]
fn racing_writers_lose_no_file_and_no_deleted_row() {
    let (catalog, id) = create_table("race");
    catalog.commit_transaction(&id, add(100)).unwrap();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let (catalog, id) = (DirectoryCatalog::new(storage(), "s3://warehouse"), &id);
            scope.spawn(move || {
                for number in writer * 5..(writer + 1) * 5 {
                    let mut tx = add(number);
                    tx.add_dv("s3://warehouse/100.parquet", [number as u64].into_iter().collect());
                    catalog.commit_transaction(id, tx).unwrap();
                }
            });
        }
    });
    let table = Table::load(storage(), "s3://warehouse/race").unwrap();
    assert_eq!(table.metadata().snapshots().len(), 21);
    assert_eq!(tasks(&table, "id < 100").len(), 20);
    let vector = tasks(&table, "id = 100")[0].load_deletion_vector(table.storage()).unwrap();
    assert_eq!(vector, Some((0..20).collect()));
    let head = table.metadata().current_snapshot().unwrap().snapshot_id();
    assert_eq!(table.verify(head).unwrap().findings, []);
    // One Puffin file for each commit: those of the attempts that lost are gone.
    assert_eq!(table.storage().list("s3://warehouse/race/data").unwrap().len(), 20);
}

/// The requests that have passed through a proxy, by their first lines.
type Log = Arc<Mutex<Vec<String>>>;

/// Starts a proxy on loopback in front of the test server, and returns its endpoint.
fn proxy() -> (String, Log) {
    let (listener, log) = (TcpListener::bind("127.0.0.1:0").unwrap(), Log::default());
    let (address, requests) = (listener.local_addr().unwrap(), log.clone());
    std::thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let mut server = TcpStream::connect(&endpoint()["http://".len()..]).unwrap();
            let mut answers = (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || io::copy(&mut answers.0, &mut answers.1));
            let (requests, mut buffer) = (requests.clone(), vec![0; 1 << 16]);
            std::thread::spawn(move || {
                while let Ok(length @ 1..) = client.read(&mut buffer) {
                    let text = String::from_utf8_lossy(&buffer[..length]);
                    let line = text.lines().next().filter(|line| line.ends_with("HTTP/1.1"));
                    requests.lock().unwrap().extend(line.map(Into::into));
                    server.write_all(&buffer[..length]).unwrap();
                }
            });
        }
    });
    (format!("http://{address}"), log)
}

#[test]
#[ignore = "needs tests/s3/run"]
fn a_plan_or_commit_lists_once_and_skips_the_manifests_of_a_large_folder() {
    let (table, (endpoint, log)) = ("s3://warehouse/large", proxy());
    create_table("large");
    let transaction = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&transaction, "{}").unwrap();
    let listings = |arguments: &[&str]| {
        let output = command_at(&endpoint, arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let requests = std::mem::take(&mut *log.lock().unwrap());
        Vec::from_iter(requests.into_iter().filter(|line| line.contains("list-type=2")))
    };
    let commands = [&["commit", table, transaction.path().to_str().unwrap()][..], &["plan", table]];
    assert_eq!(commands.map(|it| listings(it).len()), [1, 1]);

    // Three pages of names.
    let storage = storage();
    std::thread::scope(|scope| {
        for (thread, storage) in (0..8).map(|thread| (thread, &storage)) {
            let name = move |n| format!("{table}/metadata/snap-{thread}-{n}.avro");
            scope.spawn(move || (0..260).for_each(|n| storage.overwrite(&name(n), b"").unwrap()));
        }
    });
    for pages in commands.map(listings) {
        assert_eq!(pages.len(), 2, "{pages:?}");
        assert!(pages[1].contains("start-after=large%2Fmetadata%2Fv"), "{pages:?}");
    }
    assert_eq!(Table::load(storage, table).unwrap().metadata().snapshots().len(), 2);
}

#[test]
#[ignore = "needs tests/s3/run"]
fn a_key_that_may_not_list_follows_the_hint_and_probes() {
    let (catalog, id) = create_table("unlisted");
    (0..2).for_each(|number| _ = catalog.commit_transaction(&id, add(number)).unwrap());
    storage().overwrite("s3://warehouse/unlisted/metadata/version-hint.text", b"1").unwrap();

    let options = options(&endpoint()).into_iter().chain([("s3.access-key-id", "no-list".into())]);
    let storage = Arc::new(ObjectStorage::new("s3://warehouse", options).unwrap());
    let denial = storage.list("s3://warehouse/unlisted").unwrap_err();
    assert_eq!(denial.kind(), IoKind::PermissionDenied, "{denial}");
    DirectoryCatalog::new(storage.clone(), "s3://warehouse")
        .commit_transaction(&id, add(2))
        .unwrap();
    assert_eq!(tasks(&Table::load(storage, "s3://warehouse/unlisted").unwrap(), "true").len(), 3);
}

#[tokio::test]
#[ignore = "needs tests/s3/run"]
async fn using_and_dropping_it_in_async_code_does_not_panic() {
    assert_eq!(storage().read("s3://warehouse/none").unwrap_err().kind(), IoKind::NotFound);
}

#[test]
#[ignore = "needs tests/s3/run"]
fn the_command_takes_s3_locations() {
    let ((catalog, id), table) = (create_table("command"), "s3://warehouse/command");
    for number in 0..3 {
        catalog.commit_transaction(&id, add(number)).unwrap();
    }
    let transaction = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&transaction, r#"{"removes": ["s3://warehouse/1.parquet"]}"#).unwrap();
    let snapshot = stdout(&["commit", table, transaction.path().to_str().unwrap()]);
    let snapshot: serde_json::Value = snapshot.parse().unwrap();
    assert_eq!(snapshot["summary"]["total-data-files"], "2");

    assert_eq!(stdout(&["plan", table, "--count", "--filter", "id >= 1"]), "1\n");
    let older = format!("{table}/metadata/v4.metadata.json");
    assert_eq!(stdout(&["plan", &older, "--count"]), "3\n");
    assert!(stdout(&["verify", table]).contains("is sound"));
    assert_eq!(stdout(&["cat", snapshot["manifest_list"].as_str().unwrap()]).lines().count(), 3);

    let missing = command(&["plan", "s3://warehouse/missing"]);
    assert_eq!(missing.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&missing.stderr).contains("s3://warehouse/missing"));
}

#[test]
#[ignore = "needs tests/s3/run"]
fn a_new_process_plans_from_an_index_with_a_few_requests() {
    let ((catalog, id), table) = (create_table("indexed"), "s3://warehouse/indexed");
    for number in 0..30 {
        catalog.commit_transaction(&id, add(number)).unwrap();
    }
    let plan = ["plan", table, "--json", "--filter", "id = 7"];
    let expected = stdout(&plan);
    assert!(stdout(&["index", table]).contains("30 added"));

    let (endpoint, log) = proxy();
    let output = command_at(&endpoint, &plan);
    assert_eq!((output.stdout, output.stderr), (expected.into(), vec![]));
    let requests = std::mem::take(&mut *log.lock().unwrap());
    let count = |part: &str| requests.iter().filter(|line| line.contains(part)).count();
    assert_eq!((count("/_index/"), count(".avro")), (4, 1), "{requests:?}");

    stdout(&["index", table, "--index", "s3://warehouse/elsewhere"]);
    let explained = stdout(&["plan", table, "--explain", "--index", "s3://warehouse/elsewhere"]);
    assert_eq!(explained.matches("from the index").count(), 30);
}
