//! Random contents for manifests and lists, in the raw form.

use fastrand::Rng;
use iceberg_manifest::{FormatVersion, ManifestContent, ManifestMetadata, Type};
use serde_json::{Value as Json, json};

use super::raw::{hex, to_entry};
use super::{Entry, STATUSES, V1, V3, VERSIONS, metadata_of};

/// Every type that a partition field can have in `version`.
pub fn partition_types(version: FormatVersion) -> Vec<Type> {
    let mut names = "boolean int long float double decimal(9,2) decimal(38,10) date time \
                     timestamp timestamptz string uuid fixed[3] binary"
        .to_owned();
    if version == V3 {
        names += " timestamp_ns timestamptz_ns unknown";
    }
    names.split(' ').map(|name| name.parse().unwrap()).collect()
}

/// What a manifest holds. A writer must accept all of it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub version: FormatVersion,
    pub content: ManifestContent,
    pub partition: Vec<Type>,
    pub rows: Vec<Json>,
}

impl Sample {
    pub fn random(rng: &mut Rng) -> Self {
        let version = pick(rng, &VERSIONS);
        let types = partition_types(version);
        let partition = (0..rng.usize(..6)).map(|_| pick(rng, &types)).collect();
        let count = rng.usize(..8);
        Self::new(rng, version, partition, count)
    }

    pub fn new(rng: &mut Rng, version: FormatVersion, partition: Vec<Type>, count: usize) -> Self {
        let deletes = version > V1 && rng.bool();
        let content = if deletes { ManifestContent::Deletes } else { ManifestContent::Data };
        let rows = (0..count).map(|_| entry(rng, version, deletes, &partition)).collect();
        Self { version, content, partition, rows }
    }

    pub fn metadata(&self) -> ManifestMetadata {
        metadata_of(self.version, self.content, &self.partition)
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.rows.iter().map(|row| to_entry(row, &self.partition)).collect()
    }
}

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

/// Varints of every length are about as likely.
fn long(rng: &mut Rng) -> i64 {
    rng.i64(..) >> rng.u32(..64)
}

fn int(rng: &mut Rng) -> i32 {
    rng.i32(..) >> rng.u32(..32)
}

fn bytes(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

fn binary(rng: &mut Rng) -> Json {
    let length = pick(rng, &[0, 1, 4, 8, 16, 63, 64]);
    hex(&bytes(rng, length))
}

fn text(rng: &mut Rng) -> String {
    (0..pick(rng, &[0, 1, 2, 70])).map(|_| pick(rng, &['a', 'z', 'é', '\u{ffff}', '😀'])).collect()
}

fn maybe<T: Into<Json>>(rng: &mut Rng, make: impl FnOnce(&mut Rng) -> T) -> Json {
    if rng.u8(..4) == 0 { Json::Null } else { make(rng).into() }
}

fn several<T: Into<Json>>(rng: &mut Rng, least: usize, make: fn(&mut Rng) -> T) -> Json {
    (0..rng.usize(least..4)).map(|_| make(rng)).collect()
}

fn metrics(rng: &mut Rng, value: fn(&mut Rng) -> Json) -> Json {
    maybe(rng, |rng| {
        let first = pick(rng, &[1, 1, 60, 8190, 2_147_483_545]);
        let ids = first..first + pick(rng, &[0, 1, 3, 3, 5, 70]);
        Json::from_iter(ids.map(|id: i32| (id.to_string(), value(rng))))
    })
}

/// A value in the form that bounds take.
fn value(rng: &mut Rng, kind: &Type) -> Json {
    let floats = [0.0, -0.0, 1.5, -2.25, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    hex(&match *kind {
        Type::Unknown => return Json::Null,
        Type::Binary => return binary(rng),
        Type::Boolean => vec![rng.u8(..2)],
        Type::Int | Type::Date => int(rng).to_le_bytes().into(),
        Type::Float => (pick(rng, &floats) as f32).to_le_bytes().into(),
        Type::Double => pick(rng, &floats).to_le_bytes().into(),
        Type::String => text(rng).into(),
        Type::Uuid => bytes(rng, 16),
        Type::Fixed(length) => bytes(rng, length as usize),
        Type::Decimal { precision, .. } => {
            let largest = 10_i128.pow(rng.u32(..=u32::from(precision))) - 1;
            let unscaled = rng.i128(-largest..=largest);
            let fits = |n: &usize| matches!(unscaled >> (8 * n - 1), -1 | 0);
            unscaled.to_be_bytes()[16 - (1..=16).find(fits).unwrap()..].into()
        }
        _ => long(rng).to_le_bytes().into(),
    })
}

fn entry(rng: &mut Rng, version: FormatVersion, deletes: bool, partition: &[Type]) -> Json {
    let content =
        if deletes { pick(rng, &["position_deletes", "equality_deletes"]) } else { "data" };
    let is_vector = version == V3 && content == "position_deletes" && rng.bool();
    let status = pick(rng, &["existing", "added", "deleted"]);
    let numbered = version > V1 && (status == "existing" || rng.bool());
    json!({
        "status": status,
        "snapshot_id": maybe(rng, long),
        "sequence_number": numbered.then(|| rng.i64(0..1000)),
        "file_sequence_number": (numbered && rng.bool()).then(|| rng.i64(0..1000)),
        "content": content,
        "file_path": text(rng),
        "file_format": if is_vector { "puffin" } else { pick(rng, &["parquet", "orc", "avro"]) },
        "partition": Json::from_iter(partition.iter().map(|t| maybe(rng, |rng| value(rng, t)))),
        "record_count": rng.i64(0..1 << 40) >> rng.u32(..40),
        "file_size_in_bytes": long(rng),
        "column_sizes": metrics(rng, |rng| long(rng).into()),
        "value_counts": metrics(rng, |rng| rng.i64(0..1 << 27).into()),
        "null_value_counts": metrics(rng, |rng| rng.i64(0..100).into()),
        "nan_value_counts": metrics(rng, |rng| int(rng).into()),
        "lower_bounds": metrics(rng, binary),
        "upper_bounds": metrics(rng, binary),
        "key_metadata": maybe(rng, binary),
        "split_offsets": maybe(rng, |rng| several(rng, 0, long)),
        "equality_ids": (content == "equality_deletes").then(|| several(rng, 1, int)),
        "sort_order_id": maybe(rng, int),
        "first_row_id": (version == V3 && !deletes).then(|| maybe(rng, long)),
        "referenced_data_file": (is_vector || deletes && rng.bool()).then(|| text(rng)),
        "content_offset": is_vector.then(|| long(rng)),
        "content_size_in_bytes": is_vector.then(|| long(rng)),
    })
}

/// The entries of a manifest list.
pub fn manifests(rng: &mut Rng, version: FormatVersion) -> Vec<Json> {
    (0..rng.usize(..6)).map(|_| manifest(rng, version)).collect()
}

fn manifest(rng: &mut Rng, version: FormatVersion) -> Json {
    let summary = |rng: &mut Rng| {
        json!({
            "contains_null": rng.bool(),
            "contains_nan": maybe(rng, Rng::bool),
            "lower_bound": maybe(rng, binary),
            "upper_bound": maybe(rng, binary),
        })
    };
    let mut row = json!({
        "manifest_path": text(rng),
        "manifest_length": long(rng),
        "partition_spec_id": int(rng),
        "content": if version > V1 && rng.bool() { "deletes" } else { "data" },
        "sequence_number": if version > V1 { long(rng) } else { 0 },
        "min_sequence_number": if version > V1 { long(rng) } else { 0 },
        "added_snapshot_id": long(rng),
        "partitions": maybe(rng, |rng| several(rng, 0, summary)),
        "key_metadata": maybe(rng, binary),
        "first_row_id": (version == V3).then(|| maybe(rng, long)),
    });
    for status in STATUSES {
        let known = version > V1 || rng.bool();
        row[format!("{status}_files_count")] = json!(known.then(|| int(rng)));
        row[format!("{status}_rows_count")] = json!(known.then(|| long(rng)));
    }
    row
}
