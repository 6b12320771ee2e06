//! The `cat` command.

use std::path::PathBuf;

use clap::Args;
use iceberg_manifest::{FileHeader, FileKind, ManifestListReader, ManifestReader};
use serde::Serialize;

use crate::failure::{InFile, Outcome};
use crate::flags::Reading;
use crate::json::{Lines, Object, Text};
use crate::location::{self, Store};
use crate::records::{Columns, EntryJson, ManifestJson};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Cat {
    /// A manifest or a manifest list
    #[arg(value_parser = location::parser())]
    file: PathBuf,
    /// Print values as stored: column ids for names, and bounds in hex
    #[arg(long)]
    raw: bool,
    /// Print the header's keys, the codec, and the blocks with their sizes
    #[arg(long, conflicts_with = "raw")]
    header: bool,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Serialize)]
struct BlockJson {
    offset: u64,
    entries: u64,
    stored_bytes: u64,
    uncompressed_bytes: u64,
}

#[derive(Serialize)]
struct HeaderJson<C, P> {
    kind: &'static str,
    format_version: u32,
    codec: C,
    file_bytes: usize,
    entries: u64,
    header: P,
    blocks: Vec<BlockJson>,
}

impl Cat {
    pub(crate) fn run(&self) -> Outcome {
        let bytes = self.store.read(&self.file)?;
        let header =
            FileHeader::with_options(&bytes, &self.reading.options()).in_file(&self.file)?;
        let mut lines = Lines::new();
        match header.kind() {
            _ if self.header => self.print_header(&header, bytes.len(), &mut lines)?,
            FileKind::ManifestList => self.print_list(&bytes, &mut lines)?,
            _ => self.print_manifest(&bytes, &mut lines)?,
        }
        Ok(lines.finish()?)
    }

    fn print_manifest(&self, bytes: &[u8], lines: &mut Lines) -> Outcome {
        let reader =
            ManifestReader::with_options(bytes, &self.reading.options()).in_file(&self.file)?;
        let columns = if self.raw { Columns::default() } else { Columns::of(&reader) };
        let mut reader = reader.without_inheritance();
        let progress = terminal::progress_beside_output("entries");
        while let Some(entry) = reader.next_entry().in_file(&self.file)? {
            lines.print(&EntryJson(&entry, &columns))?;
            progress.inc(1);
        }
        drop(progress);
        terminal::report_skipped(&self.file, reader.skipped());
        Ok(())
    }

    fn print_list(&self, bytes: &[u8], lines: &mut Lines) -> Outcome {
        let mut reader =
            ManifestListReader::with_options(bytes, &self.reading.options()).in_file(&self.file)?;
        for manifest in &mut reader {
            lines.print(&ManifestJson(&manifest.in_file(&self.file)?))?;
        }
        terminal::report_skipped(&self.file, reader.skipped());
        Ok(())
    }

    /// Prints the header and the readable blocks even if the file is damaged, since that is when
    /// they are most useful. The damage is reported afterwards.
    fn print_header(
        &self,
        header: &FileHeader<'_>,
        file_bytes: usize,
        lines: &mut Lines,
    ) -> Outcome {
        let (mut blocks, mut damage) = (Vec::new(), Vec::new());
        for block in header.blocks() {
            match block {
                Ok(block) => blocks.push(BlockJson {
                    offset: block.offset,
                    entries: block.entries,
                    stored_bytes: block.stored_bytes,
                    uncompressed_bytes: block.uncompressed_bytes,
                }),
                Err(error) => damage.push(error),
            }
            if !damage.is_empty() && !self.reading.salvage {
                break;
            }
        }
        let text = String::from_utf8_lossy;
        let properties: Vec<_> =
            header.properties().map(|(key, value)| (text(key), text(value))).collect();
        lines.print(&HeaderJson {
            kind: if header.kind() == FileKind::ManifestList {
                "manifest_list"
            } else {
                "manifest"
            },
            format_version: header.format_version().number(),
            codec: Text(header.codec()),
            file_bytes,
            entries: blocks.iter().fold(0, |sum: u64, block| sum.saturating_add(block.entries)),
            header: Object(properties.into_iter()),
            blocks,
        })?;
        match damage.first() {
            Some(error) if !self.reading.salvage => Err(error).in_file(&self.file),
            _ => {
                terminal::report_skipped(&self.file, &damage);
                Ok(())
            }
        }
    }
}
