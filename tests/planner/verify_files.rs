//! What `verify` finds in a table's metadata, statistics, Puffin files and data files.

use iceberg_manifest::Severity::{Error, Warning};
use iceberg_manifest::*;
use serde_json::json;

use crate::support::*;

/// Expects exactly these findings in the current snapshot, each as a severity and words.
#[track_caller]
fn assert_findings(builder: &TableBuilder, options: &VerifyOptions, expected: &[(Severity, &str)]) {
    let id = builder.next_snapshot_id() - 1;
    let findings = builder.table().verify_with(id, options).unwrap().findings;
    assert_eq!(findings.len(), expected.len(), "{findings:?}");
    for (finding, (severity, words)) in findings.iter().zip(expected) {
        assert!(finding.severity == *severity && finding.message.contains(words), "{finding:?}");
    }
}

#[track_caller]
fn assert_finds(builder: &TableBuilder, expected: &[(Severity, &str)]) {
    assert_findings(builder, &VerifyOptions::new(), expected);
}

/// A table with the data file `a` in manifest 0, and its vector in manifest 1 and the file `v`.
fn with_vector(position: u64) -> TableBuilder {
    let mut builder = TableBuilder::new(V3, "id int");
    let positions = DeletionVector::from_iter([position]);
    let length = positions.to_bytes().unwrap().len() as i64;
    builder.add([file("a")]).add([vector("v", 0, "a").with_content_range(4, length)]);
    let mut writer = PuffinWriter::new();
    writer.write_vector("a", &positions).unwrap();
    builder.commit().storage.put("v", writer.finish().unwrap());
    builder
}

#[test]
fn a_vector_must_be_readable_and_within_its_file() {
    assert_finds(&with_vector(10), &[(Error, "marks position 10, past its 10 rows")]);
    let builder = with_vector(9);
    assert_finds(&builder, &[]);
    let mut bytes = builder.storage.get("v");
    bytes[20] ^= 1;
    builder.storage.put("v", &*bytes);
    assert_finds(&builder, &[(Error, "checksum mismatch")]);
    builder.storage.put("v", &bytes[..6]);
    let cut = [(Error, "a deletion vector cannot be read: \"v\""), (Error, "footer")];
    assert_finds(&builder, &cut);
    builder.storage.remove("v");
    assert_finds(&builder, &[(Error, "\"v\": entity not found")]);
}

#[test]
fn a_damaged_footer_is_an_error_and_a_bare_vector_a_warning() {
    let builder = with_vector(1);
    let bytes = builder.storage.get("v");
    builder.storage.put("v", &bytes[..bytes.len() - 1]);
    assert_finds(&builder, &[(Error, "\"v\": truncated, or the Puffin footer is damaged")]);

    let mut builder = TableBuilder::new(V3, "id int");
    let blob = DeletionVector::from_iter([1]).to_bytes().unwrap();
    builder.add([file("a")]).add([vector("v", 0, "a").with_content_range(0, blob.len() as i64)]);
    builder.commit().storage.put("v", blob);
    assert_finds(&builder, &[(Warning, "\"v\" is a bare vector")]);
}

#[test]
fn a_missing_manifest_causes_no_other_finding() {
    let mut builder = with_vector(1);
    builder.json["snapshots"][0]["summary"]["total-data-files"] = "1".into();
    builder.json["snapshots"][0]["summary"]["total-records"] = "10".into();
    assert_finds(&builder, &[]);
    builder.storage.remove(&manifest_location(0));
    assert_finds(&builder, &[(Error, "not found")]);
}

#[test]
fn every_total_is_compared() {
    for key in ["records", "delete-files", "position-deletes", "equality-deletes"] {
        let key = format!("total-{key}");
        let mut builder = with_vector(1);
        builder.json["snapshots"][0]["summary"][&key] = "-7".into();
        assert_finds(&builder, &[(Warning, &key)]);
    }
}

#[test]
fn data_files_are_checked_only_on_request() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.add(["right", "short", "long", "gone"].map(file)).commit();
    for (path, size) in [("right", 900), ("short", 899), ("long", 901)] {
        builder.storage.put(path, vec![0; size]);
    }
    assert_finds(&builder, &[]);
    let expected = [
        (Error, "\"short\": the file is shorter than the 900 bytes"),
        (Error, "\"long\": the file is longer"),
        (Error, "\"gone\": entity not found"),
    ];
    assert_findings(&builder, &VerifyOptions::new().check_files(true), &expected);
}

#[test]
fn snapshot_ids_must_differ() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.commit().commit().commit().json["snapshots"][1]["snapshot-id"] = 1.into();
    assert_finds(&builder, &[(Error, "2 snapshots have the id 1")]);
}

#[test]
fn the_next_row_id_must_be_past_those_of_every_branch() {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add([file("a")]).commit().add([file("b")]).commit().name("side", "branch");
    builder.json["next-row-id"] = 10.into();
    assert_finds(&builder, &[(Error, "up to 19, but the table's `next-row-id` is 10")]);
    assert!(!builder.table().verify(1).unwrap().is_sound());
}

#[test]
fn row_ids_that_a_branch_does_not_declare_are_found_in_its_list() {
    let mut builder = TableBuilder::new(V3, "id int");
    builder.add([file("a")]).commit().add([file("b")]).commit().name("side", "branch");
    builder.json["current-snapshot-id"] = 1.into();
    builder.json["refs"]["main"] = json!({"snapshot-id": 1, "type": "branch"});
    builder.json["snapshots"][1].as_object_mut().unwrap().remove("added-rows");
    let only_finding = |builder: &TableBuilder| {
        let [finding] = builder.table().verify(1).unwrap().findings.try_into().unwrap();
        (finding.severity, finding.message)
    };
    assert_eq!(builder.table().verify(1).unwrap().findings, []);

    builder.json["next-row-id"] = 19.into();
    let message = "the row ids of \"side\" reach 19, but the table's `next-row-id` is 19";
    assert_eq!(only_finding(&builder), (Error, message.into()));

    builder.json["snapshots"][1]["summary"]["added-records"] = "10".into();
    assert!(!builder.table().verify_metadata().is_sound());

    builder.json["next-row-id"] = 20.into();
    builder.json["snapshots"][1]["manifest-list"] = "gone".into();
    assert_eq!(only_finding(&builder).0, Warning);
}

#[test]
fn false_statistics_are_errors_if_they_can_hide_rows() {
    let counted = |values, nulls| {
        file("a").with_value_counts([(1, values)]).with_null_value_counts([(1, nulls)])
    };
    for (file, severity, words) in [
        (bounded("a", 2, 1), Error, "\"a\": the lower bound of the column \"id\""),
        (counted(5, 6), Error, "6 nulls but only 5 values"),
        (file("a").with_value_counts([(9, 1)]), Error, "column id 9"),
        (counted(10, -1), Warning, "negative null count"),
        (counted(11, 0), Warning, "11 values in only 10 rows"),
        (bounded("a", 2, 1).with_null_value_counts([(1, 10)]), Warning, "is above"),
    ] {
        assert_finds(TableBuilder::new(V2, "id int").add([file]).commit(), &[(severity, words)]);
    }
    let mut builder = TableBuilder::new(V2, "id int");
    builder.partition_by("identity id").add([bounded("a", 1, 1).with_partition([Some(2.into())])]);
    assert_finds(builder.commit(), &[(Error, "is \"2\", but the column")]);
}

#[test]
fn a_snapshot_from_before_a_table_was_replaced_keeps_its_types() {
    let mut builder = TableBuilder::new(V2, "id string");
    builder.add([bounded("a", "a", "bc")]).commit().evolve("id int");
    assert_finds(&builder, &[]);
}

#[test]
fn an_unknown_transform_is_named_in_a_warning() {
    let mut builder = TableBuilder::new(V2, "id int");
    builder.partition_by("identity id").add([partitioned("a", 1)]).commit();
    builder.json["partition-specs"][1]["fields"][0]["transform"] = "hilbert[4]".into();
    assert_finds(&builder, &[(Warning, "has the unknown transform \"hilbert[4]\", so")]);
}

#[test]
fn a_field_that_the_tuples_lack_is_a_warning_and_contradicts_no_bound() {
    let mut builder = TableBuilder::new(V2, "id int; p int");
    builder.partition_by("identity p");
    builder.add([bounded("a", 1, 2).with_partition([Some(7.into())])]).commit();
    let field = json!({"source-id": 1, "field-id": 1001, "name": "id", "transform": "identity"});
    builder.json["partition-specs"][1]["fields"].as_array_mut().unwrap().push(field);
    assert_finds(&builder, &[(Warning, "lack the field \"id\"")]);
}
