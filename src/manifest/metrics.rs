//! Views of a file's metric maps, which decode as they are read.

use std::fmt;

use crate::error::Result;
use crate::record::{Array, Item, Items};
use crate::types::{Type, Value};

/// Defines a view of a map from column ids to `$value`.
macro_rules! metric_map {
    ($(#[$doc:meta])* $name:ident, $value:ty) => {
        $(#[$doc])*
        ///
        /// The view decodes on each use, so [`get`](Self::get) is a linear search. Two views are
        /// equal if they hold the same pairs in any order.
        ///
        /// There is an example at [`DataFile`](crate::DataFile).
        #[derive(Clone, Copy)]
        pub struct $name<'a>(Option<Items<'a, (i32, $value)>>);

        impl<'a> $name<'a> {
            #[inline(always)]
            pub(super) fn new(array: Option<Array<'a>>) -> Self {
                Self(array.map(Array::items))
            }

            /// The value for a column, if the writer recorded one.
            #[inline]
            pub fn get(self, column_id: i32) -> Option<$value> {
                self.0?.get(column_id)
            }

            /// Column ids and their values, in the writer's order.
            #[inline]
            pub fn iter(self) -> impl ExactSizeIterator<Item = (i32, $value)> + Clone + use<'a> {
                self.0.unwrap_or_default()
            }

            /// The number of columns that have a value.
            #[inline]
            pub fn len(self) -> usize {
                self.iter().len()
            }

            /// Whether no column has a value.
            #[inline]
            pub fn is_empty(self) -> bool {
                self.len() == 0
            }

            /// Whether the manifest has null for the whole map. A null map and an empty map both
            /// give no metrics, but they are not equal.
            #[inline]
            pub fn is_null(self) -> bool {
                self.0.is_none()
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                match (self.0, other.0) {
                    (Some(ours), Some(theirs)) => same_pairs(ours, theirs),
                    (ours, theirs) => ours.is_none() && theirs.is_none(),
                }
            }
        }

        impl Eq for $name<'_> {}

        impl fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.0 {
                    Some(pairs) => f.debug_map().entries(pairs).finish(),
                    None => f.write_str("null"),
                }
            }
        }
    };
}

metric_map! {
    /// A count or size for each column of a file.
    Counts, i64
}

metric_map! {
    /// A lower or upper bound for each column of a file.
    Bounds, &'a [u8]
}

impl<'a> Bounds<'a> {
    /// A column's bound as a value of `field_type`, which is the column's current type.
    ///
    /// # Errors
    /// As for [`Value::from_bytes`]. A planner should then go on without the bound.
    #[inline]
    pub fn value(self, column_id: i32, field_type: &Type) -> Result<Option<Value<'a>>> {
        self.get(column_id).map(|bytes| Value::from_bytes(field_type, bytes)).transpose()
    }
}

/// Compares two maps regardless of order. It sorts only if they differ in their stored order.
fn same_pairs<'a, T: Item<'a> + Ord + Copy>(ours: Items<'a, T>, theirs: Items<'a, T>) -> bool {
    let sorted = |items: Items<'a, T>| {
        let mut items: Vec<T> = items.collect();
        items.sort_unstable();
        items
    };
    ours.len() == theirs.len() && (ours.eq(theirs) || sorted(ours) == sorted(theirs))
}
