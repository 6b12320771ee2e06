//! Transactions, catalogs and deletion vectors, through the public API.

#[allow(dead_code, unreachable_pub)]
#[path = "../planner/support/mod.rs"]
mod tables;

mod support;

mod blocks;
mod catalog;
mod conflicts;
mod expiry;
mod faults;
mod foreign;
mod index;
mod manifests;
mod metadata;
mod model;
mod orphans;
mod overwrite;
mod processes;
mod puffin;
mod races;
mod refs;
mod refusals;
mod released;
mod rewrite;
mod simulation;
mod snapshots;
mod statistics;
mod upkeep;
mod vectors;
