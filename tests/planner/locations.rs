//! Locations, and tables that are opened away from where they were written.

use std::fs;
use std::path::Path;

use iceberg_manifest::*;
use serde_json::json;

const UNIQUE: &str = "f79c3e09-677c-4bbd-a479-3f349cb785e7-m0.avro";

/// Opens a table in `folder` whose metadata records `location` and one manifest list.
fn open(folder: &Path, location: &str, list: &str) -> Table {
    let metadata = json!({
        "format-version": 1, "location": location, "last-updated-ms": 1, "last-column-id": 1,
        "schema": {"type": "struct", "fields": [
            {"id": 1, "name": "id", "required": true, "type": "long"}]},
        "partition-spec": [], "current-snapshot-id": 1,
        "snapshots": [{"snapshot-id": 1, "timestamp-ms": 1, "manifest-list": list}],
    });
    fs::create_dir_all(folder.join("metadata")).unwrap();
    fs::write(folder.join("metadata/v1.metadata.json"), metadata.to_string()).unwrap();
    for name in ["m.avro", UNIQUE] {
        fs::write(folder.join("metadata").join(name), "own").unwrap();
    }
    Table::open(folder).unwrap()
}

#[test]
fn a_location_is_local_with_no_scheme_or_the_file_scheme() {
    for (text, path) in [
        ("/a/b", Some("/a/b")),
        ("file:/a/b", Some("/a/b")),
        ("FILE:///a/b%20", Some("/a/b%20")),
        ("file://localhost/a", Some("/a")),
        ("file://localhosts/a", Some("localhosts/a")),
        ("C:/a", Some("C:/a")),
        ("a:b/c", Some("a:b/c")),
        ("s3://b/a", None),
        ("hdfs:/a", None),
    ] {
        assert_eq!(Location::new(text).local_path(), path.map(Path::new), "{text}");
    }
    let split = |text| Location::new(text).split_last().map(|(it, name)| (it.as_str(), name));
    assert_eq!(split("s3://b/t/"), Some(("s3://b", "t")));
    assert_eq!(split("file:///t"), Some(("file:///", "t")));
    assert_eq!([split("s3://b"), split("/"), split("t")], [None; 3]);
}

#[test]
fn a_mount_matches_every_spelling_of_its_location() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("x"), "own").unwrap();
    let spellings = ["./lake/t", "lake/t/", "/lake//t", "file:/lake/t", "file://localhost/lake/t"];
    for mounted in spellings {
        let storage = LocalStorage::new().mount(mounted, folder.path());
        for recorded in spellings {
            assert_eq!(storage.read(&format!("{recorded}/x")).unwrap(), b"own", "{recorded}");
        }
    }
    let storage = LocalStorage::new().mount(".", folder.path());
    assert_eq!(storage.read("x").unwrap(), b"own");
    assert!(storage.read("s3://x").is_err());
}

#[test]
fn a_moved_table_finds_only_files_that_are_provably_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let table = open(&folder.path().join("t"), "s3://new/t", "s3://old/t/metadata/list.avro");
    let read = |location: &str| table.storage().read(location).ok();
    assert_eq!(read("s3a://old/t/metadata/m.avro").unwrap(), b"own");
    assert_eq!(read(&format!("data/older/metadata/{UNIQUE}")).unwrap(), b"own");
    assert_eq!(read("s3://other/t/metadata/m.avro"), None);
    assert_eq!(read("s3://old/t/metadata/../../t/metadata/m.avro"), None);

    let shared = folder.path().join("shared/metadata").join(UNIQUE);
    fs::create_dir_all(shared.parent().unwrap()).unwrap();
    fs::write(&shared, "as recorded").unwrap();
    assert_eq!(read(shared.to_str().unwrap()).unwrap(), b"as recorded");
}

#[test]
fn only_the_original_replaces_or_deletes_files_outside_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let original = open(path("t").as_ref(), &path("t"), "list.avro");
    let copy = open(path("copy").as_ref(), &path("t"), "list.avro");
    original.storage().create(&path("data/a"), b"a").unwrap();
    copy.storage().create(&path("copy/data/a"), b"a").unwrap();
    copy.storage().delete(&path("copy/data/a")).unwrap();
    assert!(copy.storage().delete(&path("copy/data/../../data/a")).is_err());
    assert!(copy.storage().overwrite(&path("data/a"), b"b").is_err());
    assert!(copy.storage().delete(&path("data/a")).is_err());
    assert_eq!(fs::read(path("data/a")).unwrap(), b"a");
}

#[test]
fn a_relative_write_path_is_inside_the_table() {
    for relative in ["vectors", "./vectors/", "extra/data"] {
        let warehouse = tempfile::tempdir().unwrap();
        let catalog = DirectoryCatalog::open(warehouse.path()).unwrap();
        let id = TableId::new([], "t");
        let schema = Schema::new(0, [Field::required(1, "id", Type::Long)]).unwrap();
        let definition =
            TableDefinition::new(FormatVersion::V3, schema).property("write.data.path", relative);
        catalog.create_table(&id, &definition).unwrap();
        let mut transaction = SnapshotTransaction::new();
        transaction.add_file(DataFile::new("a.parquet", FileFormat::Parquet, 9, 1));
        transaction.add_dv("a.parquet", DeletionVector::from_iter([0]));
        catalog.commit_transaction(&id, transaction).unwrap();
        let folder = warehouse.path().join("t");
        assert_eq!(fs::read_dir(folder.join(relative)).unwrap().count(), 1);
        let tasks = Table::open(folder).unwrap().scan().plan().unwrap();
        assert_eq!(tasks.map(Result::unwrap).count(), 1);
    }
}

#[test]
fn a_table_whose_recorded_location_changed_takes_commits() {
    let (old, new) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (catalog, id) = (DirectoryCatalog::open(old.path()).unwrap(), TableId::new([], "t"));
    let schema = Schema::new(0, [Field::required(1, "id", Type::Long)]).unwrap();
    catalog.create_table(&id, &TableDefinition::new(FormatVersion::V3, schema)).unwrap();
    let mut transaction = SnapshotTransaction::new();
    transaction.add_file(DataFile::new("a.parquet", FileFormat::Parquet, 9, 1));
    catalog.commit_transaction(&id, transaction).unwrap();

    fs::rename(old.path().join("t"), new.path().join("t")).unwrap();
    let file = new.path().join("t/metadata/v2.metadata.json");
    let mut json: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    json["location"] = "s3://elsewhere/t".into();
    fs::write(file, json.to_string()).unwrap();

    let mut transaction = SnapshotTransaction::new();
    transaction.add_dv("a.parquet", DeletionVector::from_iter([4]));
    DirectoryCatalog::open(new.path()).unwrap().commit_transaction(&id, transaction).unwrap();
    let mut tasks = Table::open(new.path().join("t")).unwrap().scan().plan().unwrap();
    assert_eq!(tasks.next().unwrap().unwrap().deletes().count(), 1);
    assert!(!old.path().join("t").exists());
}

#[cfg(unix)]
#[test]
fn new_files_get_the_usual_permissions_and_leave_nothing_beside_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let storage = LocalStorage::new();
    fs::write(path("plain"), "a").unwrap();
    storage.create(&path("created"), b"a").unwrap();
    storage.overwrite(&path("overwritten"), b"a").unwrap();
    let again = storage.create(&path("created"), b"b");
    assert_eq!(again.unwrap_err().kind(), std::io::ErrorKind::AlreadyExists);
    let permissions = |name| fs::metadata(path(name)).unwrap().permissions();
    for name in ["created", "overwritten"] {
        assert_eq!(permissions(name), permissions("plain"));
        assert_eq!(fs::read(path(name)).unwrap(), b"a");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}
