//! Transforms, against the spec's examples.

use iceberg_manifest::Transform::*;
use iceberg_manifest::{ErrorKind, Transform, Value};

use crate::support::*;

/// 2017-11-16T22:31:08
const MICROS: i64 = 1_510_871_468_000_000;

#[test]
fn buckets_use_the_hashes_of_the_spec() {
    for (value, hash) in [
        (Value::Int(34), 2_017_239_379),
        (Value::Long(34), 2_017_239_379),
        (Value::Decimal { unscaled: 1420, scale: 2 }, -500_754_589),
        (Value::Date(17_486), -653_330_422),
        (Value::Time(81_068_000_000), -662_762_989),
        (Value::Timestamp(MICROS), -2_047_944_441),
        (Value::Timestamp(MICROS + 1), -1_207_196_810),
        (Value::Timestamptz(MICROS), -2_047_944_441),
        (Value::Timestamptz(MICROS + 1), -1_207_196_810),
        (Value::TimestampNs(MICROS * 1000), -2_047_944_441),
        (Value::TimestampNs(MICROS * 1000 + 1001), -1_207_196_810),
        (Value::TimestamptzNs(MICROS * 1000), -2_047_944_441),
        (Value::TimestamptzNs(MICROS * 1000 + 1001), -1_207_196_810),
        ("iceberg".into(), 1_210_000_089),
        (Value::Uuid(0xf79c3e09_677c_4bbd_a479_3f349cb785e7_u128.to_be_bytes()), 1_488_055_340),
        (vec![0, 1, 2, 3].into(), -188_683_207),
    ] {
        let bucket = Bucket(i32::MAX as u32).apply(&value).unwrap();
        assert_eq!(bucket, Some(Value::Int(hash & i32::MAX)), "{value:?}");
    }
}

#[test]
fn truncation_and_time_round_down() {
    let decimal = |unscaled| Value::Decimal { unscaled, scale: 2 };
    for (transform, value, result) in [
        (Truncate(10), Value::Int(1), Value::Int(0)),
        (Truncate(10), Value::Long(-1), Value::Long(-10)),
        (Truncate(50), decimal(1065), decimal(1050)),
        (Truncate(3), "iceberg".into(), "ice".into()),
        (Truncate(1), "😀a".into(), "😀".into()),
        (Truncate(3), vec![1, 2, 3, 4, 5].into(), vec![1, 2, 3].into()),
        (Year, Value::Timestamp(MICROS), Value::Int(47)),
        (Month, Value::Date(17_486), Value::Int(574)),
        (Month, Value::Date(-1), Value::Int(-1)),
        (Hour, Value::TimestampNs(-1), Value::Int(-1)),
        // 1969-12-30T00:00:00.999999, which Java puts a day earlier.
        (Day, Value::Timestamp(-172_799_000_001), Value::Date(-2)),
    ] {
        assert_eq!(transform.apply(&value).unwrap(), Some(result), "{transform} of {value:?}");
    }
}

#[test]
fn a_transform_refuses_what_it_does_not_take() {
    for (transform, value) in [
        (Bucket(0), Value::Int(1)),
        (Bucket(u32::MAX), Value::Int(1)),
        (Bucket(4), Value::Double(1.0)),
        (Truncate(0), Value::Int(1)),
        (Hour, Value::Date(1)),
        (Transform::Unknown("zorder".into()), Value::Int(1)),
    ] {
        assert_error(transform.apply(&value), ErrorKind::InvalidInput, &transform.to_string());
    }
}
