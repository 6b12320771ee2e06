//! The `iceberg-manifest` command: a thin layer over the crate's public API.

mod add;
mod cat;
mod changes;
mod commit;
mod delete;
mod failure;
mod flags;
mod index;
mod inspect;
mod json;
mod location;
mod maintain;
mod plan;
mod records;
mod refs;
mod report;
mod rewrite;
mod scan;
mod stats;
mod tables;
mod terminal;
mod text;
mod transaction;
mod typed;
mod values;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Inspect Apache Iceberg manifests, plan scans, commit to tables and keep them healthy.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Describe a table: its size, schema, partitioning and properties
    Info(inspect::Inspect),
    /// List a table's snapshots, oldest first
    Snapshots(inspect::Inspect),
    /// List a table's branches and tags
    Refs(inspect::Inspect),
    /// List a table's partitions, with their files, rows and sizes
    Partitions(inspect::Partitions),
    /// List the tables in a REST catalog
    Tables(tables::Tables),
    /// Print a manifest, manifest list or Puffin file as JSON lines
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
    /// Add Parquet files to a table where they lie, or make a table of them
    Add(add::Add),
    /// Remove the files whose rows all match a filter
    Delete(delete::Delete),
    /// Create, move or drop a tag
    Tag(refs::Tag),
    /// Create, move or drop a branch
    Branch(refs::Branch),
    /// Move the main branch back to an earlier snapshot
    Rollback(refs::Rollback),
    /// Set or remove table properties, or upgrade the format version
    Set(refs::Set),
    /// Expire old snapshots, and delete the files that only they reached
    Expire(maintain::Expire),
    /// List the files in a table's folder that nothing reaches, or delete them
    Orphans(maintain::Orphans),
    /// Rewrite manifests to the target size, in order of partition
    Optimize(maintain::Optimize),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

fn print_completions(shell: clap_complete::Shell) -> failure::Outcome {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "iceberg-manifest", &mut script);
    Ok(io::stdout().write_all(&script)?)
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
        Command::Info(inspect) => inspect.info(),
        Command::Snapshots(inspect) => inspect.snapshots(),
        Command::Refs(inspect) => inspect.refs(),
        Command::Partitions(partitions) => partitions.run(),
        Command::Tables(tables) => tables.run(),
        Command::Add(add) => add.run(),
        Command::Delete(delete) => delete.run(),
        Command::Tag(tag) => tag.run(None),
        Command::Branch(branch) => branch.run(),
        Command::Rollback(rollback) => rollback.run(),
        Command::Set(set) => set.run(),
        Command::Expire(expire) => expire.run(),
        Command::Orphans(orphans) => orphans.run(),
        Command::Optimize(optimize) => optimize.run(),
        Command::Completions { shell } => print_completions(shell),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}

#[test]
fn the_arguments_are_consistent() {
    Cli::command().debug_assert();
}
