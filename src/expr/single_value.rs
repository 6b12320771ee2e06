//! Values as text and in the spec's JSON single-value serialization, and so columns' defaults.
//!
//! This is here and not in `types` because it reads numbers and times as filters do.

use serde_json::Value as Json;

use super::lex::is_number;
use super::literal::{Literal, Position, position};
use crate::error::{ErrorKind, Result, ensure, err, quoted};
use crate::types::{Field, Type, Value};

impl Value<'static> {
    /// Reads a value of `field_type` from text without quotes: as a value prints, or in any other
    /// form that a filter takes. Binary is in hex.
    ///
    /// ```
    /// use iceberg_manifest::{Type, Value};
    ///
    /// assert_eq!(Value::from_text(&Type::Date, "2024-01-01")?, Value::Date(19_723));
    /// assert_eq!(Value::from_text(&Type::Timestamptz, "1970-01-01 01:00+01:00")?, Value::Timestamptz(0));
    /// assert!(Value::from_text(&Type::Int, "1.5").is_err());
    /// # Ok::<(), iceberg_manifest::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the text is not exactly a value of that type. Only a float or a double is rounded.
    pub fn from_text(field_type: &Type, text: &str) -> Result<Self> {
        let trimmed = text.trim();
        let exactly = |literal| -> Result<_> {
            Ok(match position(&literal, field_type)? {
                Position::At(value) => Some(value),
                _ => None,
            })
        };
        let value = match field_type {
            Type::String => Some(text.to_owned().into()),
            Type::Boolean => trimmed.to_ascii_lowercase().parse().ok().map(Value::Boolean),
            Type::Binary | Type::Fixed(_) => hex::decode(trimmed).ok().map(Value::from),
            Type::Float | Type::Double if trimmed.eq_ignore_ascii_case("nan") => {
                Some(Value::Float(f32::NAN))
            }
            Type::Int | Type::Long | Type::Float | Type::Double | Type::Decimal { .. }
                if is_number(trimmed) =>
            {
                exactly(Literal::Number(trimmed.into()))?
            }
            _ if field_type.has_values() => exactly(Literal::Value(trimmed.to_owned().into()))?,
            _ => None,
        };
        value.and_then(|value| value.cast(field_type)).ok_or_else(|| {
            err!(InvalidInput, "{} is not a value of type {}", quoted(text), field_type.escaped())
        })
    }

    /// `None` is null.
    pub(crate) fn from_json(field_type: &Type, json: &Json) -> Result<Option<Self>> {
        match json {
            Json::Null => Ok(None),
            Json::String(text) => Self::from_text(field_type, text).map(Some),
            other => {
                let (text, is_bare) = (other.to_string(), !matches!(field_type, Type::String));
                ensure!(is_bare, InvalidInput, "{} is not a string", quoted(&text));
                Self::from_text(field_type, &text).map(Some)
            }
        }
    }
}

impl Value<'_> {
    /// NaN and the infinities, which JSON lacks, become the strings that Java writes.
    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::Boolean(flag) => (*flag).into(),
            Self::Int(n) => (*n).into(),
            Self::Long(n) => (*n).into(),
            // Going through the text keeps the short digits of a float.
            Self::Float(_) | Self::Double(_) => {
                let text = self.to_string().replace("inf", "Infinity");
                text.parse().unwrap_or(Json::String(text))
            }
            Self::Binary(bytes) => hex::encode_upper(bytes).into(),
            _ => self.to_string().into(),
        }
    }
}

impl Field {
    /// The value of this column in the rows of files that were written before it was added. `None`
    /// means null.
    ///
    /// # Errors
    /// If the default is not a value of the column's type. A [`Value`] cannot hold a struct, a list
    /// or a map, so for those use [`initial_default_json`](Self::initial_default_json).
    pub fn initial_default(&self) -> Result<Option<Value<'static>>> {
        self.default_value("initial-default")
    }

    /// The value to write where a row gives none. `None` means null.
    ///
    /// # Errors
    /// As for [`initial_default`](Self::initial_default).
    pub fn write_default(&self) -> Result<Option<Value<'static>>> {
        self.default_value("write-default")
    }

    /// The [initial default](Self::initial_default) as JSON, unless it is null.
    pub fn initial_default_json(&self) -> Option<String> {
        self.annotation("initial-default").map(Json::to_string)
    }

    /// The [write default](Self::write_default) as JSON, unless it is null.
    pub fn write_default_json(&self) -> Option<String> {
        self.annotation("write-default").map(Json::to_string)
    }

    fn default_value(&self, key: &str) -> Result<Option<Value<'static>>> {
        let Some(json) = self.annotation(key) else { return Ok(None) };
        let (name, field_type) = (quoted(self.name()), self.field_type());
        ensure!(
            field_type.has_values(),
            Unsupported,
            "the `{key}` of {name} is a {}, so take it as JSON",
            field_type.escaped()
        );
        Value::from_json(field_type, json).map_err(|error| {
            error.at(format_args!("the `{key}` of {name}")).with_kind(ErrorKind::Corrupt)
        })
    }
}
