//! Typed access to parsed JSON, with errors that name the key.

use serde_json::Value as Json;

use crate::error::{Result, err};

pub(super) fn parse(text: &str) -> Result<Json> {
    serde_json::from_str(text).map_err(|error| err!(InvalidInput, "not valid JSON: {error}"))
}

/// The value under `key`, or `None` if it is missing or null.
pub(super) fn optional<'a, T>(
    object: &'a Json,
    key: &str,
    convert: impl FnOnce(&'a Json) -> Option<T>,
) -> Result<Option<T>> {
    let value = object.get(key).filter(|value| !value.is_null());
    let wrong_type = || err!(InvalidInput, "`{key}` has the wrong type");
    value.map(|value| convert(value).ok_or_else(wrong_type)).transpose()
}

/// The value under `key`. It is an error if the value is missing or null.
pub(super) fn required<'a, T>(
    object: &'a Json,
    key: &str,
    convert: impl FnOnce(&'a Json) -> Option<T>,
) -> Result<T> {
    optional(object, key, convert)?.ok_or_else(|| err!(InvalidInput, "`{key}` is missing"))
}

pub(super) fn int(value: &Json) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

pub(super) fn ints(value: &Json) -> Option<Vec<i32>> {
    value.as_array()?.iter().map(int).collect()
}
