//! The `iceberg-manifest` command, run as a process.
#![cfg(feature = "cli")]

#[allow(dead_code, unreachable_pub)]
#[path = "../codec/support/mod.rs"]
mod support;

#[allow(dead_code, unreachable_pub)]
#[path = "../planner/support/mod.rs"]
mod tables;

mod shell;

mod add;
mod cat;
mod commit;
mod conventions;
mod index;
mod maintain;
#[cfg(target_os = "linux")]
mod memory;
mod plan;
mod rewrite;
mod scans;
mod verify;
