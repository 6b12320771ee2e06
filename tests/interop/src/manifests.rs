//! Builds the manifests and the list that `FOLDER/case.json` describes, in `FOLDER/CODEC/`.

use std::fs::{self, File};
use std::path::Path;

use iceberg_manifest::*;
use serde_json::Value as Json;

pub fn write(folder: &Path) -> crate::Result<Json> {
    let case: Json = serde_json::from_slice(&fs::read(folder.join("case.json"))?)?;
    for codec in [Codec::Null, Codec::Deflate, Codec::Zstandard, Codec::Snappy] {
        let options = WriteOptions::new().codec(codec).block_bytes(index(&case["block_bytes"]));
        write_snapshot(&case, &folder.join(codec.to_string()), &options)?;
    }
    Ok(Json::Null)
}

fn write_snapshot(case: &Json, folder: &Path, options: &WriteOptions) -> Result<()> {
    fs::create_dir(folder)?;
    let (id, parent) = (long(&case["snapshot_id"]), case["parent_snapshot_id"].as_i64());
    let number = long(&case["sequence_number"]);
    let metadata = match long(&case["version"]) {
        1 => ManifestListMetadata::v1(id, parent),
        2 => ManifestListMetadata::v2(id, parent, number),
        _ => ManifestListMetadata::v3(id, parent, number, long(&case["first_row_id"])),
    };
    let out = File::create(folder.join("list.avro"))?;
    let mut list = ManifestListWriter::with_options(out, &metadata, options)?;
    for (index, manifest) in items(&case["manifests"]).enumerate() {
        list.write(&build_manifest(
            case,
            manifest,
            &folder.join(format!("{index}.avro")),
            options,
        )?)?;
    }
    list.finish().map(drop)
}

fn build_manifest(
    case: &Json,
    manifest: &Json,
    path: &Path,
    options: &WriteOptions,
) -> Result<ManifestFile> {
    let version = FormatVersion::try_from(long(&manifest["version"]) as u32)?;
    let content = [ManifestContent::Data, ManifestContent::Deletes][index(&manifest["content"])];
    let schema = Schema::from_json(&case["schema"].to_string())?;
    let spec = PartitionSpec::from_json(&case["spec"].to_string())?;
    let mut metadata = ManifestMetadata::new(version, content, &schema, &spec)?;
    if case["java_fixed"] == true {
        metadata = metadata.with_fixed_encoding(FixedEncoding::Java);
    }

    let mut writer = ManifestWriter::with_options(File::create(path)?, &metadata, options)?;
    for row in items(&manifest["entries"]) {
        let status = [Status::Existing, Status::Added, Status::Deleted][index(&row["status"])];
        let mut entry = ManifestEntry::new(status, data_file(row, metadata.partition_type())?);
        for (key, with) in [
            ("snapshot_id", ManifestEntry::with_snapshot_id as fn(_, _) -> _),
            ("sequence_number", ManifestEntry::with_sequence_number),
            ("file_sequence_number", ManifestEntry::with_file_sequence_number),
        ] {
            entry = row[key].as_i64().into_iter().fold(entry, with);
        }
        writer.write(&entry)?;
    }

    let added_by = long(&manifest["added_snapshot_id"]);
    let mut listed = writer.finish()?.to_manifest_file(path.to_string_lossy(), added_by);
    if let Some(number) = manifest["sequence_number"].as_i64() {
        let least = listed.min_sequence_number().unwrap_or(number);
        listed = listed.with_sequence_numbers(number, least);
    }
    Ok(manifest["first_row_id"].as_i64().into_iter().fold(listed, ManifestFile::with_first_row_id))
}

fn data_file<'a>(row: &'a Json, partition_type: &[Field]) -> Result<DataFile<'a>> {
    use FileContent::*;
    let (rows, size) = (long(&row["record_count"]), long(&row["file_size_in_bytes"]));
    let mut file =
        DataFile::new(text(&row["file_path"]), text(&row["file_format"]).parse()?, rows, size);
    for (key, json) in row.as_object().unwrap().iter().filter(|(_, json)| !json.is_null()) {
        file = match key.as_str() {
            "content" => file.with_content([Data, PositionDeletes, EqualityDeletes][index(json)]),
            "partition" => file.with_partition(items(json).zip(partition_type).map(value)),
            "column_sizes" => file.with_column_sizes(pairs(json, long)),
            "value_counts" => file.with_value_counts(pairs(json, long)),
            "null_value_counts" => file.with_null_value_counts(pairs(json, long)),
            "nan_value_counts" => file.with_nan_value_counts(pairs(json, long)),
            "lower_bounds" => file.with_lower_bounds(pairs(json, bytes)),
            "upper_bounds" => file.with_upper_bounds(pairs(json, bytes)),
            "key_metadata" => file.with_key_metadata(bytes(json)),
            "split_offsets" => file.with_split_offsets(items(json).map(long)),
            "equality_ids" => file.with_equality_ids(items(json).map(|id| long(id) as i32)),
            "sort_order_id" => file.with_sort_order_id(long(json) as i32),
            "first_row_id" => file.with_first_row_id(long(json)),
            "referenced_data_file" => file.with_referenced_data_file(text(json)),
            "content_offset" => {
                file.with_content_range(long(json), long(&row["content_size_in_bytes"]))
            }
            _ => file,
        };
    }
    Ok(file)
}

fn value((json, field): (&Json, &Field)) -> Option<Value<'static>> {
    let bytes = (!json.is_null()).then(|| bytes(json))?;
    Some(Value::from_bytes(field.field_type(), &bytes).unwrap().into_owned())
}

fn pairs<T>(json: &Json, value: fn(&Json) -> T) -> impl Iterator<Item = (i32, T)> {
    json.as_object().unwrap().iter().map(move |(id, json)| (id.parse().unwrap(), value(json)))
}

fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().unwrap().iter()
}

fn bytes(json: &Json) -> Vec<u8> {
    let hex = text(json);
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn long(json: &Json) -> i64 {
    json.as_i64().unwrap()
}

fn index(json: &Json) -> usize {
    long(json) as usize
}
