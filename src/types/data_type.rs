//! Types and fields, which are defined together because each can contain the other.

use std::{fmt, str::FromStr};

use serde_json::Value as Json;

use super::FormatVersion;
use crate::error::{Error, Result, err, quoted};

/// The type of a column or a partition field.
///
/// Primitive types parse from, and print as, their names in the spec.
///
/// ```
/// use iceberg_manifest::Type;
///
/// assert_eq!("decimal(9,2)".parse::<Type>()?, Type::Decimal { precision: 9, scale: 2 });
/// assert_eq!(Type::Fixed(16).to_string(), "fixed[16]");
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// A type not yet known, whose only value is null.
    Unknown,
    /// True or false.
    Boolean,
    /// A 32-bit integer.
    Int,
    /// A 64-bit integer.
    Long,
    /// A 32-bit floating-point number.
    Float,
    /// A 64-bit floating-point number.
    Double,
    /// A fixed-point number.
    Decimal {
        /// The total number of digits, from 1 to 38.
        precision: u8,
        /// Digits after the point.
        scale: u8,
    },
    /// A calendar date.
    Date,
    /// A time of day in microseconds.
    Time,
    /// A date and time in microseconds, without a zone.
    Timestamp,
    /// An instant in microseconds.
    Timestamptz,
    /// A date and time in nanoseconds, without a zone.
    TimestampNs,
    /// An instant in nanoseconds.
    TimestamptzNs,
    /// UTF-8 text.
    String,
    /// A universally unique identifier.
    Uuid,
    /// A byte array of the given length.
    Fixed(u32),
    /// A byte array of any length.
    Binary,
    /// Semi-structured data.
    Variant,
    /// A planar geometry. The string holds the type's parameters, which are the text between its
    /// parentheses, and is empty for the defaults.
    Geometry(String),
    /// A geometry on a globe. The string holds the type's parameters, as for `Geometry`.
    Geography(String),
    /// Named fields.
    Struct(Vec<Field>),
    /// Any number of elements.
    List(Box<Field>),
    /// Keys and their values.
    Map(Box<Field>, Box<Field>),
}

/// The names of the types that take no parameters.
const PLAIN_NAMES: &[(&str, Type)] = &[
    ("unknown", Type::Unknown),
    ("boolean", Type::Boolean),
    ("int", Type::Int),
    ("long", Type::Long),
    ("float", Type::Float),
    ("double", Type::Double),
    ("date", Type::Date),
    ("time", Type::Time),
    ("timestamp", Type::Timestamp),
    ("timestamptz", Type::Timestamptz),
    ("timestamp_ns", Type::TimestampNs),
    ("timestamptz_ns", Type::TimestamptzNs),
    ("string", Type::String),
    ("uuid", Type::Uuid),
    ("binary", Type::Binary),
    ("variant", Type::Variant),
];

impl Type {
    /// A decimal type, if Iceberg allows it.
    pub(crate) fn decimal(precision: i64, scale: i64) -> Option<Self> {
        let precision = u8::try_from(precision).ok().filter(|p| (1..=38).contains(p))?;
        Some(Self::Decimal { precision, scale: scale.try_into().ok()? })
    }

    /// Whether a [`Value`](super::Value) can hold this type.
    pub(crate) fn has_values(&self) -> bool {
        use Type::*;
        !matches!(
            self,
            Unknown | Variant | Geometry(_) | Geography(_) | Struct(_) | List(_) | Map(..)
        )
    }

    /// The first format version that has this type.
    pub(crate) fn min_format_version(&self) -> FormatVersion {
        use Type::*;
        match self {
            TimestampNs | TimestamptzNs | Unknown | Variant | Geometry(_) | Geography(_) => {
                FormatVersion::V3
            }
            _ => FormatVersion::V1,
        }
    }

    /// The type's name, escaped for an error message. The parameters of a geometry or geography
    /// type can be arbitrary text from a file.
    pub(crate) fn escaped(&self) -> String {
        self.to_string().escape_debug().collect()
    }

    /// The fields directly inside a struct, list or map. Other types have none.
    pub fn children(&self) -> impl Iterator<Item = &Field> {
        let (fields, last) = match self {
            Self::Struct(fields) => (&fields[..], None),
            Self::List(element) => (&[][..], Some(&**element)),
            Self::Map(key, value) => (std::slice::from_ref(&**key), Some(&**value)),
            _ => (&[][..], None),
        };
        fields.iter().chain(last)
    }

    fn parse(text: &str) -> Option<Self> {
        let (name, arguments) = split_arguments(text)?;
        Some(match (name.to_ascii_lowercase().as_str(), arguments) {
            ("fixed", Some(length)) => Self::Fixed(length.parse().ok()?),
            ("decimal", Some(arguments)) => {
                let (precision, scale) = arguments.split_once(',')?;
                Self::decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?)?
            }
            ("geometry", arguments) => Self::Geometry(arguments.unwrap_or_default().into()),
            ("geography", arguments) => Self::Geography(arguments.unwrap_or_default().into()),
            (name, None) => PLAIN_NAMES.iter().find(|(known, _)| *known == name)?.1.clone(),
            _ => return None,
        })
    }
}

/// Splits `name`, `name(arguments)` or `name[arguments]`.
pub(super) fn split_arguments(text: &str) -> Option<(&str, Option<&str>)> {
    Some(match text.trim().split_once(['(', '[']) {
        Some((name, rest)) => (name.trim(), Some(rest.strip_suffix([')', ']'])?.trim())),
        None => (text.trim(), None),
    })
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| err!(InvalidInput, "{} is not a type", quoted(text)))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision}, {scale})"),
            Self::Fixed(length) => write!(f, "fixed[{length}]"),
            Self::Geometry(arguments) if arguments.is_empty() => f.write_str("geometry"),
            Self::Geometry(arguments) => write!(f, "geometry({arguments})"),
            Self::Geography(arguments) if arguments.is_empty() => f.write_str("geography"),
            Self::Geography(arguments) => write!(f, "geography({arguments})"),
            Self::Struct(_) => f.write_str("struct"),
            Self::List(_) => f.write_str("list"),
            Self::Map(..) => f.write_str("map"),
            plain => f.write_str(PLAIN_NAMES.iter().find(|(_, t)| t == plain).map_or("", |p| p.0)),
        }
    }
}

/// A top-level column, or a field nested in a struct, list or map.
///
/// There is an example at [`Schema`](crate::Schema).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub(super) id: i32,
    pub(super) name: String,
    pub(super) required: bool,
    pub(super) field_type: Type,
    /// The values of the JSON keys in [`ANNOTATIONS`], which are parsed only on request.
    pub(super) annotations: Vec<(&'static str, Json)>,
}

/// The optional keys of a field's JSON that are kept for writing the schema back.
pub(super) const ANNOTATIONS: [&str; 3] = ["doc", "initial-default", "write-default"];

impl Field {
    /// A field that is never null.
    pub fn required(id: i32, name: impl Into<String>, field_type: Type) -> Self {
        Self::new(id, name, true, field_type)
    }

    /// A field that may be null.
    pub fn optional(id: i32, name: impl Into<String>, field_type: Type) -> Self {
        Self::new(id, name, false, field_type)
    }

    pub(crate) fn new(id: i32, name: impl Into<String>, required: bool, field_type: Type) -> Self {
        Self { id, name: name.into(), required, field_type, annotations: Vec::new() }
    }

    /// The field id, which is also the key of this column in a file's metrics.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// The name within its parent.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the field can never be null.
    pub fn is_required(&self) -> bool {
        self.required
    }

    /// The type of the field's values.
    pub fn field_type(&self) -> &Type {
        &self.field_type
    }

    /// The comment on the field.
    pub fn doc(&self) -> Option<&str> {
        self.annotation("doc")?.as_str()
    }

    pub(crate) fn has_initial_default(&self) -> bool {
        self.annotation("initial-default").is_some()
    }

    /// The value of one of the [`ANNOTATIONS`], unless it is missing or null.
    pub(crate) fn annotation(&self, key: &str) -> Option<&Json> {
        self.annotations.iter().find(|it| it.0 == key && !it.1.is_null()).map(|it| &it.1)
    }
}
