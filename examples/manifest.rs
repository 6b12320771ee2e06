//! Writes a manifest of 200,000 files, reads it back, and prints its summary: the codec alone.
//!
//! ```sh
//! cargo run --release --example manifest
//! ```

use std::time::Instant;

use iceberg_manifest::{
    DataFile, Field, FileFormat, FormatVersion, ManifestContent, ManifestEntry, ManifestMetadata,
    ManifestReader, ManifestWriter, PartitionField, PartitionSpec, Result, Schema, Status,
    Transform, Type, Value,
};

const FILES: i64 = 200_000;
const SNAPSHOT_ID: i64 = 7;

fn main() -> Result<()> {
    let columns = [Field::required(1, "id", Type::Long), Field::required(2, "day", Type::Date)];
    let schema = Schema::new(0, columns)?;
    let spec = PartitionSpec::new(0, [PartitionField::new(2, 1000, "day", Transform::Identity)])?;
    let metadata = ManifestMetadata::new(FormatVersion::V2, ManifestContent::Data, &schema, &spec)?;

    let (start, mut bytes) = (Instant::now(), Vec::new());
    let mut writer = ManifestWriter::new(&mut bytes, &metadata)?;
    for number in 0..FILES {
        let path = format!("s3://bucket/table/data/{number:06}.parquet");
        let file = DataFile::new(path, FileFormat::Parquet, 1000, 1 << 20)
            .with_partition([Some(Value::Date(19_723 + (number / 1000) as i32))])
            .with_lower_bounds([(1, (number * 1000).to_le_bytes())])
            .with_upper_bounds([(1, (number * 1000 + 999).to_le_bytes())]);
        writer.write(&ManifestEntry::added(SNAPSHOT_ID, file))?;
    }
    let listed =
        writer.finish()?.to_manifest_file("s3://bucket/table/metadata/m0.avro", SNAPSHOT_ID);
    println!("wrote {FILES} entries, {} bytes, in {:.1?}", bytes.len(), start.elapsed());

    let (start, mut rows, mut highest_id) = (Instant::now(), 0, 0);
    let mut reader = ManifestReader::new(&bytes)?.inherit_from(&listed);
    while let Some(entry) = reader.next_entry()? {
        rows += entry.data_file().record_count();
        if let Some(Value::Long(id)) = entry.data_file().upper_bounds().value(1, &Type::Long)? {
            highest_id = highest_id.max(id);
        }
    }
    println!("read {rows} rows with ids up to {highest_id} in {:.1?}", start.elapsed());

    let added = listed.rows_count(Status::Added).unwrap_or(0);
    for summary in listed.partitions().unwrap_or_default() {
        let days = summary.lower_value(&Type::Date)?.zip(summary.upper_value(&Type::Date)?);
        if let Some((first, last)) = days {
            println!("its list entry says: {added} rows, from {first} to {last}");
        }
    }
    Ok(())
}
