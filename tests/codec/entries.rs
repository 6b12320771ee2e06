//! Entries and list entries as values.

use std::fmt::Debug;

use iceberg_manifest::*;

use crate::support::*;

fn tracking(entry: &ManifestEntry<'_>) -> (Status, [Option<i64>; 4]) {
    let (data, file) = (entry.sequence_number(), entry.file_sequence_number());
    (entry.status(), [entry.snapshot_id(), data, file, entry.data_file().first_row_id()])
}

fn committed() -> Entry {
    added(file(0).with_first_row_id(100)).with_sequence_number(3).with_file_sequence_number(4)
}

#[test]
fn as_existing_keeps_the_snapshot_and_all_numbers() {
    let entry = committed();
    assert_eq!(tracking(&entry.as_existing()), (Status::Existing, [7, 3, 4, 100].map(Some)));
    assert_eq!(entry.as_existing().data_file(), entry.data_file());
}

#[test]
fn as_deleted_takes_the_new_snapshot_and_keeps_the_numbers() {
    let entry = committed();
    assert_eq!(tracking(&entry.as_deleted(8)), (Status::Deleted, [8, 3, 4, 100].map(Some)));
    assert_eq!(entry.as_deleted(8).data_file(), entry.data_file());
}

#[test]
fn as_added_leaves_the_numbers_to_the_new_commit() {
    assert_eq!(committed().as_added(8), ManifestEntry::added(8, file(0)));
}

#[test]
fn only_deleted_entries_are_not_alive() {
    let alive = STATUSES.map(|status| ManifestEntry::new(status, file(0)).is_alive());
    assert_eq!(alive, [true, true, false]);
}

#[test]
fn equality_ignores_the_order_of_metrics_and_the_kind_of_nan() {
    let one = file(0).with_value_counts([(1, 5), (2, 6)]).with_lower_bounds([(1, "a"), (2, "b")]);
    let other = file(0).with_value_counts([(2, 6), (1, 5)]).with_lower_bounds([(2, "b"), (1, "a")]);
    assert_eq!(
        one.with_partition([Some(Value::Double(f64::NAN))]),
        other.with_partition([Some(Value::Double(-f64::NAN))])
    );
}

#[test]
fn a_change_to_any_field_makes_entries_unequal() {
    let files = [
        file(0),
        file(0).with_file_path("other"),
        file(0).with_content(FileContent::PositionDeletes),
        file(0).with_partition([None]),
        file(0).with_partition([Some(Value::Double(0.0))]),
        file(0).with_partition([Some(Value::Double(-0.0))]),
        file(0).with_spec_id(1),
        file(0).with_column_sizes([(1, 1)]),
        file(0).with_value_counts([(1, 10), (2, 11)]),
        file(0).with_null_value_counts([(1, 1)]),
        file(0).with_nan_value_counts([(1, 1)]),
        file(0).with_lower_bounds([(1, "a")]),
        file(0).with_upper_bounds([(1, "a")]),
        file(0).with_key_metadata(vec![1]),
        file(0).with_split_offsets([4, 5]),
        file(0).with_equality_ids([1]),
        file(0).with_sort_order_id(1),
        file(0).with_first_row_id(1),
        file(0).with_referenced_data_file("other"),
        file(0).with_content_range(4, 40),
    ];
    let mut entries = Vec::from(files.map(added));
    entries.extend([
        added(file(0)).with_snapshot_id(8),
        added(file(0)).with_sequence_number(1),
        added(file(0)).with_file_sequence_number(1),
        added(file(0)).as_existing().into_owned(),
    ]);
    for entry in &entries {
        assert_eq!(entries.iter().filter(|other| *other == entry).count(), 1, "{entry:?}");
    }
}

#[test]
fn metric_views_look_up_by_column_and_tell_null_from_empty() {
    let file = file(0).with_nan_value_counts([]);
    let counts = file.value_counts();
    assert_eq!((counts.len(), counts.get(2), counts.get(3)), (2, Some(10), None));
    assert!(file.column_sizes().is_null() && file.column_sizes().is_empty());
    assert!(!file.nan_value_counts().is_null() && file.nan_value_counts().is_empty());
}

#[test]
fn debug_output_hides_a_files_key() {
    let shown = format!("{:?}", file(0).with_key_metadata(vec![201, 202]));
    assert!(shown.contains("00000.parquet") && !shown.contains("201"), "{shown}");
}

#[test]
fn null_counts_of_a_list_entry_mean_some() {
    let listed = read_list(&data("dialects/list-v1-counts-null.avro")).unwrap();
    let unknown = listed.iter().find(|listed| listed.files_count(Status::Added).is_none()).unwrap();
    assert_eq!(STATUSES.map(|status| unknown.files_count(status)), [None; 3]);
    assert_eq!(STATUSES.map(|status| unknown.has_files(status)), [true; 3]);
    let known = unknown.clone().with_counts(Status::Added, 0, 0).with_counts(Status::Deleted, 1, 0);
    assert_eq!(STATUSES.map(|status| known.has_files(status)), [true, false, true]);
}

#[test]
fn owned_values_readers_and_writers_cross_threads() {
    fn shared<T: Clone + Debug + Eq + Send + Sync + 'static>(value: T) {
        let copy = value.clone();
        assert_eq!(std::thread::spawn(|| copy).join().unwrap(), value);
    }
    let (bytes, manifest) = write(&metadata(V2, &[]), &entries(1));
    shared(read(&bytes).unwrap());
    shared(manifest);

    let mut reader = ManifestReader::new(&bytes).unwrap();
    let mut writer = ManifestWriter::new(Vec::new(), &reader.metadata().unwrap()).unwrap();
    let copy = move || writer.write(&reader.next_entry()?.unwrap());
    let outcome = std::thread::scope(|scope| scope.spawn(copy).join().unwrap());
    assert!(outcome.map_err(Box::<dyn std::error::Error + Send + Sync>::from).is_ok());
}

#[test]
fn an_error_is_a_pointer_wide() {
    assert_eq!(size_of::<Result<()>>(), size_of::<usize>());
}
