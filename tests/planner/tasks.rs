//! What a task holds.

use iceberg_manifest::*;

use crate::support::*;

fn table() -> Table {
    let described = |file: File| {
        let (counts, bounds) = ([(1, 10), (2, 10)], [(1, "a"), (2, "b")]);
        let file = file.with_column_sizes(counts).with_value_counts(counts).with_split_offsets([4]);
        file.with_lower_bounds(bounds)
            .with_upper_bounds(bounds)
            .with_partition([Some(f64::NAN.into())])
    };
    let mut builder = TableBuilder::new(V3, "a string; b string; p double");
    builder.partition_by("identity p").add([file("x"), file("y")].map(described)).commit();
    builder.add([equality_deletes(file("e")), vector("v", 4, "x")].map(described)).commit().table()
}

#[test]
fn a_task_outlives_its_table_and_moves_between_threads() {
    let task = plan(table().scan()).remove(0);
    let task = std::thread::spawn(move || task).join().unwrap();
    let (entry, file) = (task.entry(), task.data_file());
    assert_eq!(
        (entry.snapshot_id(), entry.sequence_number(), entry.file_sequence_number()),
        (Some(1), Some(1), Some(1))
    );
    assert_eq!((file.file_path(), file.spec_id(), file.first_row_id()), ("x", Some(1), Some(0)));
    assert!(
        file.partition().get(0) == Some(f64::NAN.into()) && file.split_offsets().unwrap().eq([4])
    );
    let deletes = Vec::from_iter(task.deletes().map(ManifestEntry::data_file));
    assert!(deletes[0].equality_ids().unwrap().eq([1]));
    assert_eq!(
        (deletes[1].content_offset(), deletes[1].content_size_in_bytes()),
        (Some(4), Some(40))
    );
}

#[test]
fn statistics_are_kept_only_for_the_columns_asked_for() {
    let table = table();
    for (asked, kept) in
        [(&[][..], &[][..]), (&[2], &[2]), (&[field_id::DELETE_FILE_PATH, 2, 1], &[1, 2])]
    {
        let task = plan(scan(&table, "a = 'a'").keep_statistics(asked.to_vec())).remove(0);
        for file in task.deletes().chain([task.entry()]).map(ManifestEntry::data_file) {
            for counts in [file.column_sizes(), file.value_counts()] {
                assert_eq!(Vec::from_iter(counts.iter().map(|(id, _)| id)), kept);
            }
            for bounds in [file.lower_bounds(), file.upper_bounds()] {
                assert_eq!(Vec::from_iter(bounds.iter().map(|(id, _)| id)), kept);
            }
        }
    }
}

#[track_caller]
fn assert_unwritable(task: &FileScanTask) {
    let table = table();
    let (schema, spec) = (table.metadata().current_schema(), table.metadata().default_spec());
    let metadata = ManifestMetadata::new(V3, ManifestContent::Data, schema, spec).unwrap();
    let written = write_manifest(Vec::new(), &metadata, &[task.entry().as_existing()]);
    assert_error(written, ErrorKind::InvalidInput, "dropped its statistics");
}

#[test]
fn a_file_that_lost_its_statistics_cannot_be_written_back() {
    assert_unwritable(&plan(table().scan())[0]);
}

#[cfg(feature = "serde")]
#[test]
fn tasks_survive_a_text_and_a_binary_format() {
    let tasks = plan(table().scan().keep_statistics([2]));
    let from_text: Vec<FileScanTask> =
        serde_json::from_str(&serde_json::to_string(&tasks).unwrap()).unwrap();
    let from_binary: Vec<FileScanTask> =
        postcard::from_bytes(&postcard::to_allocvec(&tasks).unwrap()).unwrap();
    for copies in [from_text, from_binary] {
        assert_eq!(copies, tasks);
        assert_eq!(delete_paths(&copies[0]), ["e", "v"]);
        assert_unwritable(&copies[0]);
    }
}

#[test]
fn statistics_of_an_id_that_the_table_never_had_are_refused() {
    let table = TableBuilder::new(V2, "a int; dropped int").evolve("a int").table();
    assert_eq!(plan(table.scan().keep_statistics([1, 2])), []);
    for id in [3, 0, -1] {
        let words = format!("field {id}: the table never had");
        assert_error(table.scan().keep_statistics([1, id]).plan(), ErrorKind::InvalidInput, &words);
    }
}
