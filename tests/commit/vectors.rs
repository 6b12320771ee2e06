//! Deletion vectors in commits.

use crate::support::*;

fn puffin_files(table: &Fixture) -> Vec<String> {
    table.store.locations().into_iter().filter(|it| it.ends_with(".puffin")).collect()
}

#[test]
fn a_commits_vectors_share_one_puffin_file() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [1]).add_dv("c", rows([3])).add_file(file("c")));
    let [location] = &puffin_files(&table)[..] else { panic!() };
    let bytes = table.store.get(location);
    let reader = PuffinReader::new(&bytes).unwrap();
    for task in plan(table.table().scan()).iter().filter(|it| it.data_file().file_path() != "b") {
        let (entry, path) = (task.deletion_vector_file().unwrap(), task.data_file().file_path());
        let blob =
            reader.blobs().iter().find(|it| it.referenced_data_file() == Some(path)).unwrap();
        assert_eq!(entry.content_offset(), Some(blob.offset() as i64));
        assert_eq!(entry.content_size_in_bytes(), Some(blob.length() as i64));
        assert_eq!(entry.file_size_in_bytes(), bytes.len() as i64);
    }
    assert_eq!(table.state(), "a[1] b c[3]");
}

#[test]
fn a_tasks_vector_takes_one_ranged_read() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("b", [1, 4]));
    let tasks = plan(table.table().scan().threads(1));
    table.store.take_calls();
    let load = |task: &FileScanTask| task.load_deletion_vector(&*table.store).unwrap();
    assert_eq!(Vec::from_iter(tasks.iter().map(load)), [None, Some(rows([1, 4]))]);
    assert_eq!(table.store.take_calls(), [("read_range", puffin_files(&table).remove(0))]);
}

#[test]
fn a_removed_file_takes_its_own_vector_and_leaves_its_neighbours() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [1]).add_dv("b", rows([2])));
    assert_eq!(table.commit(removing("a")).summary()["total-delete-files"], "1");
    table.commit(adding([file("a")]));
    assert_eq!(table.state(), "a b[2]");
}

#[test]
fn a_file_with_no_row_left_is_removed() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", 0..6));
    let snapshot = table.commit(marking("a", 4..10).add_file(file("c")).add_dv("c", rows(0..10)));
    assert_eq!((&*table.state(), &*snapshot.summary()["total-delete-files"]), ("b", "0"));
    assert_eq!(puffin_files(&table).len(), 1);
}

#[test]
fn marking_no_new_row_writes_no_vector() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [1, 2]).add_file(DataFile::new("empty", FileFormat::Orc, 0, 9)));
    table.commit(marking("a", [2]).add_dv("b", rows([])).add_dv("empty", rows([])));
    assert_eq!((&*table.state(), puffin_files(&table).len()), ("a[1, 2] b empty", 1));
}

#[test]
fn a_vector_has_its_files_spec_and_partition() {
    let table = Fixture::partitioned(V3, "int");
    table.commit(adding([partitioned("a", 7)]));
    table.edit(|json| {
        json["partition-specs"].as_array_mut().unwrap().push(json!({"spec-id": 1, "fields": []}));
        json["default-spec-id"] = 1.into();
    });
    table.commit(marking("a", [1]));
    let vector = plan(table.table().scan())[0].deletion_vector_file().unwrap().clone();
    assert_eq!((vector.spec_id(), vector.partition().get(0)), (Some(0), Some(7.into())));
}

#[test]
fn vectors_go_where_the_table_keeps_its_data() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [1]));
    table.set("write.data.path", "s3://other/place/");
    table.commit(marking("b", [1]));
    let files = puffin_files(&table);
    let folders = Vec::from_iter(files.iter().map(|it| it.rsplit_once('/').unwrap().0));
    assert_eq!(folders, ["s3://bucket/table/data", "s3://other/place"]);
}

#[test]
fn a_file_that_a_repeated_transaction_gave_two_vectors_can_be_removed() {
    let (table, _) = Fixture::with_two_files(V3);
    let tx = marking("c", [1]).add_file(file("c")).clone();
    table.commit(&tx);
    table.try_commit(&tx).unwrap();
    table.refuses(marking("c", [2]), Corrupt, "two deletion vectors");
    table.commit(removing("c"));
    table.commit(&tx);
    assert_eq!(table.state(), "a b c[1]");
}

#[test]
fn a_vector_leaves_a_deleted_entry_only_with_all_of_its_puffin_file() {
    let deleted_after = |tx: &Tx| {
        let (table, _) = Fixture::with_two_files(V3);
        table.commit(marking("a", [0]).add_dv("b", rows([0])));
        let snapshot = table.commit(tx);
        let manifests = table.manifests(&snapshot);
        assert!(manifests.iter().all(|manifest| !table.entries(manifest).is_empty()));
        let entries = manifests.iter().flat_map(|manifest| table.entries(manifest));
        let vectors = entries.filter(|entry| entry.data_file().is_deletion_vector());
        (
            vectors.filter(|entry| !entry.is_alive()).count(),
            snapshot.summary()["removed-dvs"].clone(),
        )
    };
    assert_eq!(deleted_after(&marking("a", [1])), (0, "1".into()));
    assert_eq!(deleted_after(&removing("b")), (0, "1".into()));
    assert_eq!(deleted_after(marking("a", [1]).remove_file("b")), (2, "2".into()));
}

#[test]
fn a_manifest_whose_last_vector_leaves_no_entry_is_not_written() {
    let (table, _) = Fixture::with_two_files(V3);
    table.commit(marking("a", [0]).add_dv("b", rows([0])));
    table.commit(removing("a"));
    let manifests = table.manifests(&table.commit(removing("b")));
    assert_eq!(
        Vec::from_iter(manifests.iter().map(ManifestFile::content)),
        [ManifestContent::Data]
    );
}
