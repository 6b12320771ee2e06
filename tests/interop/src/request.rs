//! What the tests ask of an engine. model.py describes the table and its files.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Deserialize)]
pub struct Request {
    /// A folder, or a table's metadata file.
    pub path: String,
    #[serde(flatten)]
    pub verb: Verb,
}

#[derive(Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case")]
pub enum Verb {
    Manifests,
    Create {
        version: u32,
        schema: Json,
        spec: Json,
        properties: HashMap<String, String>,
    },
    Commit(Change),
    /// Stages a change, and applies it to the metadata file `onto`.
    Stage {
        change: Change,
        onto: String,
    },
    Plan {
        snapshot: i64,
        at_least: Option<(String, Json)>,
    },
    Rows {
        snapshot: i64,
        at_least: Option<(String, Json)>,
    },
    Verify {
        snapshot: i64,
    },
    Groups,
    Appends {
        start: i64,
        inclusive: bool,
        end: i64,
    },
    AsOf {
        time: i64,
    },
    Details,
    Constants,
    Residuals(crate::residuals::Request),
    Normalize {
        schema: Json,
        filters: Vec<String>,
    },
}

#[derive(Deserialize)]
pub struct Change {
    pub adds: Vec<File>,
    pub deletes: Vec<File>,
    pub removes: Vec<String>,
    pub vectors: BTreeMap<String, Vec<u64>>,
    pub includes_position_deletes: bool,
    pub branch: String,
    pub compaction: bool,
}

#[derive(Deserialize)]
pub struct File {
    pub content: u8,
    pub path: String,
    pub size: i64,
    pub country: Option<String>,
    pub day: i32,
    /// Of the rows that it holds or deletes, in order.
    pub ids: Vec<i64>,
    pub referenced: Option<String>,
    pub split_offsets: Vec<i64>,
}
