//! A primitive column of a Parquet file: its Iceberg type, and its statistics over all row groups.

use parquet::basic::{ColumnOrder, ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescriptor;

use crate::error::{Result, err};
use crate::types::{Type, Value};

pub(super) type Bounds = (Value<'static>, Value<'static>);

#[derive(Clone, Debug)]
pub(super) struct Leaf {
    pub(super) file_type: Type,
    pub(super) storage: Stored,
    pub(super) size: i64,
    /// Null and NaN included. It is `None` if a row group has no statistics, as in Java.
    pub(super) values: Option<i64>,
    pub(super) nulls: Option<i64>,
    pub(super) nans: Option<i64>,
    /// Of `file_type`, and not truncated.
    pub(super) bounds: Option<Bounds>,
}

/// How the stored values differ from those of the Iceberg type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stored {
    Plainly,
    Unsigned,
    InMilliseconds,
    /// An old form of timestamps, with no order and no word on its zone.
    AsInt96,
}

impl Leaf {
    /// The leaf with this index in the file.
    pub(super) fn read(footer: &ParquetMetaData, index: usize) -> Result<Self> {
        let file = footer.file_metadata();
        let column = file.schema_descr().columns().get(index);
        let column = column.ok_or_else(|| err!(Corrupt, "the footer lacks the column"))?;
        let (file_type, storage) = iceberg_type(column)?;
        let groups = footer.row_groups().iter().filter(|group| group.num_rows() > 0);
        let chunks: Option<Vec<_>> = groups.map(|group| group.columns().get(index)).collect();
        let chunks = chunks.ok_or_else(|| err!(Corrupt, "a row group lacks the column"))?;

        let sum = |count: &dyn Fn(&ColumnChunkMetaData) -> Option<i64>| {
            let mut counts = chunks.iter().map(|chunk| count(chunk).filter(|&count| count >= 0));
            counts.try_fold(0_i64, |sum, count| sum.checked_add(count?))
        };
        let size = sum(&|chunk| Some(chunk.compressed_size()));
        let mut leaf = Self {
            size: size.ok_or_else(|| err!(Corrupt, "its size is not valid"))?,
            values: sum(&|chunk| chunk.statistics().map(|_| chunk.num_values())),
            nulls: sum(&|chunk| chunk.statistics()?.null_count_opt()?.try_into().ok()),
            nans: sum(&|chunk| chunk.statistics()?.nan_count_opt()?.try_into().ok()),
            bounds: None,
            file_type,
            storage,
        };
        let order = file.column_orders().and_then(|orders| orders.get(index));
        if order != Some(&ColumnOrder::UNKNOWN) {
            leaf.bounds = leaf.bounds_of(&chunks);
        }
        Ok(leaf)
    }

    /// There are none if any chunk has values and no sound bounds.
    fn bounds_of(&self, chunks: &[&ColumnChunkMetaData]) -> Option<Bounds> {
        let mut all: Option<Bounds> = None;
        for chunk in chunks {
            let statistics = chunk.statistics()?;
            if statistics.null_count_opt() == chunk.num_values().try_into().ok() {
                continue;
            }
            // The deprecated fields were always compared as signed, whatever the type.
            let is_bytes = matches!(
                chunk.column_type(),
                Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY
            );
            if statistics.is_min_max_deprecated() && (is_bytes || self.storage == Stored::Unsigned)
            {
                return None;
            }
            // Writers may give either zero for a chunk that has both.
            let lower = self.value(statistics, statistics.min_bytes_opt()?, -0.0)?;
            let upper = self.value(statistics, statistics.max_bytes_opt()?, 0.0)?;
            if lower.is_nan() || upper.is_nan() || lower > upper {
                return None;
            }
            let (least, greatest) = all.get_or_insert_with(|| (lower.clone(), upper.clone()));
            if lower < *least {
                *least = lower;
            }
            if upper > *greatest {
                *greatest = upper;
            }
        }
        all
    }

    fn value(&self, statistics: &Statistics, bytes: &[u8], zero: f32) -> Option<Value<'static>> {
        let number = match statistics.physical_type() {
            Physical::INT96 => return None,
            Physical::INT32 if self.storage == Stored::Unsigned => {
                u32::from_le_bytes(bytes.try_into().ok()?).into()
            }
            Physical::INT32 => i32::from_le_bytes(bytes.try_into().ok()?).into(),
            Physical::INT64 => i64::from_le_bytes(bytes.try_into().ok()?),
            _ => {
                return Some(match Value::decode(&self.file_type, bytes)?.into_owned() {
                    Value::Float(0.0) => Value::Float(zero),
                    Value::Double(0.0) => Value::Double(zero.into()),
                    other => other,
                });
            }
        };
        match self.file_type {
            Type::Int => number.try_into().ok().map(Value::Int),
            Type::Date => number.try_into().ok().map(Value::Date),
            Type::Decimal { scale, .. } => Some(Value::Decimal { unscaled: number.into(), scale }),
            _ if self.storage == Stored::InMilliseconds => {
                Value::from_long(&self.file_type, number.checked_mul(1000)?)
            }
            _ => Value::from_long(&self.file_type, number),
        }
    }
}

fn iceberg_type(column: &ColumnDescriptor) -> Result<(Type, Stored)> {
    use ConvertedType as Old;
    use Stored::*;
    let lacking = |what: &str| err!(Unsupported, "Iceberg has no type for {what}");
    Ok(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(LogicalType::Timestamp(it)), ..) => match (&it.unit, it.is_adjusted_to_u_t_c) {
            (TimeUnit::MILLIS, true) => (Type::Timestamptz, InMilliseconds),
            (TimeUnit::MILLIS, false) => (Type::Timestamp, InMilliseconds),
            (TimeUnit::MICROS, true) => (Type::Timestamptz, Plainly),
            (TimeUnit::MICROS, false) => (Type::Timestamp, Plainly),
            (TimeUnit::NANOS, true) => (Type::TimestamptzNs, Plainly),
            (TimeUnit::NANOS, false) => (Type::TimestampNs, Plainly),
        },
        (Some(LogicalType::Time(it)), ..) => match it.unit {
            TimeUnit::MILLIS => (Type::Time, InMilliseconds),
            TimeUnit::MICROS => (Type::Time, Plainly),
            TimeUnit::NANOS => return Err(lacking("a time of day in nanoseconds")),
        },
        (Some(LogicalType::Uuid), ..) => (Type::Uuid, Plainly),
        (Some(LogicalType::Unknown), ..) => (Type::Unknown, Plainly),
        (Some(LogicalType::Float16), ..) => return Err(lacking("16-bit floats")),
        (Some(LogicalType::Geometry(_) | LogicalType::Geography(_)), ..) => {
            return Err(err!(Unsupported, "geometry and geography columns are not supported"));
        }
        // The library derives the older annotation from the newer for all other types.
        (_, Old::DECIMAL, _) => {
            let decimal = Type::decimal(column.type_precision().into(), column.type_scale().into());
            (decimal.ok_or_else(|| lacking("decimals of more than 38 digits"))?, Plainly)
        }
        (_, Old::UTF8 | Old::ENUM | Old::JSON, _) => (Type::String, Plainly),
        (_, Old::DATE, _) => (Type::Date, Plainly),
        (_, Old::TIME_MILLIS, _) => (Type::Time, InMilliseconds),
        (_, Old::TIME_MICROS, _) => (Type::Time, Plainly),
        (_, Old::TIMESTAMP_MILLIS, _) => (Type::Timestamptz, InMilliseconds),
        (_, Old::TIMESTAMP_MICROS, _) => (Type::Timestamptz, Plainly),
        (_, Old::UINT_8 | Old::UINT_16, _) => (Type::Int, Unsigned),
        (_, Old::UINT_32, _) => (Type::Long, Unsigned),
        (_, Old::UINT_64, _) => return Err(lacking("unsigned 64-bit integers")),
        (_, Old::INTERVAL, _) => return Err(lacking("intervals")),
        (.., Physical::BOOLEAN) => (Type::Boolean, Plainly),
        (.., Physical::INT32) => (Type::Int, Plainly),
        (.., Physical::INT64) => (Type::Long, Plainly),
        (.., Physical::INT96) => (Type::Timestamptz, AsInt96),
        (.., Physical::FLOAT) => (Type::Float, Plainly),
        (.., Physical::DOUBLE) => (Type::Double, Plainly),
        (.., Physical::BYTE_ARRAY) => (Type::Binary, Plainly),
        (.., Physical::FIXED_LEN_BYTE_ARRAY) => {
            (Type::Fixed(column.type_length().unsigned_abs()), Plainly)
        }
    })
}

/// Whether readers give the values of a file's column as values of the table's type.
pub(super) fn is_readable_as(file: &Type, table: &Type) -> bool {
    use Type::*;
    match (file, table) {
        (Decimal { precision, scale }, Decimal { precision: most, scale: wanted }) => precision <= most && scale == wanted,
        (Unknown, _)
        | (Int, Long)
        | (Float, Double)
        | (Timestamp, TimestampNs)
        | (Timestamptz, TimestamptzNs)
        // Some writers leave these annotations out.
        | (Binary, String)
        | (Fixed(16), Uuid) => true,
        _ => file == table,
    }
}

/// Converts a bound to a type that its column [is readable as](is_readable_as).
pub(super) fn convert<'a>(value: &'a Value<'_>, to: &Type) -> Option<Value<'a>> {
    match (value, to) {
        (
            Value::Timestamp(micros) | Value::Timestamptz(micros),
            Type::TimestampNs | Type::TimestamptzNs,
        ) => Value::from_long(to, micros.checked_mul(1000)?),
        (Value::Binary(bytes), _) => Value::decode(to, bytes),
        _ => value.borrowed().cast(to),
    }
}
