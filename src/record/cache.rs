//! Process-wide caches of decode plans and record schemas.
//!
//! Building either takes longer than reading or writing a small manifest, and the files of a table
//! share only a few distinct ones.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Plan, RecordSchema};
use crate::error::Result;
use crate::types::{Field, FormatVersion};

/// These two limits keep each cache to a few megabytes. Java's manifest schema takes 4 KB.
const MAX_ITEMS: usize = 32;
const MAX_SCHEMA_BYTES: usize = 32 << 10;

/// A small least-recently-used cache. Items are ordered from the most recently used.
struct LruCache<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K, V> LruCache<K, V> {
    /// Returns the value whose key matches `is_wanted`, or else builds one with `make` and caches
    /// it. `make` returns no key for a value that is too large to cache.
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
        // Building is slow, so other threads are not made to wait for it.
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

/// The decode plan for a file with this Avro schema.
pub(crate) fn plan_for(schema: &[u8], max_nesting: usize) -> Result<Arc<Plan>> {
    static PLANS: LruCache<(usize, Vec<u8>), Plan> = LruCache(Mutex::new(Vec::new()));
    let make = || {
        let key = (schema.len() <= MAX_SCHEMA_BYTES).then(|| (max_nesting, schema.into()));
        Ok((key, Plan::compile(schema, max_nesting)?))
    };
    PLANS.get(|key| key.0 == max_nesting && key.1 == schema, make)
}

/// The `manifest_entry` schema for a format version and partition type.
pub(crate) fn entry_schema(
    version: FormatVersion,
    partition: &[Field],
) -> Result<Arc<RecordSchema>> {
    static SCHEMAS: LruCache<(FormatVersion, Vec<Field>), RecordSchema> =
        LruCache(Mutex::new(Vec::new()));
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
