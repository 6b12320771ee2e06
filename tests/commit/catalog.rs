//! The directory catalog, and the local storage under it.

use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

use crate::support::*;

fn definition(version: FormatVersion) -> TableDefinition {
    TableDefinition::new(version, schema("id long; p int"))
}

fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let mut names = LocalStorage::new().list(folder.as_ref().to_str().unwrap()).unwrap();
    names.sort();
    names
}

fn versions(table: &Fixture) -> Vec<String> {
    let names = table.store.list(&format!("{LOCATION}/metadata")).unwrap().into_iter();
    names.filter_map(|name| Some(name.strip_suffix(".metadata.json")?.to_owned())).collect()
}

#[test]
fn a_table_is_created_once_under_its_namespace_whatever_its_name() {
    let folder = TempDir::new().unwrap();
    let catalog = DirectoryCatalog::open(folder.path().join("new")).unwrap();
    for name in ["orders", "a b%20#é'$(x)", "metadata", "v1.metadata.json", "..."] {
        let id = TableId::new(["eu", "shop"], name);
        assert_error(catalog.load_table(&id), ErrorKind::NotFound, "not a table");
        catalog.create_table(&id, &definition(V3)).unwrap();
        let metadata = folder.path().join("new/eu/shop").join(name).join("metadata");
        assert_eq!(names(&metadata), ["v1.metadata.json", "version-hint.text"]);

        catalog.commit_transaction(&id, marking("a", [1]).add_file(file("a")).clone()).unwrap();
        assert_error(catalog.create_table(&id, &definition(V2)), InvalidInput, "exists already");
        assert_eq!(state(&Table::open(&metadata).unwrap(), "main"), "a[1]");
        assert_eq!(fs::read(metadata.join("version-hint.text")).unwrap(), b"2");
    }
}

#[test]
fn a_name_cannot_lead_out_of_the_warehouse() {
    let table = Fixture::on(Store::default());
    for name in ["", ".", "..", "a/b", "/a", "a\\b", "a\n", "a\0"] {
        for id in [TableId::new([], name), TableId::new([name], "t")] {
            assert_error(table.catalog.create_table(&id, &definition(V2)), InvalidInput, "folder");
            assert_error(table.catalog.load_table(&id), InvalidInput, "folder");
        }
    }
    assert_eq!(table.store.take_calls(), []);
}

#[test]
fn of_two_creations_at_once_one_is_refused() {
    let table = Fixture::on(Store::default());
    table.interrupt(|table| _ = table.catalog.create_table(&table.id, &definition(V1)).unwrap());
    assert_error(table.catalog.create_table(&table.id, &definition(V2)), InvalidInput, "exists");
    assert_eq!(table.table().metadata().format_version(), V1);
}

#[test]
fn a_definition_that_other_engines_would_refuse_creates_nothing() {
    let by = |version, fields: &[(i32, i32, &str, &str)]| {
        let field = |&(source, id, name, transform): &(i32, i32, &str, &str)| {
            PartitionField::new(source, id, name, transform.parse().unwrap())
        };
        definition(version).partitioned_by(PartitionSpec::new(0, fields.iter().map(field)).unwrap())
    };
    let column = |version, field| TableDefinition::new(version, Schema::new(0, [field]).unwrap());
    let parsed = |required: bool, default: Json, keys: &[i32]| {
        let field = json!({"id": 1, "name": "x", "type": "int", "required": required, "initial-default": default});
        let schema = json!({"fields": [field], "identifier-field-ids": keys});
        TableDefinition::new(V2, Schema::from_json(&schema.to_string()).unwrap())
    };
    parsed(true, Json::Null, &[1]).to_metadata(LOCATION).unwrap();
    for (definition, words) in [
        (parsed(false, Json::Null, &[1]), "identifier field 1"),
        (parsed(true, Json::Null, &[9]), "identifier field 9"),
        (parsed(true, 7.into(), &[]), "format version 3"),
        (column(V3, Field::required(1, "u", Type::Unknown)), "must be optional"),
        (by(V2, &[(9, 1000, "x", "identity")]), ""),
        (by(V2, &[(1, 1000, "x", "day")]), ""),
        (by(V2, &[(1, 1000, "x", "zorder")]), ""),
        (by(V2, &[(1, 1000, "p", "identity")]), "empty or taken"),
        (by(V2, &[(1, 1000, "id", "bucket[4]")]), "empty or taken"),
        (by(V2, &[(1, 1000, "x", "identity"), (2, 1001, "x", "identity")]), "\"x\""),
        (by(V1, &[(1, 1001, "x", "identity")]), "in order from 1000"),
        (column(V2, Field::optional(1, "t", Type::TimestampNs)), "format version 3"),
        (column(V2, Field::optional(i32::MAX, "t", Type::Int)), "cannot have the id"),
        (definition(V2).property("format-version", "3"), "not a table property"),
        (definition(V2).property("commit.retry.num-retries", "many"), "cannot be \"many\""),
        (definition(V2).property("write.metadata.path", "s3://other"), "another catalog"),
    ] {
        let table = Fixture::on(Store::default());
        assert_error(table.catalog.create_table(&table.id, &definition), InvalidInput, words);
        assert!(table.store.locations().is_empty());
    }
}

#[test]
fn a_table_that_another_catalog_governs_is_refused() {
    fn take_over(table: &Fixture) {
        let name = "00000-9c12d441-03fe-4693-9a96-a0705ddf69c1.metadata.json";
        table.store.put(&format!("{LOCATION}/metadata/{name}"), table.json().to_string());
    }
    let table = Fixture::new(V2);
    let commit = PendingCommit::new(Tx::new()).stage(&table.table()).unwrap();
    take_over(&table);
    table.refuses(Tx::new(), InvalidInput, "another catalog governs");
    assert_error(table.catalog.commit(&table.id, &commit), InvalidInput, "another catalog governs");
    assert_error(table.catalog.create_table(&table.id, &definition(V2)), InvalidInput, "exists");

    let table = Fixture::new(V2);
    table.set("write.metadata.path", "s3://other");
    table.refuses(Tx::new(), InvalidInput, "another catalog governs");
}

#[test]
fn a_copy_takes_commits_only_on_the_local_disk_and_keeps_its_recorded_location() {
    let (table, _) = Fixture::with_two_files(V3);
    let folder = TempDir::new().unwrap();
    for location in table.store.locations() {
        let path = location.replace(LOCATION, &format!("{}/table", folder.path().display()));
        LocalStorage::new().create(&path, &table.store.get(&location)).unwrap();
    }
    let catalog = DirectoryCatalog::open(&folder).unwrap();
    let snapshot = catalog.commit_transaction(&table.id, marking("a", [1])).unwrap();
    assert!(snapshot.manifest_list().unwrap().starts_with(LOCATION));
    assert_eq!(state(&Table::open(folder.path().join("table")).unwrap(), "main"), "a[1] b");

    table.edit(|json| json["location"] = "s3://bucket/original".into());
    table.refuses(Tx::new(), InvalidInput, "a copy of the table at");
}

#[test]
fn a_wrong_hint_misleads_nobody() {
    let (table, _) = Fixture::with_two_files(V2);
    for (hint, path) in [("1", "c"), ("99", "d"), ("", "e")] {
        table.store.put(&format!("{LOCATION}/metadata/version-hint.text"), hint);
        table.commit(adding([file(path)]));
    }
    assert_eq!(table.state(), "a b c d e");
}

#[test]
fn a_newest_file_whose_name_is_not_javas_is_refused_by_name() {
    let uuid = "3f0c9a52-7d41-4b6e-9c1a-52e8d07b64f3";
    for (stem, hint) in [
        ("v2.gzip", "2"),
        ("v2.gzip", "1"),
        ("v00002", "2"),
        (&format!("v00002-{uuid}"), "1"),
        (uuid, uuid),
        ("latest", "1"),
    ] {
        let (table, name) = (Fixture::new(V2), format!("{stem}.metadata.json"));
        let mut json = table.json();
        json["last-updated-ms"] = (table.table().metadata().last_updated_ms() + 1).into();
        table.store.put(&metadata_file(&name), json.to_string());
        table.store.put(&metadata_file("version-hint.text"), hint);
        table.refuses(Tx::new(), InvalidInput, &name);
        assert_error(
            table.catalog.create_table(&table.id, &definition(V2)),
            InvalidInput,
            "exists",
        );
    }
}

#[test]
fn older_and_uncommitted_files_with_other_names_do_not_stop_a_commit() {
    let table = Fixture::new(V2);
    let first = table.json().to_string();
    table.commit(adding([file("a")]));
    for stem in ["v0.gzip", "backup", "3f0c9a52-7d41-4b6e-9c1a-52e8d07b64f3"] {
        table.store.put(&metadata_file(&format!("{stem}.metadata.json")), &*first);
    }
    table.commit(adding([file("b")]));
    assert_eq!(table.state(), "a b");
}

#[test]
fn a_copy_of_the_current_version_stops_no_commit_and_is_never_deleted() {
    let table = Fixture::create(
        definition(V2)
            .property("write.metadata.previous-versions-max", "1")
            .property("write.metadata.delete-after-commit.enabled", "true"),
    );
    table.store.put(&metadata_file("v1.backup.metadata.json"), table.json().to_string());
    (0..3).for_each(|n| _ = table.commit(adding([file(n)])));
    assert_eq!(versions(&table), ["v1.backup", "v3", "v4"]);
}

#[test]
fn the_checksum_of_the_old_hint_is_removed() {
    let (table, checksum) = (Fixture::new(V2), metadata_file(".version-hint.text.crc"));
    table.store.put(&checksum, "crc");
    table.commit(adding([file("a")]));
    assert!(!table.store.locations().contains(&checksum));
}

#[test]
fn a_load_lists_once_and_a_commit_lists_again_only_to_delete() {
    for (deletes, per_commit) in [(false, 1), (true, 2)] {
        let key = "write.metadata.delete-after-commit.enabled";
        let table = Fixture::create(definition(V2).property(key, deletes.to_string()));
        let listings = || table.store.take_calls().iter().filter(|call| call.0 == "list").count();
        listings();
        table.try_commit(adding([file("a")])).unwrap();
        assert_eq!(listings(), per_commit);
        table.table();
        assert_eq!(listings(), 1);
        for folder in [LOCATION, &metadata_file("")] {
            Table::load(table.store.clone(), folder).unwrap();
            assert_eq!(listings(), 1);
        }
    }
}

#[test]
fn without_listing_the_hint_is_followed_and_later_versions_are_probed() {
    for denial in [io::ErrorKind::PermissionDenied, io::ErrorKind::Unsupported] {
        let (table, _) = Fixture::with_two_files(V2);
        table.set("write.metadata.compression-codec", "gzip");
        table.store.hook(move |_, call| if call.0 == "list" { Err(denial.into()) } else { Ok(()) });
        for (hint, path) in [("3", "c"), ("1", "d"), ("", "e"), ("v2.metadata.json", "f")] {
            table.store.put(&metadata_file("version-hint.text"), hint);
            table.commit(adding([file(path)]));
        }
        table.store.delete(&metadata_file("v1.metadata.json")).unwrap();
        table.store.put(&metadata_file("version-hint.text"), "1");
        assert_eq!(table.state(), "a b c d e f");

        table.store.put(&metadata_file("version-hint.text"), "99");
        assert_error(table.catalog.load_table(&table.id), ErrorKind::Io, "listing failed");
    }
}

#[test]
fn without_listing_a_table_that_deletes_old_versions_takes_no_commit() {
    let key = "write.metadata.delete-after-commit.enabled";
    let table = Fixture::create(definition(V2).property(key, "true"));
    table.store.hook(|_, (method, _)| match *method {
        "list" => Err(io::ErrorKind::PermissionDenied.into()),
        _ => Ok(()),
    });
    table.refuses(adding([file("a")]), ErrorKind::Unsupported, "allowed to list");
}

#[test]
fn old_versions_leave_the_log_and_are_deleted_only_on_request() {
    for (deletes, kept) in [(false, "v1 v2 v3 v4 v5"), (true, "v3 v4 v5")] {
        let table = Fixture::create(
            definition(V2)
                .property("write.metadata.previous-versions-max", "2")
                .property("write.metadata.delete-after-commit.enabled", deletes.to_string()),
        );
        (0..4).for_each(|n| _ = table.commit(adding([file(n)])));
        assert_eq!(versions(&table).join(" "), kept);
        let log = table.json()["metadata-log"].as_array().unwrap().clone();
        let expected = [3, 4].map(|n| json!(format!("{LOCATION}/metadata/v{n}.metadata.json")));
        assert!(log.iter().map(|it| &it["metadata-file"]).eq(&expected));
        assert_eq!(table.store.get(&format!("{LOCATION}/metadata/version-hint.text")), b"5");
    }
}

#[test]
fn zipped_metadata_has_javas_name() {
    let table = Fixture::new(V2);
    table.set("write.metadata.compression-codec", "gzip");
    table.commit(adding([file("a")]));
    assert_eq!(versions(&table), ["v1", "v2", "v3.gz"]);
    assert_eq!(table.store.get(table.table().metadata_location())[..2], [0x1f, 0x8b]);
}

#[test]
fn local_storage_creates_a_file_once_and_leaves_no_draft() {
    let (folder, storage) = (TempDir::new().unwrap(), LocalStorage::new());
    let path = format!("{}/a/b/f", folder.path().display());
    storage.create(&path, b"first").unwrap();
    assert_eq!(storage.create(&path, b"second").unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    assert_eq!(storage.read(&path).unwrap(), b"first");
    // That kind would pass for a lost race.
    let error = storage.create(&format!("{path}/g/h"), b"").unwrap_err();
    assert_ne!(error.kind(), io::ErrorKind::AlreadyExists);

    storage.overwrite(&path, b"third").unwrap();
    assert_eq!(storage.read_range(&path, 3, u64::MAX).unwrap(), b"rd");
    assert_eq!(storage.read_range(&path, 9, 1).unwrap(), b"");
    assert_eq!(names(folder.path().join("a/b")), ["f"]);
    storage.delete(&path).unwrap();
    assert_eq!(storage.read(&path).unwrap_err().kind(), io::ErrorKind::NotFound);
}

#[test]
fn local_storage_writes_nothing_outside_a_mount_or_to_another_scheme() {
    let folder = TempDir::new().unwrap();
    let storage = LocalStorage::new().mount(LOCATION, folder.path().join("t"));
    for location in [&format!("{LOCATION}/../f"), &format!("{LOCATION}2/f"), "s3://other/f"] {
        let results = [
            storage.create(location, b""),
            storage.overwrite(location, b""),
            storage.delete(location),
        ];
        assert_eq!(results.map(|it| it.unwrap_err().kind()), [io::ErrorKind::InvalidInput; 3]);
    }
    assert!(names(&folder).is_empty());
}
