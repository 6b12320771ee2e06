//! The plans and schemas that this process has made.
//!
//! Making either takes longer than reading or writing a small manifest, and a table's files share a
//! few of them.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Plan, RecordSchema};
use crate::error::Result;
use crate::types::{Field, FormatVersion};

/// These bound each cache at a few megabytes. Java's schema takes 4 KB.
const MAX_ITEMS: usize = 32;
const MAX_SCHEMA_BYTES: usize = 32 << 10;

/// The most recently used comes first.
struct Recent<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K, V> Recent<K, V> {
    /// `make` gives no key for a value that is too large to keep.
    fn get(
        &self,
        is_wanted: impl Fn(&K) -> bool,
        make: impl FnOnce() -> Result<(Option<K>, V)>,
    ) -> Result<Arc<V>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut items = lock();
        if let Some(index) = items.iter().position(|(key, _)| is_wanted(key)) {
            items[..=index].rotate_right(1);
            return Ok(Arc::clone(&items[0].1));
        }
        drop(items);

        let (key, value) = make().map(|(key, value)| (key, Arc::new(value)))?;
        if let Some(key) = key {
            let mut items = lock();
            items.truncate(MAX_ITEMS - 1);
            items.insert(0, (key, Arc::clone(&value)));
        }
        Ok(value)
    }
}

pub(crate) fn plan_for(schema: &[u8], max_nesting: usize) -> Result<Arc<Plan>> {
    static PLANS: Recent<(usize, Vec<u8>), Plan> = Recent(Mutex::new(Vec::new()));
    let make = || {
        let key = (schema.len() <= MAX_SCHEMA_BYTES).then(|| (max_nesting, schema.into()));
        Ok((key, Plan::compile(schema, max_nesting)?))
    };
    PLANS.get(|key| key.0 == max_nesting && key.1 == schema, make)
}

pub(crate) fn entry_schema(
    version: FormatVersion,
    partition: &[Field],
) -> Result<Arc<RecordSchema>> {
    static SCHEMAS: Recent<(FormatVersion, Vec<Field>), RecordSchema> =
        Recent(Mutex::new(Vec::new()));
    let make = || {
        let schema = RecordSchema::manifest_entry(version, partition)?;
        Ok(((schema.avro.len() <= MAX_SCHEMA_BYTES).then(|| (version, partition.into())), schema))
    };
    SCHEMAS.get(|key| key.0 == version && key.1 == partition, make)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_is_compiled_once_for_each_limit() {
        let schema = RecordSchema::manifest_file(FormatVersion::V2).unwrap().avro;
        let first = plan_for(schema.as_bytes(), 77).unwrap();
        assert!(Arc::ptr_eq(&first, &plan_for(schema.clone().as_bytes(), 77).unwrap()));
        assert!(plan_for(schema.as_bytes(), 3).is_err());
    }
}
