//! Arrow arrays of Iceberg values.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, FixedSizeBinaryArray, NullArray, PrimitiveArray,
    StringArray,
};
use arrow_schema::ArrowError;

use crate::types::{Type, Value};

/// An array for `field_type`. A value of any other type becomes null.
pub(super) fn array<'a>(
    field_type: &Type,
    values: impl Iterator<Item = Option<Value<'a>>>,
) -> Result<ArrayRef, ArrowError> {
    /// The contents of each value that has this pattern.
    macro_rules! each {
        ($pattern:pat => $contents:expr) => {
            values.map(|value| if let Some($pattern) = value { Some($contents) } else { None })
        };
    }
    macro_rules! numbers {
        ($variant:ident, $arrow:ty) => {
            PrimitiveArray::<$arrow>::from_iter(each!(Value::$variant(number) => number))
        };
    }
    Ok(match *field_type {
        Type::Boolean => Arc::new(BooleanArray::from_iter(each!(Value::Boolean(flag) => flag))),
        Type::Int => Arc::new(numbers!(Int, Int32Type)),
        Type::Long => Arc::new(numbers!(Long, Int64Type)),
        Type::Float => Arc::new(numbers!(Float, Float32Type)),
        Type::Double => Arc::new(numbers!(Double, Float64Type)),
        Type::Decimal { precision, scale } => {
            let unscaled = PrimitiveArray::<Decimal128Type>::from_iter(
                each!(Value::Decimal { unscaled, .. } => unscaled),
            );
            Arc::new(
                unscaled
                    .with_precision_and_scale(precision, scale.try_into().unwrap_or(i8::MAX))?,
            )
        }
        Type::Date => Arc::new(numbers!(Date, Date32Type)),
        Type::Time => Arc::new(numbers!(Time, Time64MicrosecondType)),
        Type::Timestamp => Arc::new(numbers!(Timestamp, TimestampMicrosecondType)),
        Type::Timestamptz => {
            Arc::new(numbers!(Timestamptz, TimestampMicrosecondType).with_timezone("UTC"))
        }
        Type::TimestampNs => Arc::new(numbers!(TimestampNs, TimestampNanosecondType)),
        Type::TimestamptzNs => {
            Arc::new(numbers!(TimestamptzNs, TimestampNanosecondType).with_timezone("UTC"))
        }
        Type::String => Arc::new(StringArray::from_iter(each!(Value::String(text) => text))),
        Type::Uuid => Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
            each!(Value::Uuid(bytes) => bytes),
            16,
        )?),
        Type::Binary | Type::Fixed(_) => {
            Arc::new(BinaryArray::from_iter(each!(Value::Binary(bytes) => bytes)))
        }
        _ => Arc::new(NullArray::new(values.count())),
    })
}
