//! A data file as plain values, which is where every writer starts from.

use fastrand::Rng;
use iceberg_manifest::{DataFile, FileFormat, Type, Value};

use super::{BUCKETS, FIRST_DAY, Workload, columns, uuid};

const ROW_GROUP_BYTES: i64 = 128 << 20;

/// A Parquet file of data, in sort order 0. Maps are pairs of a column id and a value.
#[derive(Clone, Default)]
pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) day: i32,
    pub(crate) bucket: i32,
    pub(crate) record_count: i64,
    pub(crate) size_in_bytes: i64,
    pub(crate) column_sizes: Vec<(i32, i64)>,
    pub(crate) value_counts: Vec<(i32, i64)>,
    pub(crate) null_value_counts: Vec<(i32, i64)>,
    pub(crate) nan_value_counts: Vec<(i32, i64)>,
    pub(crate) lower_bounds: Vec<(i32, Vec<u8>)>,
    pub(crate) upper_bounds: Vec<(i32, Vec<u8>)>,
    pub(crate) split_offsets: Vec<i64>,
}

impl File {
    /// The table's file of that `number`. Each window of a day has one file for each bucket.
    pub(super) fn generate(rng: &mut Rng, workload: &Workload, number: usize) -> Self {
        let shape = &workload.shape;
        let (days, slot) = (number / shape.files_per_day, number % shape.files_per_day);
        let (window, bucket) = ((slot / BUCKETS) as f64, (slot % BUCKETS) as i32);
        let span = [window + rng.f64() / 1e3, window + 0.9999 - rng.f64() / 1e3]
            .map(|windows| days as f64 + windows * BUCKETS as f64 / shape.files_per_day as f64);
        let rows = (shape.mean_rows * (0.1 + rng.f64() + 0.8 * rng.f64())) as i64;
        let day = FIRST_DAY + days as i32;
        let (location, date, uuid) = (&workload.data_location, Value::Date(day), uuid(rng));
        let folder = format!("{location}/ts_day={date}/id_bucket={bucket}");
        let path = format!("{folder}/{slot:05}-{number}-{uuid}-0-00001.parquet");
        let mut file = Self { path, day, bucket, record_count: rows, ..Self::default() };

        for (id, column) in columns::first(shape.columns) {
            let all_null = rng.f64() < column.all_null_share;
            let null_share = if all_null { 1.0 } else { column.null_share * rng.f64() };
            let nulls = (rows as f64 * null_share) as i64;
            let bytes = (rows - nulls) as f64 * column.bytes_per_row * (0.9 + rng.f64() / 5.0);
            file.column_sizes.push((id, 40 + bytes as i64));
            file.value_counts.push((id, rows));
            file.null_value_counts.push((id, nulls));
            if column.field_type == Type::Double {
                file.nan_value_counts.push((id, 0));
            }
            if !all_null {
                let [lower, upper] = column.bounds(rng, span);
                file.lower_bounds.push((id, lower));
                file.upper_bounds.push((id, upper));
            }
        }

        let end = 4 + file.column_sizes.iter().map(|(_, size)| size).sum::<i64>();
        let groups = (ROW_GROUP_BYTES..end).step_by(ROW_GROUP_BYTES as usize);
        file.split_offsets.push(4);
        file.split_offsets.extend(groups.map(|offset| offset - rng.i64(0..1 << 20)));
        let footer = 150 * shape.columns * file.split_offsets.len();
        file.size_in_bytes = end + footer as i64;
        file
    }

    pub(crate) fn partition(&self) -> [Option<Value<'static>>; 2] {
        [Some(Value::Date(self.day)), Some(Value::Int(self.bucket))]
    }

    /// The file without its partition and statistics.
    pub(crate) fn to_bare_data_file(&self) -> DataFile<'_> {
        DataFile::new(&self.path, FileFormat::Parquet, self.record_count, self.size_in_bytes)
    }

    pub(crate) fn to_data_file(&self) -> DataFile<'_> {
        self.to_bare_data_file()
            .with_partition(self.partition())
            .with_column_sizes(self.column_sizes.iter().copied())
            .with_value_counts(self.value_counts.iter().copied())
            .with_null_value_counts(self.null_value_counts.iter().copied())
            .with_nan_value_counts(self.nan_value_counts.iter().copied())
            .with_lower_bounds(self.lower_bounds.iter().map(|(id, bound)| (*id, bound)))
            .with_upper_bounds(self.upper_bounds.iter().map(|(id, bound)| (*id, bound)))
            .with_split_offsets(self.split_offsets.iter().copied())
            .with_sort_order_id(0)
    }
}
