//! Opening a table, and choosing the snapshot and schema of a scan.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flate2::{Compression, write::GzEncoder};
use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::support::*;

fn two_commits(version: FormatVersion) -> TableBuilder {
    let mut builder = TableBuilder::new(version, "id long");
    builder.add([file("a")]).commit().add([file("b")]).commit();
    builder
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// Loads a folder of these metadata files, each newer than the last, and names the one chosen.
fn newest(names: &[&str], hint: Option<&str>) -> Result<String> {
    let (storage, mut json) = (MemoryStorage::default(), two_commits(V2).json);
    for (name, time) in names.iter().zip(10..) {
        json["last-updated-ms"] = time.into();
        let text = json.to_string();
        storage.put(
            &format!("t/metadata/{name}"),
            if name.contains(".gz") { gzip(&text) } else { text.into() },
        );
    }
    hint.inspect(|hint| storage.put("t/metadata/version-hint.text", *hint));
    Ok(Table::load(Arc::new(storage), "t/")?.metadata_location().replace("t/metadata/", ""))
}

#[test]
fn every_version_plans_plain_or_gzipped() {
    for (version, numbers, row_ids) in
        [(V1, [0, 0], [None; 2]), (V2, [1, 2], [None; 2]), (V3, [1, 2], [Some(0), Some(10)])]
    {
        let builder = two_commits(version);
        for bytes in [builder.json.to_string().into(), gzip(&builder.json.to_string())] {
            let metadata = TableMetadata::from_json(&bytes).unwrap();
            assert_eq!(metadata.format_version(), version);
            let tasks = plan(Table::new(builder.storage.clone(), "anywhere", metadata).scan());
            assert!(tasks.iter().map(|task| task.entry().sequence_number().unwrap()).eq(numbers));
            assert!(tasks.iter().map(|task| task.data_file().first_row_id()).eq(row_ids));
        }
    }
}

#[test]
fn the_oldest_form_has_one_schema_and_spec_and_its_manifests_inline() {
    let mut builder = TableBuilder::new(V1, "id int");
    let fields = json!([{"source-id": 1, "name": "id_1000", "transform": "identity"}]);
    builder.spec = PartitionSpec::from_json(&fields.to_string()).unwrap();
    builder.add([partitioned("a", 1), partitioned("b", 2)]).add([partitioned("c", 2)]);
    builder.json = json!({
        "format-version": 1, "location": LOCATION, "last-updated-ms": 5, "last-column-id": 1,
        "schema": builder.json["schemas"][0], "partition-spec": fields, "current-snapshot-id": 1,
        "snapshots": [{"snapshot-id": 1, "timestamp-ms": 5, "manifests": ([0, 1].map(manifest_location))}],
    });
    let (table, cache) = (builder.table(), ManifestCache::new(1 << 20));
    assert_eq!(paths(scan(&table, "id = 2").cache(&cache)), ["b", "c"]);
    assert_eq!(paths(scan(&table, "id = 1").cache(&cache).reference("main")), ["a"]);
    assert_eq!(table.verify(1).unwrap().findings, []);
}

#[test]
fn a_folder_opens_at_its_highest_version_whatever_the_hint_says() {
    for names in [
        &["v1.metadata.json", "v9.metadata.json", "v10.metadata.json"][..],
        &["v1.metadata.json", "v2.gz.metadata.json"],
        &["v1.metadata.json", "v2.metadata.json.gz"],
        &["00009-ff.metadata.json", "00010-aa.metadata.json"],
        &["00000-ff.gz.metadata.json"],
        &["v7.metadata.json", "00000-aa.metadata.json"],
        &["00007-aa.metadata.json", "v1.metadata.json"],
        &["v1.metadata.json", "v2.gzip.metadata.json"],
        &["v1.metadata.json", "v2.metadata.json.gzip"],
        &["v1.metadata.json", "v00002-3f0c9a52-7d41-4b6e-9c1a-52e8d07b64f3.metadata.json"],
        &["v9_a.metadata.json", "v10.metadata.json"],
        &["backup.metadata.json", "._v7.metadata.json", "v2.metadata.json"],
        &["only.metadata.json"],
        &[".v3.metadata.json.crc", "v4.metadata.json.tmp", "v2.metadata.json"],
    ] {
        for hint in [None, Some("1"), Some("99\n"), Some("")] {
            assert_eq!(newest(names, hint).unwrap(), *names.last().unwrap());
        }
    }
}

#[test]
fn a_folder_with_no_clear_newest_file_is_an_error() {
    let rivals = ["00002-aa.metadata.json", "00002-bb.metadata.json"];
    assert_error(newest(&rivals, None), ErrorKind::InvalidInput, "have the same version");
    assert_eq!(newest(&rivals, Some("00002-aa\n")).unwrap(), rivals[0]);
    assert_error(newest(&[], Some("1")), ErrorKind::NotFound, "no metadata file");
}

#[test]
fn a_newer_file_whose_name_has_no_version_is_used_if_hinted_and_else_refused_by_name() {
    let names = ["v1.metadata.json", "final.metadata.json"];
    assert_eq!(newest(&names, Some("final")).unwrap(), names[1]);
    assert_error(newest(&names, Some("1")), ErrorKind::InvalidInput, names[1]);
    let forked = ["v2.gzip.metadata.json", "v2.metadata.json"];
    assert_error(newest(&forked, Some("2")), ErrorKind::InvalidInput, forked[0]);
}

#[test]
fn a_file_named_by_a_bare_uuid_counts_only_where_the_hint_names_files() {
    let stems = ["12345678-7d41-4b6e-9c1a-52e8d07b64f3", "b81d2e07-15ac-4f90-8e33-c4a97f6d1b28"];
    let [a, b] = &stems.map(|stem| format!("{stem}.metadata.json"));
    for hint in [a, stems[0], &format!("\u{feff}s3://elsewhere/metadata/{a}\r\n")] {
        assert_eq!(newest(&[a, b], Some(hint)).unwrap(), *a);
        assert_eq!(newest(&["v1.metadata.json", a, b], Some(hint)).unwrap(), *a);
    }
    assert_eq!(newest(&[a], Some(b)).unwrap(), *a);
    assert_error(newest(&[a, b], Some("gone")), ErrorKind::InvalidInput, "have no version");
    assert_eq!(newest(&["v1.metadata.json", a], Some("1")).unwrap(), "v1.metadata.json");
    assert_error(newest(&[a], None), ErrorKind::NotFound, "no metadata file");
}

/// Storage that lists ten names at a time, and counts the pages.
#[derive(Debug, Default)]
struct Paged(MemoryStorage, AtomicUsize);

impl Storage for Paged {
    fn read(&self, location: &str) -> std::io::Result<Vec<u8>> {
        self.0.read(location)
    }

    fn list_page(&self, folder: &str, after: &str) -> std::io::Result<(Vec<String>, bool)> {
        self.1.fetch_add(1, Ordering::Relaxed);
        let (names, _) = self.0.list_page(folder, after)?;
        Ok((names.iter().take(10).cloned().collect(), names.len() > 10))
    }
}

#[test]
fn a_listing_in_pages_skips_most_manifests_and_finds_the_same_file() {
    // The folder has 33 pages.
    for (stems, most_pages) in [
        (&["v9", "v10"][..], 3),
        (&["v9", "00001-aa"], 12),
        (&["09999-aa", "10000-aa"], 12),
        (&["30000-aa", "30001-aa"], 34),
        (&["final"], 34),
    ] {
        let (storage, mut json) = (Arc::new(Paged::default()), two_commits(V2).json);
        for n in 0..160 {
            storage.0.put(&format!("t/metadata/{:x}a{n}-m0.avro", n % 16), "");
            storage.0.put(&format!("t/metadata/snap-{n}.avro"), "");
        }
        for (stem, time) in stems.iter().zip(10..) {
            json["last-updated-ms"] = time.into();
            storage.0.put(&format!("t/metadata/{stem}.metadata.json"), json.to_string());
        }
        let expected = format!("t/metadata/{}.metadata.json", stems.last().unwrap());
        assert_eq!(Table::load(storage.clone(), "t").unwrap().metadata_location(), expected);
        let pages = storage.1.load(Ordering::Relaxed);
        assert!(pages <= most_pages, "{pages} pages for {stems:?}");
    }
}

#[test]
fn a_copy_on_disk_is_read_in_place_from_its_folder_or_file() {
    let folder = tempfile::tempdir().unwrap();
    two_commits(V2).save(folder.path());
    for inner in ["", "metadata", "metadata/v3.metadata.json"] {
        assert_eq!(paths(Table::open(folder.path().join(inner)).unwrap().scan()), ["a", "b"]);
    }
    assert_error(Table::open(folder.path().join("absent")), ErrorKind::NotFound, "absent");
}

#[test]
fn a_table_whose_metadata_folder_is_elsewhere_opens() {
    let (folder, mut builder) = (tempfile::tempdir().unwrap(), two_commits(V2));
    builder.json["location"] = "s3://bucket".into();
    builder.json["properties"]["write.metadata.path"] = format!("{LOCATION}/metadata/").into();
    builder.save(folder.path());
    assert_eq!(paths(Table::open(folder.path()).unwrap().scan()), ["a", "b"]);
}

#[test]
fn local_storage_reads_nothing_outside_its_mount() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("t")).unwrap();
    ["t/inside", "outside"]
        .iter()
        .for_each(|name| std::fs::write(folder.path().join(name), name).unwrap());
    let storage = LocalStorage::new().mount("s3://b/t/", folder.path().join("t"));
    assert_eq!(storage.read("s3a://b/t/inside").unwrap(), b"t/inside");
    for location in ["s3://b/t/../outside", "s3://b/tinside", "s3://c/t/inside", "s3://b/t"] {
        assert_eq!(
            storage.read(location).unwrap_err().kind(),
            std::io::ErrorKind::InvalidInput,
            "{location}"
        );
    }
}

#[test]
fn a_table_without_a_snapshot_has_no_tasks() {
    let mut builder = TableBuilder::new(V2, "id long");
    for current in [Json::Null, json!(-1)] {
        builder.json["current-snapshot-id"] = current;
        let table = builder.table();
        assert!(plan(table.scan()).is_empty() && plan(table.scan().reference("main")).is_empty());
        assert!(table.metadata().scan().planner().unwrap().is_done());
    }
}

#[test]
fn a_branch_binds_to_the_current_schema_and_a_tag_or_snapshot_to_its_own() {
    let mut builder = TableBuilder::new(V2, "old int");
    builder
        .add([bounded("a", 1, 2), bounded("b", 3, 4)])
        .commit()
        .name("v1", "tag")
        .name("side", "branch");
    let table = builder.evolve("new long").add([bounded("c", 1_i64, 9)]).commit().table();
    assert_eq!(paths(scan(&table, "new = 1")), ["a", "c"]);
    assert_eq!(paths(scan(&table, "new = 1").reference("side")), ["a"]);
    assert_eq!(paths(scan(&table, "old = 3").reference("v1")), ["b"]);
    assert_eq!(paths(scan(&table, "old = 3").snapshot(1)), ["b"]);
    assert_eq!(table.scan().snapshot(1).schema().unwrap().id(), 0);
    assert_error(
        scan(&table, "new = 1").reference("v1").plan(),
        ErrorKind::InvalidInput,
        "\"new\"",
    );
    assert_error(table.scan().reference("v2").plan(), ErrorKind::NotFound, "\"v2\"");
    assert_error(table.scan().snapshot(9).plan(), ErrorKind::NotFound, "snapshot 9");
}

#[test]
fn types_that_cannot_be_pruned_on_never_stop_a_scan() {
    for field_type in ["variant", "geometry", "geometry(srid:4326)", "geography(srid:4269, karney)"]
    {
        let mut builder = TableBuilder::new(V3, &format!("x {field_type}; id long"));
        let table = builder.add([bounded("a", vec![9; 16], vec![1; 16])]).commit().table();
        for filter in ["id = 1", "x IS NOT NULL", "x = 1", "NOT x < 'a'"] {
            assert_eq!(paths(scan(&table, filter)), ["a"], "{field_type} {filter}");
        }
        assert_eq!(table.verify(1).unwrap().findings, []);
    }
    let table = TableBuilder::new(V3, "x variant; u unknown").add([file("a")]).commit().table();
    assert_eq!(paths(scan(&table, "x.price > 1 AND NOT x.price > 1 AND u IS NULL")), ["a"]);
}

#[test]
fn an_unknown_transform_or_dropped_source_leaves_the_other_fields_to_prune() {
    let mut builder = TableBuilder::new(V2, "a int; b int");
    let file = |path, a: i32| file(path).with_partition([Some(5.into()), Some(a.into())]);
    builder.partition_by("identity b, identity a").add([file("1", 1), file("2", 2)]).commit();
    let original = builder.json.clone();
    builder.json["partition-specs"][1]["fields"][0]["transform"] = "zorder[3]".into();
    assert_eq!(paths(scan(&builder.table(), "a = 2 AND b = 7")), ["2"]);
    assert!(builder.table().verify(1).unwrap().is_sound());

    builder.json = original;
    builder.json["schemas"][0]["fields"].as_array_mut().unwrap().pop();
    assert_eq!(paths(scan(&builder.table(), "a = 2")), ["2"]);
    assert_eq!(builder.table().verify(1).unwrap().findings, []);
}

#[test]
fn metadata_that_contradicts_itself_is_refused() {
    for (pointer, value, kind, words) in [
        ("/format-version", json!(4), ErrorKind::Unsupported, "version 4"),
        ("/current-snapshot-id", json!(1), ErrorKind::Corrupt, "the main branch is at 2"),
        ("/snapshots", json!([]), ErrorKind::Corrupt, "snapshot 2, which is missing"),
        ("/current-schema-id", json!(5), ErrorKind::Corrupt, "current schema"),
        ("/default-spec-id", json!(5), ErrorKind::Corrupt, "current partition spec"),
        ("/schemas/0/fields/0/type", json!("lung"), ErrorKind::Corrupt, "lung"),
        ("/location", json!(null), ErrorKind::Corrupt, "not valid table metadata"),
    ] {
        let mut json = two_commits(V2).json;
        *json.pointer_mut(pointer).unwrap() = value;
        assert_error(TableMetadata::from_json(json.to_string().as_bytes()), kind, words);
    }
}

#[test]
fn metadata_that_is_cut_short_or_nested_without_end_is_refused() {
    let text = two_commits(V2).json.to_string();
    for bytes in [text.clone().into(), gzip(&text)] {
        for length in (0..bytes.len()).rev().step_by(7).chain([bytes.len() - 1]) {
            assert_error(TableMetadata::from_json(&bytes[..length]), ErrorKind::Corrupt, "");
        }
    }
    let deep = text.replace("\"long\"", &("[".repeat(100_000) + &"]".repeat(100_000)));
    assert_error(TableMetadata::from_json(deep.as_bytes()), ErrorKind::Corrupt, "recursion limit");
}

#[test]
fn a_folder_may_be_named_like_a_metadata_file() {
    let (warehouse, id) = (tempfile::tempdir().unwrap(), TableId::new([], "events.json"));
    let definition = TableDefinition::new(V2, Schema::new(0, []).unwrap());
    DirectoryCatalog::open(&warehouse).unwrap().create_table(&id, &definition).unwrap();
    let table = Table::open(warehouse.path().join("events.json")).unwrap();
    assert!(table.metadata_location().ends_with("events.json/metadata/v1.metadata.json"));
}
