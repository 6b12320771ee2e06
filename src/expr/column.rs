//! The columns that filters name.

use crate::types::Transform;

/// A column in a filter, by name or by field id, and perhaps a transform of it.
///
/// Values are converted to the column's type when the filter is used: any number suits any numeric
/// column, and text suits a date, time, timestamp or uuid.
///
/// ```
/// use iceberg_manifest::{Column, Transform};
///
/// assert_eq!("day(ts)".parse::<Column>()?, Column::new("ts").with_transform(Transform::Day));
/// assert!("a = 1 OR b".parse::<Column>().is_err());
///
/// let filter = Column::by_id(3).with_transform(Transform::Bucket(16)).eq(7);
/// assert_eq!(filter.to_string(), "bucket(16, field_id(3)) = 7");
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Column {
    pub(super) reference: Reference,
    pub(super) transform: Transform,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reference {
    /// The names of the enclosing structs, and then the column's own. It is never empty.
    Path(Vec<String>),
    FieldId(i32),
}

impl Column {
    /// The column with this name, in which dots lead into structs. Case matters unless the filter
    /// is bound with [`ignore_case`](super::BindOptions::ignore_case).
    pub fn new(name: &str) -> Self {
        Self::nested(name.split('.'))
    }

    /// The column reached through these fields, whose names may hold any character.
    pub fn nested(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut path: Vec<String> = names.into_iter().map(Into::into).collect();
        if path.is_empty() {
            path.push(String::new());
        }
        Self { reference: Reference::Path(path), transform: Transform::Identity }
    }

    /// The column with this field id, whatever it is called now.
    pub fn by_id(field_id: i32) -> Self {
        Self { reference: Reference::FieldId(field_id), transform: Transform::Identity }
    }

    /// Tests the result of a partition transform of the column, in place of any earlier transform.
    /// The table need not be partitioned by it. Years, months and hours count from 1970.
    pub fn with_transform(self, transform: Transform) -> Self {
        // An "unknown" transform that has a known name is that transform.
        Self { transform: transform.to_string().parse().unwrap_or(transform), ..self }
    }

    /// The names that lead to the column, unless it is given by id.
    pub fn path(&self) -> Option<&[String]> {
        match &self.reference {
            Reference::Path(path) => Some(path),
            Reference::FieldId(_) => None,
        }
    }

    /// The field id, unless the column is given by name.
    pub fn field_id(&self) -> Option<i32> {
        match self.reference {
            Reference::Path(_) => None,
            Reference::FieldId(id) => Some(id),
        }
    }

    /// The transform, which is [`Identity`](Transform::Identity) for a plain column.
    pub fn transform(&self) -> &Transform {
        &self.transform
    }
}
