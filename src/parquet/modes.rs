//! Which metrics a table keeps of each column, by its `write.metadata.metrics.*` properties.

use std::collections::HashMap;

use crate::error::Result;
use crate::table::{Properties, TableMetadata};
use crate::types::{Field, Transform, Type, Value};

const PREFIX: &str = "write.metadata.metrics";
const DEFAULT: Mode = Mode::Truncate(16);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    None,
    Counts,
    /// Bounds too, cut to this many characters or bytes.
    Truncate(usize),
}

impl Mode {
    /// As in Java, a mode that is misspelled counts as not given.
    fn parse(text: &str) -> Option<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "none" => Some(Self::None),
            "counts" => Some(Self::Counts),
            "full" => Some(Self::Truncate(usize::MAX)),
            other => {
                let length = other.strip_prefix("truncate(")?.strip_suffix(')')?.parse().ok()?;
                (length > 0).then_some(Self::Truncate(length))
            }
        }
    }
}

/// The mode of each primitive column, by id.
pub(super) fn of(table: &TableMetadata) -> Result<HashMap<i32, Mode>> {
    let stated = |key: &str| Mode::parse(table.properties().get(&format!("{PREFIX}.{key}"))?);
    let has_default = table.properties().contains_key(&format!("{PREFIX}.default"));
    let limit = match has_default {
        true => u64::MAX,
        false => {
            Properties::of(table).count(&format!("{PREFIX}.max-inferred-column-defaults"), 100)?
        }
    };
    let default = stated("default").unwrap_or(DEFAULT);
    let order = table.default_sort_order()?;
    let keeps_order = |it: &Transform| {
        !matches!(it, Transform::Bucket(_) | Transform::Void | Transform::Unknown(_))
    };
    let sorted = order.fields.iter().filter(|it| keeps_order(&it.transform));
    let sorted = Vec::from_iter(sorted.flat_map(|it| &it.source_ids));

    let mut leaves = Vec::new();
    add_leaves(&Vec::from_iter(table.current_schema().fields()), "", &mut leaves);
    let modes = (0..).zip(leaves).map(|(position, (id, name))| {
        let inferred = match if position < limit { default } else { Mode::None } {
            Mode::None | Mode::Counts if sorted.contains(&&id) => DEFAULT,
            mode => mode,
        };
        (id, stated(&format!("column.{name}")).unwrap_or(inferred))
    });
    Ok(modes.collect())
}

/// A struct's own leaves come before those that are nested in it.
fn add_leaves(fields: &[&Field], prefix: &str, leaves: &mut Vec<(i32, String)>) {
    let (own, nested): (Vec<&Field>, _) =
        fields.iter().partition(|it| it.field_type().children().next().is_none());
    leaves.extend(own.iter().map(|field| (field.id(), format!("{prefix}{}", field.name()))));
    for field in nested {
        let children = Vec::from_iter(field.field_type().children());
        add_leaves(&children, &format!("{prefix}{}.", field.name()), leaves);
    }
}

/// A lower bound, cut to `length` and encoded.
pub(super) fn lower_bound(value: &Value<'_>, field_type: &Type, length: usize) -> Vec<u8> {
    match (value, field_type) {
        (Value::String(text), _) => String::from_iter(text.chars().take(length)).into(),
        (Value::Binary(bytes), Type::Binary) => bytes[..length.min(bytes.len())].into(),
        _ => value.to_bytes(),
    }
}

/// The same for an upper bound. If it is cut, the last character or byte that can be is raised by one,
/// and what follows that is dropped. If none can be, there is no bound.
pub(super) fn upper_bound(value: &Value<'_>, field_type: &Type, length: usize) -> Option<Vec<u8>> {
    match (value, field_type) {
        (Value::String(text), _) if text.chars().nth(length).is_some() => {
            let kept = String::from_iter(text.chars().take(length));
            let (end, raised) = kept
                .char_indices()
                .rev()
                .find_map(|(at, c)| Some((at, (c..=char::MAX).nth(1)?)))?;
            Some(format!("{}{raised}", &kept[..end]).into())
        }
        (Value::Binary(bytes), Type::Binary) if bytes.len() > length => {
            let end = bytes[..length].iter().rposition(|&byte| byte < u8::MAX)?;
            Some([&bytes[..end], &[bytes[end] + 1]].concat())
        }
        _ => Some(value.to_bytes()),
    }
}
