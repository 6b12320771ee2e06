//! The `cat` command.

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::shell::Shell;
use crate::support::avro::Container;
use crate::support::*;

/// The readable form of a file in a table of these columns.
fn readable(columns: impl IntoIterator<Item = Field>, file: DataFile<'static>) -> Json {
    let (schema, spec) = (Schema::new(0, columns).unwrap(), PartitionSpec::default());
    let metadata = ManifestMetadata::new(V2, ManifestContent::Data, &schema, &spec).unwrap();
    Shell::with_input(&write(&metadata, &[added(file)]).0).run("cat in.avro").succeeds().remove(0)
}

#[test]
fn raw_prints_manifests_and_lists_as_stored() {
    for name in data_names("dialects") {
        let shell = Shell::with_input(&data(&format!("dialects/{name}.avro")));
        let expected = json_lines(&data(&format!("dialects/{name}.jsonl")));
        assert_eq!(shell.run("cat --raw in.avro").succeeds(), expected, "{name}");
    }
}

#[test]
fn a_list_is_told_from_a_manifest_by_its_schema() {
    let lines = Shell::with_input(&data("dialects/list-v3.avro")).run("cat in.avro").succeeds();
    assert_eq!(lines, json_lines(&data("dialects/list-v3.jsonl")));
}

#[test]
fn metrics_have_column_names_and_bounds_have_types() {
    let columns = [
        Field::optional(1, "id", Type::Long),
        Field::optional(2, "a", Type::Struct(vec![Field::optional(3, "b", Type::Date)])),
        Field::optional(4, "a.b", Type::Double),
        Field::optional(5, "cut", Type::String),
    ];
    let nan = f64::NAN.to_le_bytes();
    let bounds =
        [(1, &[7, 0, 0, 0][..]), (3, &[1, 0, 0, 0]), (4, &nan), (5, &[0xc3]), (9, &[0xab])];
    let line = readable(columns, file(0).with_lower_bounds(bounds).with_value_counts([(1, 10)]));
    assert_eq!(line["value_counts"], json!({"id": 10}));
    assert_eq!(
        line["lower_bounds"],
        json!({"id": 7, "a.b": "1970-01-02", "\"a.b\"": "NaN", "cut": {"hex": "c3"}, "9": "ab"})
    );
}

#[test]
fn columns_under_an_absurdly_long_name_go_by_their_ids() {
    let children = Type::Struct(vec![Field::optional(2, "child", Type::Long)]);
    let columns = [Field::optional(1, "x".repeat(5000), children)];
    assert_eq!(
        readable(columns, file(0).with_value_counts([(2, 10)]))["value_counts"],
        json!({"2": 10})
    );
}

#[test]
fn partitions_are_typed_even_without_a_table_schema() {
    let entry = added(file(0).with_partition([Some(Value::Date(1)), None]));
    let file = Container::parse(&write(&metadata(V2, &[Type::Date, Type::Int]), &[entry]).0);
    let lines =
        Shell::with_input(&file.with("schema", "{").to_bytes()).run("cat in.avro").succeeds();
    assert_eq!(lines[0]["partition"], json!({"p0": "1970-01-02", "p1": null}));
    assert_eq!(lines[0]["upper_bounds"], json!({"2": "7a65627261"}));
}

#[test]
fn header_prints_keys_codec_and_blocks() {
    let (bytes, _) = block_per_entry(Codec::Snappy, 3);
    let lines = Shell::with_input(&bytes).run("cat --header in.avro").succeeds();
    let (header, file) = (&lines[0], Container::parse(&bytes));
    assert_eq!(header["header"], json!(file.header));
    assert_eq!(
        json!([header["kind"], header["codec"], header["entries"]]),
        json!(["manifest", "snappy", 3])
    );
    assert_eq!(header["blocks"][2]["offset"], block_offsets(&bytes)[2]);
    assert_eq!(header["blocks"][2]["uncompressed_bytes"], file.blocks[2].1.len());
}

#[test]
fn header_prints_what_is_sound_of_a_damaged_file() {
    let shell = Shell::with_input(&data("damaged/truncated-mid-block.avro"));
    let lines = shell.run("cat --header in.avro").says(1, &["block 2"]);
    assert_eq!(lines[0]["blocks"].as_array().unwrap().len(), 1);
}

#[test]
fn damage_ends_the_output_unless_salvage_is_asked_for() {
    let mut file = Container::parse(&block_per_entry(Codec::Deflate, 3).0);
    file.blocks[1].1[0] = 14;
    let shell = Shell::with_input(&file.to_bytes());
    let refused = shell.run("cat --raw in.avro").says(1, &["in.avro", "block 2", "`status` 7"]);
    assert_eq!(refused, [raw::from_entry(&entries(1)[0])]);
    let salvaged =
        shell.run("cat --raw --salvage in.avro").says(0, &["warning", "skipped", "block 2"]);
    assert_eq!(salvaged, [0, 2].map(|index| raw::from_entry(&entries(3)[index])));
}

#[test]
fn limits_are_set_by_flags() {
    let shell = Shell::with_input(&data("dialects/v2.avro"));
    for flag in ["--max-block-bytes", "--max-header-bytes", "--max-nesting"] {
        shell.run(&format!("cat {flag} 5 in.avro")).says(1, &["limit"]);
    }
}
