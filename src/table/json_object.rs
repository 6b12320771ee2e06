//! Changing some keys of a JSON object, and leaving the text of the others as it is.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::error::{Result, err};

/// A JSON object whose values stay as text until they are edited.
pub(super) struct JsonObject<'a>(BTreeMap<String, Cow<'a, str>>);

impl<'a> JsonObject<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let object: BTreeMap<String, &RawValue> = parse(text)?;
        Ok(Self(object.into_iter().map(|(key, value)| (key, value.get().into())).collect()))
    }

    pub(super) fn set(&mut self, key: &str, value: impl Into<Json>) {
        self.0.insert(key.into(), value.into().to_string().into());
    }

    /// Sets `key` unless it has a value.
    pub(super) fn fill(&mut self, key: &str, value: impl Into<Json>) {
        if self.get(key).is_none() {
            self.set(key, value);
        }
    }

    pub(super) fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    pub(super) fn retain(&mut self, keys: &[&str]) {
        self.0.retain(|key, _| keys.contains(&&**key));
    }

    /// Whether the object under `key` has `inner_key`.
    pub(super) fn has(&self, key: &str, inner_key: &str) -> bool {
        let inner = self.get(key).and_then(|text| JsonObject::parse(text).ok());
        inner.is_some_and(|inner| inner.get(inner_key).is_some())
    }

    /// Edits the object under `key`, which starts empty if it is missing.
    pub(super) fn edit(
        &mut self,
        key: &str,
        edit: impl FnOnce(&mut JsonObject<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut inner = JsonObject::parse(self.get(key).unwrap_or("{}"))?;
        edit(&mut inner)?;
        let text = inner.to_string();
        self.0.insert(key.into(), text.into());
        Ok(())
    }

    /// Appends to the array under `key`.
    pub(super) fn push(&mut self, key: &str, item: &Json) -> Result<()> {
        let array = self.get(key).unwrap_or("[]").strip_suffix(']').map(str::trim_end);
        let open = array.ok_or_else(|| err!(Corrupt, "the table's `{key}` is not an array"))?;
        let text = format!("{open}{}{item}]", if open == "[" { "" } else { "," });
        self.0.insert(key.into(), text.into());
        Ok(())
    }

    /// Edits the items of the array under `key`, if there is one.
    pub(super) fn edit_items(
        &mut self,
        key: &str,
        edit: impl FnOnce(&mut Vec<&RawValue>),
    ) -> Result<()> {
        let Some(mut items) = self.get(key).map(parse::<Vec<&RawValue>>).transpose()? else {
            return Ok(());
        };
        edit(&mut items);
        let text = format!("[{}]", Vec::from_iter(items.iter().map(|item| item.get())).join(","));
        self.0.insert(key.into(), text.into());
        Ok(())
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|text| &**text).filter(|text| *text != "null")
    }
}

fn parse<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        err!(Corrupt, "not valid table metadata: {}", error.to_string().escape_debug())
    })
}

impl fmt::Display for JsonObject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (key, value)) in self.0.iter().enumerate() {
            write!(f, "{}{}:{value}", if index == 0 { "" } else { "," }, Json::from(&**key))?;
        }
        f.write_str("}")
    }
}

/// A map of strings, in which some writers leave numbers unquoted.
pub(crate) fn text_map(object: BTreeMap<String, Json>) -> BTreeMap<String, String> {
    let text = |value| if let Json::String(text) = value { text } else { value.to_string() };
    object.into_iter().map(|(key, value)| (key, text(value))).collect()
}
