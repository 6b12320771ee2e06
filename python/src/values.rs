//! Iceberg's values as Python's.

use iceberg_manifest::Value;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

/// A value with dates and times as numbers, which is how PyIceberg holds them.
pub(crate) fn plain<'py>(py: Python<'py>, value: Option<Value<'_>>) -> PyResult<Bound<'py, PyAny>> {
    use Value::*;
    let Some(value) = value else { return Ok(py.None().into_bound(py)) };
    match &value {
        Boolean(flag) => flag.into_bound_py_any(py),
        Int(n) | Date(n) => n.into_bound_py_any(py),
        Long(n) | Time(n) | Timestamp(n) | Timestamptz(n) | TimestampNs(n) | TimestamptzNs(n) => {
            n.into_bound_py_any(py)
        }
        Float(x) => x.into_bound_py_any(py),
        Double(x) => x.into_bound_py_any(py),
        Binary(bytes) => bytes[..].into_bound_py_any(py),
        Decimal { .. } => py.import("decimal")?.call_method1("Decimal", (value.to_string(),)),
        Uuid(_) => py.import("uuid")?.call_method1("UUID", (value.to_string(),)),
        _ => value.to_string().into_bound_py_any(py),
    }
}

/// A value with the types of `datetime`. A time that those cannot hold stays text.
pub(crate) fn typed<'py>(py: Python<'py>, value: Option<Value<'_>>) -> PyResult<Bound<'py, PyAny>> {
    let (class, text) = match &value {
        Some(it @ Value::Date(_)) => ("date", it.to_string()),
        Some(it @ Value::Time(_)) => ("time", it.to_string()),
        Some(it @ (Value::Timestamp(_) | Value::Timestamptz(_))) => ("datetime", it.to_string()),
        _ => return plain(py, value),
    };
    let parsed = py.import("datetime")?.getattr(class)?.call_method1("fromisoformat", (&text,));
    parsed.or_else(|_| text.into_bound_py_any(py))
}
