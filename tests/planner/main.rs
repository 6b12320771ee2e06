//! Planning and verifying, through the public API.

#[allow(dead_code, unreachable_pub)]
mod support;

mod counting;

#[cfg(feature = "arrow")]
mod arrow;
mod binding;
mod cache;
mod changes;
mod damaged;
mod deletes;
mod explain;
mod filter_json;
mod history;
mod index;
mod index_damage;
mod interruptions;
mod java;
mod jobs;
mod locations;
mod memory;
mod metadata;
mod parser;
mod pruning;
mod reads;
mod rows;
mod shards;
mod splits;
mod stats;
mod steering;
mod tasks;
mod transforms;
mod verify;
mod verify_files;
