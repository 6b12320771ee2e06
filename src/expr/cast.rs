//! Typed literals and casts, as SQL engines write them.

use super::datetime::{DateTime, parse_time};
use super::lex::{Lexer, Token, is_number};
use super::literal::{Literal, Position, position, scaled, text_for};
use crate::error::{Result, err, quoted};
use crate::types::{NANOS_PER_DAY, Type, Value};

/// The type that a literal is cast to.
pub(super) struct SqlType {
    /// A decimal stands for any exact number, whatever its precision and scale here.
    kind: Type,
    /// The numbers in parentheses after the name.
    arguments: Vec<u32>,
}

/// The type that a name means in Iceberg, Spark, Trino, DuckDB or Postgres.
pub(super) fn type_named(name: &str) -> Option<Type> {
    Some(match &*name.to_ascii_lowercase() {
        "boolean" | "bool" => Type::Boolean,
        "int" | "integer" | "int4" | "smallint" | "int2" | "tinyint" => Type::Int,
        "long" | "bigint" | "int8" => Type::Long,
        "float" | "real" | "float4" => Type::Float,
        "double" | "float8" => Type::Double,
        "decimal" | "numeric" => Type::Decimal { precision: 38, scale: 0 },
        "date" => Type::Date,
        "time" => Type::Time,
        "timestamp" | "timestamp_ntz" | "datetime" => Type::Timestamp,
        "timestamptz" | "timestamp_ltz" => Type::Timestamptz,
        "timestamp_ns" => Type::TimestampNs,
        "timestamptz_ns" => Type::TimestamptzNs,
        "string" | "text" | "varchar" => Type::String,
        "uuid" => Type::Uuid,
        "binary" | "varbinary" => Type::Binary,
        _ => return None,
    })
}

impl SqlType {
    pub(super) fn parse(lexer: &mut Lexer<'_>) -> Result<Self> {
        let kind = if let Token::Word(name) = lexer.token { type_named(name) } else { None };
        let mut kind = kind.ok_or_else(|| lexer.error("expected a type, such as DATE"))?;
        lexer.advance()?;
        if kind == Type::Double {
            lexer.accept("PRECISION")?;
        }
        let mut arguments = Vec::new();
        if lexer.accept("(")? {
            while arguments.is_empty() || lexer.accept(",")? {
                arguments.push(lexer.integer()?);
            }
            lexer.expect(")")?;
        }
        let is_zoned = kind == Type::Timestamp && lexer.accept("WITH")?;
        if is_zoned || lexer.accept("WITHOUT")? {
            lexer.expect("TIME")?;
            lexer.expect("ZONE")?;
        }
        if is_zoned {
            kind = Type::Timestamptz;
        }
        Ok(Self { kind, arguments })
    }

    /// Engines differ in how a cast rounds or cuts a value, so such a cast is an error.
    pub(super) fn cast(&self, literal: Literal) -> Result<Literal> {
        let text = match (&literal, &self.kind, &self.arguments[..]) {
            (Literal::Value(Value::String(text)), Type::String, &[length])
                if text.chars().count() <= length as usize =>
            {
                return Ok(literal);
            }
            (Literal::Value(Value::String(_)), Type::String, [])
            | (Literal::Value(Value::Binary(_)), Type::Binary, []) => return Ok(literal),
            (Literal::Number(digits), ..) => digits.clone(),
            (Literal::Value(value), ..) => text_for(value, &self.kind),
        };
        let is_text = matches!(literal, Literal::Value(Value::String(_)));
        let is_time = matches!(&literal, Literal::Value(it) if it.ticks().is_some());
        let trimmed = text.trim();
        let value = match (&self.kind, &self.arguments[..]) {
            _ if matches!(literal, Literal::Value(Value::Binary(_))) => None,
            (Type::Boolean, []) => trimmed.to_ascii_lowercase().parse().ok().map(Value::Boolean),
            (Type::Float, []) => trimmed.parse().ok().map(Value::Float),
            (Type::Double, []) => trimmed.parse().ok().map(Value::Double),
            (Type::Int | Type::Long, []) if is_number(trimmed) => {
                match position(&Literal::Number(trimmed.into()), &self.kind)? {
                    Position::At(value) => Some(value),
                    _ => None,
                }
            }
            (Type::Decimal { .. }, arguments) if is_number(trimmed) => {
                let scale = arguments.get(1).map_or(0, |&scale| scale.min(38) as u8);
                if arguments.is_empty() || scaled(trimmed, scale).is_some_and(|(_, exact)| exact) {
                    return Ok(Literal::Number(trimmed.into()));
                }
                None
            }
            (Type::Uuid, []) => {
                uuid::Uuid::try_parse(trimmed).ok().map(|id| Value::Uuid(id.into_bytes()))
            }
            // A number cast to a time means seconds in one engine and days in another.
            _ if is_text || is_time => self.time_value(trimmed)?,
            _ => None,
        };
        value.map(Literal::Value).ok_or_else(|| {
            err!(
                InvalidInput,
                "filter: {:.80} does not fit the type that it is given",
                quoted(&text)
            )
        })
    }

    fn time_value(&self, text: &str) -> Result<Option<Value<'static>>> {
        let digits = self.arguments.first().map_or(9, |&digits| digits.min(9));
        let fits = |nanos: &i128| nanos % 10_i128.pow(9 - digits) == 0;
        let micros = |nanos: i128| i64::try_from(nanos / 1000).ok().filter(|_| nanos % 1000 == 0);
        if self.kind == Type::Time {
            return Ok(parse_time(text)?.filter(fits).and_then(micros).map(Value::Time));
        }
        let Some(time) = DateTime::parse(text)? else { return Ok(None) };
        let Some(nanos) = Some(time.utc_nanos()).filter(fits) else { return Ok(None) };
        let is_zoned =
            time.offset.is_some() || matches!(self.kind, Type::Timestamptz | Type::TimestamptzNs);
        let in_micros = if is_zoned { Value::Timestamptz } else { Value::Timestamp };
        let in_nanos = if is_zoned { Value::TimestamptzNs } else { Value::TimestampNs };
        let exact = nanos.try_into().ok().map(in_nanos);
        Ok(match self.kind {
            // Every engine drops the time of day. With an offset, they disagree on the day.
            Type::Date if nanos == time.local_nanos => {
                nanos.div_euclid(NANOS_PER_DAY.into()).try_into().ok().map(Value::Date)
            }
            Type::Timestamp | Type::Timestamptz => micros(nanos).map(in_micros).or(exact),
            Type::TimestampNs | Type::TimestamptzNs => exact,
            _ => None,
        })
    }
}
