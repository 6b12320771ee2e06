//! The plans that this process has compiled.
//!
//! Compiling takes longer than reading a small manifest, and a table's files share a few schemas.

use std::sync::{Arc, Mutex, PoisonError};

use super::Plan;
use crate::error::Result;

/// These bound the cache at a few megabytes. Java's schema takes 4 KB.
const MAX_PLANS: usize = 32;
const MAX_SCHEMA_BYTES: usize = 32 << 10;

/// A schema's text and its plan.
type Compiled = (Box<[u8]>, Arc<Plan>);

/// The most recently used comes first.
static PLANS: Mutex<Vec<Compiled>> = Mutex::new(Vec::new());

pub(crate) fn plan_for(schema: &[u8], max_nesting: usize) -> Result<Arc<Plan>> {
    let lock = || PLANS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut plans = lock();
    let same = |text: &[u8], plan: &Plan| text == schema && plan.schema.max_nesting == max_nesting;
    if let Some(index) = plans.iter().position(|(text, plan)| same(text, plan)) {
        plans[..=index].rotate_right(1);
        return Ok(Arc::clone(&plans[0].1));
    }
    drop(plans);

    let plan = Arc::new(Plan::compile(schema, max_nesting)?);
    if schema.len() <= MAX_SCHEMA_BYTES {
        let mut plans = lock();
        plans.truncate(MAX_PLANS - 1);
        plans.insert(0, (schema.into(), Arc::clone(&plan)));
    }
    Ok(plan)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::RecordSchema;
    use crate::types::FormatVersion;

    #[test]
    fn a_schema_is_compiled_once_for_each_limit() {
        let schema = RecordSchema::manifest_file(FormatVersion::V2).unwrap().avro;
        let first = plan_for(schema.as_bytes(), 77).unwrap();
        assert!(Arc::ptr_eq(&first, &plan_for(schema.clone().as_bytes(), 77).unwrap()));
        assert!(plan_for(schema.as_bytes(), 3).is_err());
    }
}
