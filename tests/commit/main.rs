//! Transactions, catalogs and deletion vectors, through the public API.

#[allow(dead_code, unreachable_pub)]
#[path = "../planner/support/mod.rs"]
mod tables;

mod support;

mod blocks;
mod catalog;
mod conflicts;
mod faults;
mod foreign;
mod index;
mod manifests;
mod metadata;
mod model;
mod processes;
mod puffin;
mod races;
mod refusals;
mod released;
mod simulation;
mod snapshots;
mod statistics;
mod vectors;
