//! The `iceberg-manifest` command, run as a process.
#![cfg(feature = "cli")]

#[allow(dead_code, unreachable_pub)]
#[path = "../codec/support/mod.rs"]
mod support;

mod shell;

mod cat;
mod conventions;
mod rewrite;
