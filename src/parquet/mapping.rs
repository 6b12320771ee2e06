//! The name mapping that gives each column of a schema its own name.

use serde_json::{Value as Json, json};

use crate::table::details::MappedField;
use crate::types::Field;

pub(super) fn of(fields: &mut dyn Iterator<Item = &Field>) -> Vec<MappedField> {
    let mapped = |field: &Field| MappedField {
        field_id: Some(field.id()),
        names: vec![field.name().into()],
        fields: of(&mut field.field_type().children()),
    };
    fields.map(mapped).collect()
}

pub(super) fn to_json(mapping: &[MappedField]) -> Json {
    let object = |it: &MappedField| {
        let mut object = json!({"field-id": it.field_id, "names": it.names});
        if !it.fields.is_empty() {
            object["fields"] = to_json(&it.fields);
        }
        object
    };
    mapping.iter().map(object).collect()
}
