//! The table properties that commits and scans obey, with Java's names and defaults.
//!
//! Each is parsed only where it is used, so a bad value stops only the work that depends on it.
//! Whatever Java accepts is accepted here too.

use std::collections::BTreeMap;
use std::time::Duration;

use super::TableMetadata;
use crate::compress::Codec;
use crate::error::{Error, Result, ensure, err, quoted};
use crate::manifest::WriteOptions;
use crate::storage::Location;

/// Typed access to a table's properties.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Properties<'a> {
    location: &'a str,
    values: &'a BTreeMap<String, String>,
}

/// The property that gives ids to the columns of files that were written without.
pub(crate) const NAME_MAPPING: &str = "schema.name-mapping.default";

/// How often, and after what waits, a commit that lost a race is tried again.
#[derive(Debug)]
pub(crate) struct RetryPolicy {
    pub(crate) retries: u32,
    pub(crate) min_wait: Duration,
    pub(crate) max_wait: Duration,
    pub(crate) total_timeout: Duration,
}

impl<'a> Properties<'a> {
    pub(crate) fn of(metadata: &'a TableMetadata) -> Self {
        Self { location: metadata.location(), values: metadata.properties() }
    }

    /// The same table with other properties.
    pub(crate) fn with(self, values: &'a BTreeMap<String, String>) -> Self {
        Self { values, ..self }
    }

    /// Parses them all, so that a new table never starts with a value that fails later.
    pub(crate) fn check_all(self) -> Result<()> {
        _ = self.write_options()?;
        self.manifest_target_bytes()?;
        self.min_count_to_merge()?;
        self.retry_policy()?;
        self.previous_versions_max()?;
        self.retention()?;
        self.gzips_metadata().map(drop)
    }

    /// Where manifests and manifest lists go.
    pub(crate) fn metadata_folder(self) -> String {
        self.folder("write.metadata.path", "metadata")
    }

    /// Where Puffin files go.
    pub(crate) fn data_folder(self) -> String {
        self.folder("write.data.path", "data")
    }

    /// How manifests and manifest lists are compressed.
    pub(crate) fn write_options(self) -> Result<WriteOptions> {
        let codec = self.parse("write.manifest.compression-codec", |name| match name {
            "gzip" => Some(Codec::Deflate),
            "uncompressed" => Some(Codec::Null),
            other => other.parse().ok(),
        })?;
        let codec = codec.unwrap_or_default();
        // The inner `None` is the codec's default level.
        let level = |text: &str| match (codec, text.parse::<i32>()) {
            (Codec::Deflate, Ok(-1)) | (Codec::Zstandard, Ok(0)) => Some(None),
            (Codec::Deflate, Ok(level @ 0..=12)) => Some(Some(level as u32)),
            // Zstandard takes any number, and its negative levels ask for speed.
            (Codec::Zstandard, Ok(level)) => Some(Some(level.clamp(1, 22) as u32)),
            (Codec::Deflate | Codec::Zstandard, _) => None,
            _ => Some(None),
        };
        let options = WriteOptions::for_tables().codec(codec);
        Ok(match self.parse("write.manifest.compression-level", level)?.flatten() {
            Some(level) => options.level(level),
            None => options,
        })
    }

    /// The size of new and merged manifests.
    pub(crate) fn manifest_target_bytes(self) -> Result<u64> {
        self.count("commit.manifest.target-size-bytes", 8 << 20)
    }

    /// How many small manifests must gather before they are merged, or `None` if merging is off.
    pub(crate) fn min_count_to_merge(self) -> Result<Option<u64>> {
        let merges = self.flag("commit.manifest-merge.enabled", true);
        merges.then(|| self.count("commit.manifest.min-count-to-merge", 100)).transpose()
    }

    pub(crate) fn retry_policy(self) -> Result<RetryPolicy> {
        let millis = |key, default| self.count(key, default).map(Duration::from_millis);
        Ok(RetryPolicy {
            retries: self.count("commit.retry.num-retries", 4)?.try_into().unwrap_or(u32::MAX),
            min_wait: millis("commit.retry.min-wait-ms", 100)?,
            max_wait: millis("commit.retry.max-wait-ms", 60_000)?,
            total_timeout: millis("commit.retry.total-timeout-ms", 1_800_000)?,
        })
    }

    /// How many earlier metadata files the metadata log names: at least one.
    pub(crate) fn previous_versions_max(self) -> Result<u64> {
        Ok(self.count("write.metadata.previous-versions-max", 100)?.max(1))
    }

    /// Whether metadata files that have left the metadata log are deleted.
    pub(crate) fn deletes_old_metadata(self) -> bool {
        self.flag("write.metadata.delete-after-commit.enabled", false)
    }

    /// What holds for a branch or tag that has no setting of its own: how many snapshots to keep,
    /// for how many milliseconds, and for how long to keep the ref itself.
    pub(crate) fn retention(self) -> Result<[i64; 3]> {
        let number =
            |key, default| Ok::<_, Error>(self.count(key, default)?.try_into().unwrap_or(i64::MAX));
        Ok([
            number("history.expire.min-snapshots-to-keep", 1)?,
            number("history.expire.max-snapshot-age-ms", 5 * 86_400_000)?,
            number("history.expire.max-ref-age-ms", u64::MAX)?,
        ])
    }

    /// Refuses to expire snapshots or delete files if other tables may share the files.
    pub(crate) fn check_gc_enabled(self) -> Result<()> {
        let why = "`gc.enabled` is false, so other tables may need this one's files";
        ensure!(self.flag("gc.enabled", true), InvalidInput, "{why}");
        Ok(())
    }

    pub(crate) fn gzips_metadata(self) -> Result<bool> {
        let gzips = self.parse("write.metadata.compression-codec", |name| match name {
            "none" => Some(false),
            "gzip" => Some(true),
            _ => None,
        })?;
        Ok(gzips.unwrap_or(false))
    }

    /// A relative path is taken from the table's location, and never from the working folder.
    fn folder(self, key: &str, default_name: &str) -> String {
        let table = self.location.trim_end_matches('/');
        let Some(text) = self.values.get(key) else {
            return format!("{table}/{default_name}");
        };
        let folder = Location::new(text);
        // Where the table's location is relative too, the path may already start with it.
        let root = Location::new(table);
        if !folder.is_relative() || (root.is_relative() && folder.strip_prefix(root).is_some()) {
            return text.trim_end_matches('/').to_owned();
        }
        std::iter::once(table).chain(folder.segments()).collect::<Vec<_>>().join("/")
    }

    /// As in Java, anything but `true` is false.
    fn flag(self, key: &str, default: bool) -> bool {
        let text = self.values.get(key);
        text.map_or(default, |text| text.trim().eq_ignore_ascii_case("true"))
    }

    /// Java takes negative numbers, which then act as zero does.
    pub(crate) fn count(self, key: &str, default: u64) -> Result<u64> {
        let number = self.parse(key, |text| text.parse::<i128>().ok()?.max(0).try_into().ok())?;
        Ok(number.unwrap_or(default))
    }

    pub(crate) fn positive(self, key: &str, default: u64) -> Result<u64> {
        Ok(self
            .parse(key, |text| text.parse().ok().filter(|&number| number > 0))?
            .unwrap_or(default))
    }

    fn parse<T>(self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let parse = |text: &String| {
            parse(&text.trim().to_ascii_lowercase()).ok_or_else(|| {
                err!(InvalidInput, "the table property `{key}` cannot be {}", quoted(text))
            })
        };
        self.values.get(key).map(parse).transpose()
    }
}
