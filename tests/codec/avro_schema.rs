//! The Avro schemas that the writers generate.

use iceberg_manifest::*;
use serde_json::{Value as Json, json};

use crate::support::avro::Container;
use crate::support::*;

fn partition_fields(metadata: &ManifestMetadata) -> Json {
    let member = |record: &Json, name: &str| {
        let mut fields = record["fields"].as_array().unwrap().iter();
        fields.find(|field| field["name"] == name).unwrap()["type"].clone()
    };
    let entry = metadata.avro_schema().parse().unwrap();
    member(&member(&entry, "data_file"), "partition")["fields"].take()
}

fn partitioned_by(names: &[&str]) -> Result<ManifestMetadata> {
    named_metadata(V2, ManifestContent::Data, names.iter().map(|name| (name, Type::Int)))
}

#[test]
fn callers_get_the_schema_that_is_written() {
    let (manifest, list) = (metadata(V3, &[Type::Uuid]), ManifestListMetadata::v2(7, None, 1));
    let written = |bytes: &[u8]| Container::parse(bytes).header["avro.schema"].clone();
    assert_eq!(written(&write(&manifest, &[]).0), manifest.avro_schema());
    assert_eq!(written(&write_list(&list, &[])), list.avro_schema());
}

#[test]
fn names_are_escaped_as_in_java_and_read_back() {
    for (name, escaped) in [
        ("plain_1", "plain_1"),
        ("größe", "größe"),
        ("日付", "日付"),
        ("1st", "_1st"),
        ("٣x", "_٣x"),
        ("a b", "a_x20b"),
        ("a.b-c", "a_x2Eb_x2Dc"),
        ("\t", "_x9"),
        ("x²", "x_xB2"),
        ("😀", "_xD83D_xDE00"),
    ] {
        let metadata = partitioned_by(&[name]).unwrap();
        let field = &partition_fields(&metadata)[0];
        assert_eq!(field["name"], escaped);
        assert_eq!(field["iceberg-field-name"], json!((name != escaped).then_some(name)));
        let (bytes, _) = write(&metadata, &[]);
        assert_eq!(ManifestReader::new(&bytes).unwrap().partition_type()[0].name(), name);
    }
}

#[test]
fn names_that_avro_cannot_tell_apart_are_refused() {
    assert_error(partitioned_by(&["a b", "a_x20b"]), ErrorKind::InvalidInput, "a_x20b");
    assert_error(partitioned_by(&[""]), ErrorKind::InvalidInput, "no name");
}

#[test]
fn decimals_take_the_fewest_bytes_for_their_precision() {
    let most_digits = [2, 4, 6, 9, 11, 14, 16, 18, 21, 23, 26, 28, 31, 33, 35, 38];
    for precision in 1..=38 {
        let size = 1 + most_digits.iter().position(|&digits| digits >= precision).unwrap();
        let fields = partition_fields(&metadata(V2, &[Type::Decimal { precision, scale: 1 }]));
        let expected = json!({
            "type": "fixed", "name": format!("decimal_{precision}_1"), "size": size,
            "logicalType": "decimal", "precision": precision, "scale": 1,
        });
        assert_eq!(fields[0]["type"], json!(["null", expected]));
    }
}

#[test]
fn a_named_type_is_defined_once_and_then_referred_to() {
    let decimal = Type::Decimal { precision: 9, scale: 2 };
    for (kind, name) in
        [(Type::Uuid, "uuid_fixed"), (Type::Fixed(3), "fixed_3"), (decimal, "decimal_9_2")]
    {
        let fields = partition_fields(&metadata(V2, &[kind.clone(), kind]));
        assert_eq!(fields[0]["type"][1]["name"], name);
        assert_eq!(fields[1]["type"], json!(["null", name]));
    }
}

#[test]
fn partition_types_that_cannot_be_written_are_refused() {
    for (version, kind, words) in [
        (V2, Type::TimestampNs, "format version 2 has no timestamp_ns"),
        (V1, Type::Unknown, "format version 1 has no unknown"),
        (V3, Type::Variant, "does not apply to variant"),
        (V3, Type::Decimal { precision: 0, scale: 0 }, "cannot hold"),
        (V3, Type::Decimal { precision: 39, scale: 0 }, "cannot hold"),
        (V3, Type::Decimal { precision: 2, scale: 3 }, "cannot hold"),
    ] {
        let metadata = named_metadata(version, ManifestContent::Data, [("p", kind)]);
        assert_error(metadata, ErrorKind::InvalidInput, words);
    }
}
