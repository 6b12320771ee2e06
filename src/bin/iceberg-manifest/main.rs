//! The `iceberg-manifest` command: a thin layer over the crate's public API.

mod cat;
mod changes;
mod commit;
mod failure;
mod flags;
mod index;
mod json;
mod location;
mod plan;
mod records;
mod rewrite;
mod scan;
mod stats;
mod terminal;
mod text;
mod transaction;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Inspect Apache Iceberg manifests, plan scans, check tables and commit to them.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print a manifest or manifest list as JSON lines
    Cat(cat::Cat),
    /// Decode a manifest or manifest list and encode it again
    Rewrite(rewrite::Rewrite),
    /// List the files that a scan of a table must read
    Plan(plan::Plan),
    /// Count files and rows, and find columns' minimums and maximums, from metadata alone
    Stats(stats::Stats),
    /// List the files that snapshots added, removed or deleted rows from
    Changes(changes::ChangesCommand),
    /// Check a snapshot's manifests against its manifest list and each other
    Verify(verify::Verify),
    /// Add files, remove files and delete rows in one snapshot, and print it
    Commit(commit::Commit),
    /// Build or update the index from which a table is planned without inflating its manifests
    Index(index::IndexCommand),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Cat(cat) => cat.run(),
        Command::Rewrite(rewrite) => rewrite.run(),
        Command::Plan(plan) => plan.run(),
        Command::Stats(stats) => stats.run(),
        Command::Changes(changes) => changes.run(),
        Command::Verify(verify) => verify.run(),
        Command::Commit(commit) => commit.run(),
        Command::Index(index) => index.run(),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
