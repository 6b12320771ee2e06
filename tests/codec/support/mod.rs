//! What the tests share: sample files, and short ways to write, read and expect an error.

pub mod avro;
pub mod dialect;
pub mod raw;
pub mod sample;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use iceberg_manifest::*;
use serde_json::Value as Json;

pub use FormatVersion::{V1, V2, V3};

pub const VERSIONS: [FormatVersion; 3] = [V1, V2, V3];
pub const CODECS: [Codec; 4] = [Codec::Null, Codec::Deflate, Codec::Zstandard, Codec::Snappy];
pub const STATUSES: [Status; 3] = [Status::Existing, Status::Added, Status::Deleted];

/// The snapshot that adds the tests' files.
pub const SNAPSHOT: i64 = 7;

pub type Entry = ManifestEntry<'static>;

pub fn data_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

pub fn data(name: &str) -> Vec<u8> {
    std::fs::read(data_path(name)).unwrap()
}

/// The Avro files in a folder of the test data, without their extension.
pub fn data_names(folder: &str) -> Vec<String> {
    let files = std::fs::read_dir(data_path(folder)).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> =
        names.filter_map(|name| Some(name.strip_suffix(".avro")?.into())).collect();
    names.sort();
    assert!(!names.is_empty());
    names
}

pub fn json_lines(text: &[u8]) -> Vec<Json> {
    str::from_utf8(text).unwrap().lines().map(|line| line.parse().unwrap()).collect()
}

/// Runs a property with fixed seeds. The output of a failed test ends with the seed to blame.
pub fn for_seeds(count: u64, mut property: impl FnMut(&mut Rng)) {
    for seed in 0..count {
        println!("seed {seed}");
        property(&mut Rng::with_seed(seed));
    }
}

#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?} for {words:?}");
}

/// Metadata for a table that is partitioned by each of its columns.
pub fn named_metadata(
    version: FormatVersion,
    content: ManifestContent,
    columns: impl IntoIterator<Item = (impl AsRef<str>, Type)>,
) -> Result<ManifestMetadata> {
    let column = |((name, kind), id): ((_, Type), i32)| {
        let name: &str = AsRef::as_ref(&name);
        let field = PartitionField::new(id, 999 + id, name, Transform::Identity);
        (Field::optional(id, name, kind), field)
    };
    let (columns, fields): (Vec<_>, Vec<_>) = columns.into_iter().zip(1..).map(column).unzip();
    let (schema, spec) = (Schema::new(0, columns)?, PartitionSpec::new(0, fields)?);
    ManifestMetadata::new(version, content, &schema, &spec)
}

/// The same with the names `p0`, `p1` and so on.
pub fn metadata_of(
    version: FormatVersion,
    content: ManifestContent,
    partition: &[Type],
) -> ManifestMetadata {
    let names = (0..).map(|index| format!("p{index}"));
    named_metadata(version, content, names.zip(partition.to_vec())).unwrap()
}

pub fn metadata(version: FormatVersion, partition: &[Type]) -> ManifestMetadata {
    metadata_of(version, ManifestContent::Data, partition)
}

/// An unpartitioned file of ten rows, with statistics.
pub fn file(number: usize) -> DataFile<'static> {
    DataFile::new(format!("s3://bucket/data/{number:05}.parquet"), FileFormat::Parquet, 10, 900)
        .with_value_counts([(1, 10), (2, 10)])
        .with_lower_bounds([(1, Value::Long(number as i64).to_bytes())])
        .with_upper_bounds([(2, "zebra")])
        .with_split_offsets([4])
}

pub fn added(file: DataFile<'static>) -> Entry {
    ManifestEntry::added(SNAPSHOT, file)
}

pub fn entries(count: usize) -> Vec<Entry> {
    (0..count).map(file).map(added).collect()
}

pub fn uncompressed() -> WriteOptions {
    WriteOptions::new().codec(Codec::Null)
}

/// A manifest and its list entry.
pub fn write_with(
    metadata: &ManifestMetadata,
    options: &WriteOptions,
    entries: &[ManifestEntry<'_>],
) -> (Vec<u8>, ManifestFile) {
    let mut bytes = Vec::new();
    let mut writer = ManifestWriter::with_options(&mut bytes, metadata, options).unwrap();
    entries.iter().for_each(|entry| writer.write(entry).unwrap());
    let manifest = writer.finish().unwrap().to_manifest_file("m.avro", SNAPSHOT);
    (bytes, manifest)
}

pub fn write(
    metadata: &ManifestMetadata,
    entries: &[ManifestEntry<'_>],
) -> (Vec<u8>, ManifestFile) {
    write_with(metadata, &uncompressed(), entries)
}

/// A version 2 manifest of `entries(count)`, each in a block of its own.
pub fn block_per_entry(codec: Codec, count: usize) -> (Vec<u8>, ManifestFile) {
    let options = WriteOptions::new().codec(codec).block_bytes(1);
    write_with(&metadata(V2, &[]), &options, &entries(count))
}

pub fn block_offsets(bytes: &[u8]) -> Vec<usize> {
    FileHeader::new(bytes).unwrap().blocks().map(|block| block.unwrap().offset as usize).collect()
}

pub fn write_list(metadata: &ManifestListMetadata, manifests: &[ManifestFile]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let written = write_manifest_list(&mut bytes, metadata, manifests).unwrap();
    assert_eq!(written.length(), bytes.len() as u64);
    bytes
}

/// The entries as stored.
pub fn read_with(bytes: &[u8], options: &ReadOptions) -> Result<Vec<Entry>> {
    ManifestReader::with_options(bytes, options)?.without_inheritance().into_entries().collect()
}

pub fn read(bytes: &[u8]) -> Result<Vec<Entry>> {
    read_with(bytes, &ReadOptions::new())
}

pub fn read_inheriting(bytes: &[u8], manifest: &ManifestFile) -> Result<Vec<Entry>> {
    ManifestReader::new(bytes)?.inherit_from(manifest).into_entries().collect()
}

pub fn read_list(bytes: &[u8]) -> Result<Vec<ManifestFile>> {
    ManifestListReader::new(bytes)?.collect()
}

/// A manifest or a list in the raw form.
pub fn read_raw(bytes: &[u8]) -> Result<Vec<Json>> {
    Ok(match FileHeader::new(bytes)?.kind() {
        FileKind::ManifestList => read_list(bytes)?.iter().map(raw::from_manifest).collect(),
        _ => read(bytes)?.iter().map(raw::from_entry).collect(),
    })
}

/// A manifest of `entries(1)` with one more field, given as the text of its type and its bytes.
pub fn with_unknown_field(field_type: &str, value: &[u8]) -> Vec<u8> {
    let mut file = avro::Container::parse(&block_per_entry(Codec::Null, 1).0);
    file.blocks[0].1.extend_from_slice(value);
    let mut schema = file.json("avro.schema");
    let field = serde_json::json!({"name": "extra", "type": "TYPE"});
    schema["fields"].as_array_mut().unwrap().push(field);
    file.with("avro.schema", schema).replacing("\"TYPE\"", field_type).to_bytes()
}

/// A small manifest whose one zstandard block holds 2 GiB of zeros.
pub fn zstandard_bomb() -> Vec<u8> {
    // A frame without a content size, then runs of 128 KiB, then an empty last one.
    let frame =
        [&b"\x28\xb5\x2f\xfd\x00\x38"[..], &b"\x02\x00\x10\x00".repeat(1 << 14), b"\x01\0\0"];
    let file = avro::Container::parse(&block_per_entry(Codec::Zstandard, 0).0);
    file.with_stored_blocks([(1, frame.concat())])
}
