//! The `iceberg-manifest` command: a thin layer over the crate's public API.

mod cat;
mod commit;
mod failure;
mod json;
mod location;
mod plan;
mod records;
mod rewrite;
mod terminal;
mod text;
mod transaction;
mod verify;

use std::process::ExitCode;

use clap::{Args, Parser, Subcommand, ValueEnum};
use iceberg_manifest::{FixedEncoding, ReadOptions};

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
    /// Check a snapshot's manifests against its manifest list and each other
    Verify(verify::Verify),
    /// Add files, remove files and delete rows in one snapshot, and print it
    Commit(commit::Commit),
}

/// The flags of every command that reads a single file.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
struct Reading {
    /// Skip damaged blocks, and say what was lost
    #[arg(long)]
    salvage: bool,
    /// The most that one block may decompress to [default: 512 MiB]
    #[arg(long, value_name = "BYTES")]
    max_block_bytes: Option<usize>,
    /// The most that the header may take [default: 4 MiB]
    #[arg(long, value_name = "BYTES")]
    max_header_bytes: Option<usize>,
    /// How deep the record schema may nest [default: 128]
    #[arg(long, value_name = "LEVELS", value_parser = clap::value_parser!(u16).range(1..=256))]
    max_nesting: Option<u16>,
}

impl Reading {
    fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::new().salvage(self.salvage);
        if let Some(bytes) = self.max_block_bytes {
            options = options.max_block_bytes(bytes);
        }
        if let Some(bytes) = self.max_header_bytes {
            options = options.max_header_bytes(bytes);
        }
        if let Some(levels) = self.max_nesting {
            options = options.max_nesting(levels.into());
        }
        options
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum FixedForm {
    /// The bytes alone, which Java cannot read
    Spec,
    /// A length and the bytes, which only Java and this program read
    Java,
}

impl From<FixedForm> for FixedEncoding {
    fn from(form: FixedForm) -> Self {
        match form {
            FixedForm::Spec => Self::Spec,
            FixedForm::Java => Self::Java,
        }
    }
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Cat(cat) => cat.run(),
        Command::Rewrite(rewrite) => rewrite.run(),
        Command::Plan(plan) => plan.run(),
        Command::Verify(verify) => verify.run(),
        Command::Commit(commit) => commit.run(),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
