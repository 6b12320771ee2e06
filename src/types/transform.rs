//! The functions that turn a column's values into partition values.

use std::{fmt, str::FromStr};

use super::Type;
use super::data_type::split_arguments;
use crate::error::{Error, Result, err, quoted};

/// How a partition value derives from a column.
///
/// Transforms parse from, and print as, their names in the spec, such as `bucket[16]`.
///
/// There is an example at [`Transform::apply`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transform {
    /// The value itself.
    Identity,
    /// The value's hash, modulo this number.
    Bucket(u32),
    /// The value, truncated to this width.
    Truncate(u32),
    /// Years since 1970.
    Year,
    /// Months since January 1970.
    Month,
    /// The date.
    Day,
    /// Hours since 1970.
    Hour,
    /// Always null.
    Void,
    /// A transform that this crate does not know, with its name. Manifests that use one can still
    /// be read.
    Unknown(String),
}

impl Transform {
    /// The type of the partition values, or `None` if the transform does not take `source`.
    pub fn result_type(&self, source: &Type) -> Option<Type> {
        use Type::*;
        let timestamp = matches!(source, Timestamp | Timestamptz | TimestampNs | TimestamptzNs);
        let dated = timestamp || *source == Date;
        let positive = |number: u32| i32::try_from(number).is_ok_and(|number| number > 0);
        match *self {
            Self::Identity | Self::Void if source.has_values() || *source == Unknown => {
                Some(source.clone())
            }
            Self::Void => Some(Int),
            Self::Bucket(count) if positive(count) && source.has_values() => {
                (!matches!(source, Boolean | Float | Double)).then_some(Int)
            }
            Self::Truncate(width) if positive(width) => {
                matches!(source, Int | Long | Decimal { .. } | String | Binary)
                    .then(|| source.clone())
            }
            Self::Year | Self::Month if dated => Some(Int),
            Self::Day if dated => Some(Date),
            Self::Hour if timestamp => Some(Int),
            _ => None,
        }
    }
}

impl FromStr for Transform {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, argument) = split_arguments(text).unwrap_or_default();
        let number = |digits: &str| {
            digits.parse().map_err(|_| err!(InvalidInput, "{} is not a transform", quoted(text)))
        };
        Ok(match (name.to_ascii_lowercase().as_str(), argument) {
            ("identity", None) => Self::Identity,
            ("bucket", Some(count)) => Self::Bucket(number(count)?),
            ("truncate", Some(width)) => Self::Truncate(number(width)?),
            ("year", None) => Self::Year,
            ("month", None) => Self::Month,
            ("day", None) => Self::Day,
            ("hour", None) => Self::Hour,
            ("void", None) => Self::Void,
            _ => Self::Unknown(text.into()),
        })
    }
}

impl fmt::Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Identity => f.write_str("identity"),
            Self::Bucket(count) => write!(f, "bucket[{count}]"),
            Self::Truncate(width) => write!(f, "truncate[{width}]"),
            Self::Year => f.write_str("year"),
            Self::Month => f.write_str("month"),
            Self::Day => f.write_str("day"),
            Self::Hour => f.write_str("hour"),
            Self::Void => f.write_str("void"),
            Self::Unknown(name) => f.write_str(name),
        }
    }
}
