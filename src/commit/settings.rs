//! The table properties that a commit obeys, with Java's names and defaults.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use crate::avro::Codec;
use crate::error::{Result, err, quoted};
use crate::manifest::WriteOptions;
use crate::table::TableMetadata;

#[derive(Debug)]
pub(crate) struct Settings {
    pub(super) metadata_folder: String,
    pub(super) data_folder: String,
    pub(super) write_options: WriteOptions,
    pub(super) target_bytes: u64,
    /// `None` if merging is off.
    pub(super) min_count_to_merge: Option<usize>,
    pub(crate) retries: u32,
    pub(crate) min_wait: Duration,
    pub(crate) max_wait: Duration,
    pub(crate) total_timeout: Duration,
    pub(crate) previous_versions: usize,
    pub(crate) deletes_old_metadata: bool,
    pub(crate) zips_metadata: bool,
}

impl Settings {
    pub(crate) fn of(metadata: &TableMetadata) -> Result<Self> {
        let properties = Properties(metadata.properties());
        let folder = |key: &str, name: &str| match metadata.properties().get(key) {
            Some(folder) => folder.trim_end_matches('/').to_owned(),
            None => format!("{}/{name}", metadata.location().trim_end_matches('/')),
        };
        let millis = |key, default| properties.get(key, default).map(Duration::from_millis);
        let min_count = properties.get("commit.manifest.min-count-to-merge", 100)?;
        Ok(Self {
            metadata_folder: folder("write.metadata.path", "metadata"),
            data_folder: folder("write.data.path", "data"),
            write_options: properties.write_options()?,
            target_bytes: properties.get("commit.manifest.target-size-bytes", 8 << 20)?,
            min_count_to_merge: properties
                .get("commit.manifest-merge.enabled", true)?
                .then_some(min_count),
            retries: properties.get("commit.retry.num-retries", 4)?,
            min_wait: millis("commit.retry.min-wait-ms", 100)?,
            max_wait: millis("commit.retry.max-wait-ms", 60_000)?,
            total_timeout: millis("commit.retry.total-timeout-ms", 1_800_000)?,
            previous_versions: properties.get("write.metadata.previous-versions-max", 100)?.max(1),
            deletes_old_metadata: properties
                .get("write.metadata.delete-after-commit.enabled", false)?,
            zips_metadata: properties
                .parse("write.metadata.compression-codec", |name| match name {
                    "none" => Some(false),
                    "gzip" => Some(true),
                    _ => None,
                })?
                .unwrap_or(false),
        })
    }
}

struct Properties<'a>(&'a BTreeMap<String, String>);

impl Properties<'_> {
    fn get<T: FromStr>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.parse(key, |text| text.parse().ok())?.unwrap_or(default))
    }

    fn parse<T>(&self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let parse = |text: &String| {
            parse(&text.trim().to_ascii_lowercase()).ok_or_else(|| {
                err!(InvalidInput, "the table property `{key}` cannot be {}", quoted(text))
            })
        };
        self.0.get(key).map(parse).transpose()
    }

    fn write_options(&self) -> Result<WriteOptions> {
        let codec = self.parse("write.manifest.compression-codec", |name| match name {
            "gzip" => Some(Codec::Deflate),
            "uncompressed" => Some(Codec::Null),
            other => other.parse().ok(),
        })?;
        let codec = codec.unwrap_or_default();
        let level = self.parse("write.manifest.compression-level", |text| text.parse().ok())?;
        let options = WriteOptions::new().codec(codec);
        Ok(match level.filter(|_| matches!(codec, Codec::Deflate | Codec::Zstandard)) {
            Some(level) => options.level(level),
            None => options,
        })
    }
}
