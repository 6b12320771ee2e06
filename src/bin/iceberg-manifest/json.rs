//! JSON lines that are safe to show on a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use iceberg_manifest::Value;
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::terminal::is_unsafe;

/// Writes to standard output, one JSON value per line.
pub(crate) struct Lines(BufWriter<StdoutLock<'static>>);

impl Lines {
    pub(crate) fn new() -> Self {
        Self(BufWriter::with_capacity(1 << 16, io::stdout().lock()))
    }

    pub(crate) fn print(&mut self, value: &impl Serialize) -> io::Result<()> {
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut self.0, Escaping))?;
        self.0.write_all(b"\n")
    }

    /// Prints text that is one line of JSON already.
    pub(crate) fn print_text(&mut self, json: &str) -> io::Result<()> {
        // What is unsafe can only be inside strings, where it may be escaped.
        Escaping.write_string_fragment(&mut self.0, json)?;
        self.0.write_all(b"\n")
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Escapes the characters that JSON allows but a terminal may act on.
struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        // serde_json has already escaped the controls below 0x20, so such a fragment is safe.
        if text.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| match is_unsafe(c) {
            true => write!(out, "\\u{:04x}", u32::from(c)),
            false => write!(out, "{c}"),
        })
    }
}

/// Serializes a value as a string, using its `Display` implementation.
pub(crate) struct Text<T>(pub(crate) T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&self.0)
    }
}

/// Serializes bytes as a string of lower-case hex digits.
#[derive(Clone)]
pub(crate) struct Hex<T>(pub(crate) T);

impl<T: AsRef<[u8]>> Serialize for Hex<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&hex::encode(&self.0))
    }
}

/// Serializes a value in the spec's JSON single-value serialization. NaN and the infinities,
/// which JSON lacks, become strings.
pub(crate) struct Typed<'a>(pub(crate) Value<'a>);

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Boolean(flag) => to.serialize_bool(flag),
            Value::Int(n) => to.serialize_i32(n),
            Value::Long(n) => to.serialize_i64(n),
            Value::Float(x) if x.is_finite() => to.serialize_f32(x),
            Value::Double(x) if x.is_finite() => to.serialize_f64(x),
            _ => to.collect_str(&self.0),
        }
    }
}

/// Serializes the items of an iterator as an array.
pub(crate) struct Array<I>(pub(crate) I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Array<I> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.clone())
    }
}

/// Serializes the pairs of an iterator as an object.
pub(crate) struct Object<I>(pub(crate) I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.clone())
    }
}
