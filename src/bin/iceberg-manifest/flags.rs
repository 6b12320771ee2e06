//! Flags that several commands share.

use clap::{Args, ValueEnum};
use iceberg_manifest::{FixedEncoding, ReadOptions};

/// The flags of every command that reads a single file.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub(crate) struct Reading {
    /// Skip damaged blocks, and say what was lost
    #[arg(long)]
    pub(crate) salvage: bool,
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
    pub(crate) fn options(&self) -> ReadOptions {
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
pub(crate) enum FixedForm {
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
