//! Header keys and format versions.

use iceberg_manifest::*;

use crate::support::avro::Container;
use crate::support::*;

/// The keys whose values are not JSON documents, and the names of the others.
fn keys(bytes: &[u8]) -> String {
    let shown = |(key, value): (String, String)| match value.starts_with(['{', '[']) {
        true => key,
        false => format!("{key}={value}"),
    };
    Vec::from_iter(Container::parse(bytes).header.into_iter().map(shown)).join(" ")
}

fn empty_manifest() -> Container {
    Container::parse(&write(&metadata(V3, &[]), &[]).0)
}

#[test]
fn a_manifest_has_every_header_key() {
    let schema = Schema::new(5, [Field::required(1, "id", Type::Long)]).unwrap();
    let spec =
        PartitionSpec::new(3, [PartitionField::new(1, 1000, "b", Transform::Bucket(4))]).unwrap();
    for (version, content, key) in [
        (V1, ManifestContent::Data, ""),
        (V2, ManifestContent::Data, "content=data "),
        (V3, ManifestContent::Deletes, "content=deletes "),
    ] {
        let (bytes, manifest) =
            write(&ManifestMetadata::new(version, content, &schema, &spec).unwrap(), &[]);
        let expected = format!(
            "avro.codec=null avro.schema {key}format-version={version} iceberg.schema \
             partition-spec partition-spec-id=3 schema schema-id=5"
        );
        assert_eq!(keys(&bytes), expected);
        assert!(Container::parse(&bytes).json("partition-spec").is_array());
        assert_eq!(manifest.partition_spec_id(), 3);

        let header = FileHeader::new(&bytes).unwrap();
        assert_eq!((header.kind(), header.format_version()), (FileKind::Manifest, version));
        assert_eq!(header.schema().unwrap().as_ref(), Some(&schema));
        assert_eq!(header.partition_spec().unwrap().as_ref(), Some(&spec));
    }
}

#[test]
fn a_list_has_every_header_key() {
    for (metadata, expected) in [
        (
            ManifestListMetadata::v1(7, None),
            "format-version=1 iceberg.schema parent-snapshot-id=null",
        ),
        (
            ManifestListMetadata::v2(7, Some(6), 3),
            "format-version=2 iceberg.schema parent-snapshot-id=6 sequence-number=3",
        ),
        (
            ManifestListMetadata::v3(7, None, 3, 50),
            "first-row-id=50 format-version=3 iceberg.schema parent-snapshot-id=null sequence-number=3",
        ),
    ] {
        let expected = format!("avro.codec=deflate avro.schema {expected} snapshot-id=7");
        assert_eq!(keys(&write_list(&metadata, &[])), expected);
    }
}

#[test]
fn version_4_is_refused_by_name() {
    let list = Container::parse(&data("dialects/list-v3.avro"));
    let typed_statistics = empty_manifest().replacing(r#""field-id":145"#, r#""field-id":146"#);
    for bytes in [
        empty_manifest().with("format-version", 4).to_bytes(),
        empty_manifest().with("format-version", 4).with("avro.schema", "\"int\"").to_bytes(),
        list.with("format-version", 4).to_bytes(),
        typed_statistics.without("format-version").to_bytes(),
        b"PAR1 and so on".into(),
    ] {
        assert_error(FileHeader::new(&bytes), ErrorKind::Unsupported, "format version 4");
    }
}

#[test]
fn an_empty_version_is_inferred_and_a_garbled_one_refused() {
    let version = |text| {
        let bytes = empty_manifest().with("format-version", text).to_bytes();
        FileHeader::new(&bytes).map(|header| header.format_version())
    };
    assert_eq!(version("").unwrap(), V3);
    assert_error(version("two"), ErrorKind::Corrupt, "`format-version` is \"two\"");
}

#[test]
fn a_bad_table_schema_matters_only_to_those_who_ask_for_it() {
    let file = Container::parse(&block_per_entry(Codec::Null, 2).0);
    let bytes = file.with("schema", "{").without("partition-spec").to_bytes();
    assert_eq!(read(&bytes).unwrap(), entries(2));
    let header = FileHeader::new(&bytes).unwrap();
    assert_error(header.schema(), ErrorKind::Corrupt, "the header's `schema`");
    assert_eq!(header.partition_spec().unwrap(), None);
}

#[test]
fn the_spec_id_is_found_under_clickhouses_key() {
    let bytes =
        empty_manifest().without("partition-spec-id").with("partition_spec_id", 4).to_bytes();
    assert_eq!(FileHeader::new(&bytes).unwrap().partition_spec().unwrap().unwrap().id(), 4);
}

#[test]
fn each_reader_refuses_the_other_kind_of_file() {
    let (manifest, list) = (data("dialects/v2.avro"), data("dialects/list-v3.avro"));
    assert_error(read(&list), ErrorKind::Corrupt, "is a manifest list, not a manifest");
    assert_error(read_list(&manifest), ErrorKind::Corrupt, "is a manifest, not a manifest list");
}

#[test]
fn blocks_are_listed_with_their_sizes() {
    for codec in CODECS {
        let (bytes, _) = block_per_entry(codec, 3);
        let header = FileHeader::new(&bytes).unwrap();
        assert_eq!(header.codec(), codec);
        let sizes = header.blocks().flatten().map(|b| (b.entries, b.uncompressed_bytes));
        let naive = Container::parse(&bytes).blocks.into_iter();
        assert!(sizes.eq(naive.map(|(count, records)| (count as u64, records.len() as u64))));
    }
}
