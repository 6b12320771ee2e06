//! The `rewrite` command.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use clap::Args;
use iceberg_manifest::{
    Codec, Error, ErrorKind, FileHeader, FileKind, FormatVersion, ManifestListReader,
    ManifestListWriter, ManifestReader, ManifestWriter, WriteOptions,
};

use crate::failure::{Failure, InFile, Outcome};
use crate::flags::{FixedForm, Reading};
use crate::{location, terminal, values};

#[derive(Args)]
pub(crate) struct Rewrite {
    /// A manifest or a manifest list
    #[arg(value_name = "IN", value_parser = location::parser())]
    input: PathBuf,
    /// The new file, which appears whole or not at all
    #[arg(value_name = "OUT", value_parser = location::parser())]
    output: PathBuf,
    /// null, deflate, zstandard (or zstd) or snappy
    #[arg(long, default_value_t)]
    codec: Codec,
    /// 0 to 12 for deflate, 1 to 22 for zstandard [default: a fast one]
    #[arg(long)]
    level: Option<u32>,
    /// 1, 2 or 3 [default: that of IN]
    #[arg(long, value_name = "VERSION", value_parser = values::format_version)]
    format_version: Option<FormatVersion>,
    /// How to write fixed[N] partition values [default: as IN has them]
    #[arg(long, value_name = "FORM")]
    fixed_encoding: Option<FixedForm>,
    #[command(flatten)]
    reading: Reading,
}

impl Rewrite {
    pub(crate) fn run(&self) -> Outcome {
        let bytes = fs::read(&self.input).in_file(&self.input)?;
        let header =
            FileHeader::with_options(&bytes, &self.reading.options()).in_file(&self.input)?;
        let version = self.format_version.unwrap_or(header.format_version());
        let mut options = WriteOptions::new().codec(self.codec);
        if let Some(level) = self.level {
            options = options.level(level);
        }
        write_atomically(&self.output, |out| match header.kind() {
            FileKind::ManifestList => self.copy_list(&bytes, version, &options, out),
            _ => self.copy_manifest(&bytes, version, &options, out),
        })
    }

    fn copy_manifest(
        &self,
        bytes: &[u8],
        version: FormatVersion,
        options: &WriteOptions,
        out: &File,
    ) -> Outcome {
        let mut reader =
            ManifestReader::with_options(bytes, &self.reading.options()).in_file(&self.input)?;
        let metadata = reader.metadata().and_then(|metadata| metadata.with_format_version(version));
        let mut metadata = metadata.in_file(&self.input)?;
        if let Some(form) = self.fixed_encoding {
            metadata = metadata.with_fixed_encoding(form.into());
        }
        let mut writer = ManifestWriter::with_options(out, &metadata, options).map_err(usage)?;
        let progress = terminal::progress("entries");
        while let Some(entry) = reader.next_entry().in_file(&self.input)? {
            self.attribute_error(writer.write(&entry))?;
            progress.inc(1);
        }
        drop(progress);
        terminal::report_skipped(&self.input, reader.skipped());
        self.attribute_error(writer.finish().map(drop))
    }

    fn copy_list(
        &self,
        bytes: &[u8],
        version: FormatVersion,
        options: &WriteOptions,
        out: &File,
    ) -> Outcome {
        let mut reader = ManifestListReader::with_options(bytes, &self.reading.options())
            .in_file(&self.input)?;
        let metadata = reader.metadata().with_format_version(version);
        let mut writer =
            ManifestListWriter::with_options(out, &metadata, options).map_err(usage)?;
        for manifest in &mut reader {
            self.attribute_error(writer.write(&manifest.in_file(&self.input)?))?;
        }
        terminal::report_skipped(&self.input, reader.skipped());
        self.attribute_error(writer.finish().map(drop))
    }

    /// Names the file at fault in a write error: the input if an entry was refused, and otherwise
    /// the output.
    fn attribute_error(&self, written: Result<(), Error>) -> Outcome {
        let refused = written.as_ref().is_err_and(|error| error.kind() == ErrorKind::InvalidInput);
        written.in_file(if refused { &self.input } else { &self.output })
    }
}

fn usage(error: Error) -> Failure {
    Failure::Usage(error.to_string())
}

/// Writes a temporary file next to `path` and renames it, so that `path` is never half written.
fn write_atomically(path: &Path, write: impl FnOnce(&File) -> Outcome) -> Outcome {
    // Follow a symbolic link, and never replace a device or a pipe with a regular file.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Err("not a regular file").in_file(path);
    }
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty());
    // tempfile would make the file private to its owner. This gives it the usual permissions.
    let temporary = tempfile::Builder::new()
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path));
    let temporary = temporary.in_file(path)?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions()).in_file(path)?;
    }
    write(temporary.as_file())?;
    temporary.as_file().sync_all().in_file(path)?;
    temporary.persist(&target).map(drop).in_file(path)
}
