//! The `cat` command.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use clap::Args;
use iceberg_manifest::{
    Field, FileHeader, FileKind, ManifestFile, ManifestListReader, ManifestReader, PuffinReader,
    Table,
};
use serde::Serialize;

use crate::failure::{InFile, Outcome};
use crate::flags::Reading;
use crate::json::{Lines, Object, Text};
use crate::location::{self, Store};
use crate::records::{BlobJson, Columns, EntryJson, ManifestJson};
use crate::terminal;

/// How much of a manifest is read to learn the types of its partitions.
const HEADER_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub(crate) struct Cat {
    /// A manifest, a manifest list or a Puffin file
    #[arg(value_parser = location::parser())]
    file: PathBuf,
    /// Print values as stored: column ids for names, and bounds in hex
    #[arg(long)]
    raw: bool,
    /// Print the header's keys, the codec, and the blocks with their sizes
    #[arg(long, conflicts_with = "raw")]
    header: bool,
    /// The table that the file belongs to, whose storage reads it
    #[arg(long, value_parser = location::parser())]
    table: Option<PathBuf>,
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
        let table = self.table.as_ref().map(|table| self.store.table(table)).transpose()?;
        let bytes = match (&table, location::remote(&self.file)) {
            (Some(table), Some(url)) => table.storage().read(url).in_file(&self.file)?,
            _ => self.store.read(&self.file)?,
        };
        if bytes.starts_with(b"PFA1") {
            return self.print_puffin(&bytes);
        }
        let header =
            FileHeader::with_options(&bytes, &self.reading.options()).in_file(&self.file)?;
        let mut lines = Lines::new();
        match header.kind() {
            _ if self.header => self.print_header(&header, bytes.len(), &mut lines)?,
            FileKind::ManifestList => self.print_list(&bytes, table.as_ref(), &mut lines)?,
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

    fn print_puffin(&self, bytes: &[u8]) -> Outcome {
        let (reader, mut lines) = (PuffinReader::new(bytes).in_file(&self.file)?, Lines::new());
        if self.header {
            let (blobs, header) = (reader.blobs().len(), reader.properties());
            lines.print(&serde_json::json!({"kind": "puffin", "file_bytes": bytes.len(), "blobs": blobs, "header": header}))?;
        }
        for blob in reader.blobs().iter().filter(|_| !self.header) {
            let vector =
                (blob.blob_type() == "deletion-vector-v1").then(|| reader.read_vector(blob));
            match vector.transpose() {
                Err(error) if self.reading.salvage => {
                    terminal::report_skipped(&self.file, &[error])
                }
                vector => lines.print(&BlobJson(blob, vector.in_file(&self.file)?))?,
            }
        }
        Ok(lines.finish()?)
    }

    /// A list does not have the types of its summaries. The table does, and so does the manifest,
    /// which is looked for beside the list.
    fn partition_type(&self, manifest: &ManifestFile, table: Option<&Table>) -> Option<Vec<Field>> {
        if let Some(metadata) = table.map(Table::metadata) {
            return Some(metadata.partition_type(metadata.spec(manifest.partition_spec_id())?));
        }
        let beside = self.file.with_file_name(Path::new(manifest.manifest_path()).file_name()?);
        let start =
            self.store.storage(&beside).ok()?.read_range(beside.to_str()?, 0, HEADER_BYTES).ok()?;
        Some(ManifestReader::new(&start).ok()?.partition_type().to_vec())
    }

    fn print_list(&self, bytes: &[u8], table: Option<&Table>, lines: &mut Lines) -> Outcome {
        let mut reader =
            ManifestListReader::with_options(bytes, &self.reading.options()).in_file(&self.file)?;
        let mut types = HashMap::new();
        for manifest in &mut reader {
            let manifest = manifest.in_file(&self.file)?;
            let look_up = || {
                (!self.raw)
                    .then(|| self.partition_type(&manifest, table))
                    .flatten()
                    .unwrap_or_default()
            };
            lines.print(&ManifestJson(
                &manifest,
                types.entry(manifest.partition_spec_id()).or_insert_with(look_up),
            ))?;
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
