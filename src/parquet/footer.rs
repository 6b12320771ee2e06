//! Reading the footer of a Parquet file.

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};

use super::column::Column;
use crate::error::{Result, ensure, err};
use crate::storage::{Storage, in_file, in_parallel};

/// Most footers fit in this, and then take one read.
const FIRST_READ_BYTES: u64 = 64 << 10;
const MAX_FOOTER_BYTES: u64 = 256 << 20;

/// What the footer of a Parquet file says: its columns, their statistics, and its row groups.
///
/// There is an example in the [module](super).
#[derive(Clone, Debug)]
pub struct ParquetFile {
    pub(super) location: String,
    pub(super) size: i64,
    pub(super) record_count: i64,
    pub(super) split_offsets: Vec<i64>,
    pub(super) columns: Vec<Column>,
}

impl ParquetFile {
    /// Reads the footer of one file.
    ///
    /// # Errors
    /// If the file cannot be read, is not Parquet, is encrypted, has a footer over 256 MiB, or has a
    /// column of a type that Iceberg lacks.
    pub fn read(storage: &dyn Storage, location: &str) -> Result<Self> {
        let read = || {
            let size = storage.size(location)?;
            Self::new(location, size, &read_footer(storage, location, size)?)
        };
        read().map_err(in_file(location))
    }

    /// Reads the footers of many files, several at once.
    ///
    /// # Errors
    /// As for [`read`](Self::read), at the first file that fails.
    pub fn read_all(
        storage: &dyn Storage,
        locations: &[impl AsRef<str> + Sync],
    ) -> Result<Vec<Self>> {
        in_parallel(storage, locations, |location| Self::read(storage, location.as_ref()))
    }

    fn new(location: &str, size: u64, footer: &ParquetMetaData) -> Result<Self> {
        let groups = footer.row_groups();
        let is_summary = groups
            .iter()
            .flat_map(|it| it.columns())
            .any(|it| it.file_path().is_some_and(|path| !path.is_empty()));
        ensure!(!is_summary, InvalidInput, "it only describes rows that are in other files");
        let add = |sum: i64, group: &RowGroupMetaData| {
            sum.checked_add(group.num_rows()).filter(|&it| it >= sum)
        };
        let record_count = groups.iter().try_fold(0, add);
        let mut split_offsets =
            Vec::from_iter(groups.iter().filter(|it| it.num_rows() > 0).filter_map(start));
        split_offsets.sort_unstable();
        let size = i64::try_from(size).unwrap_or(i64::MAX);
        let is_inside = split_offsets.iter().all(|offset| (0..size).contains(offset));
        ensure!(is_inside, Corrupt, "a row group starts outside the file");
        Ok(Self {
            location: location.into(),
            size,
            record_count: record_count
                .ok_or_else(|| err!(Corrupt, "its count of rows is not valid"))?,
            split_offsets,
            columns: Column::read_all(footer)?,
        })
    }

    /// The location that a table will record.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// Has a table record another location than the one that the file was read from.
    #[must_use]
    pub fn with_location(self, location: impl Into<String>) -> Self {
        Self { location: location.into(), ..self }
    }

    /// The number of rows.
    pub fn record_count(&self) -> i64 {
        self.record_count
    }

    /// Whether its columns have Iceberg's field ids. Otherwise readers go by the table's name mapping.
    pub fn has_field_ids(&self) -> bool {
        self.columns.iter().any(|column| column.any(&|it| it.id.is_some()))
    }
}

/// Some writers give a dictionary offset of zero where there is no dictionary.
fn start(group: &RowGroupMetaData) -> Option<i64> {
    let first = group.columns().first()?;
    let data = first.data_page_offset();
    Some(first.dictionary_page_offset().filter(|offset| (1..data).contains(offset)).unwrap_or(data))
}

/// A file ends with its footer, the footer's length and four magic bytes.
fn read_footer(storage: &dyn Storage, location: &str, size: u64) -> Result<ParquetMetaData> {
    let not_parquet = || err!(Corrupt, "not a Parquet file, or one that is not yet whole");
    let read_last = |bytes: u64| storage.read_range(location, size - bytes, bytes);
    ensure!(size >= 12, Corrupt, "{}", not_parquet());
    let mut tail = read_last(size.min(FIRST_READ_BYTES))?;
    let length = match *tail.last_chunk().ok_or_else(not_parquet)? {
        [a, b, c, d, b'P', b'A', b'R', b'1'] => u32::from_le_bytes([a, b, c, d]),
        [.., b'P', b'A', b'R', b'E'] => return Err(err!(Unsupported, "it is encrypted")),
        [_, _, _, _, _, _, _, _] => return Err(not_parquet()),
    };
    let needed = u64::from(length) + 8;
    ensure!(needed <= size, Corrupt, "its footer is longer than the file");
    ensure!(needed <= MAX_FOOTER_BYTES, Limit, "its footer is over {} MiB", MAX_FOOTER_BYTES >> 20);
    if needed > tail.len() as u64 {
        tail = read_last(needed)?;
    }
    let start = tail.len().checked_sub(needed as usize).ok_or_else(not_parquet)?;
    ParquetMetaDataReader::decode_metadata(&tail[start..tail.len() - 8]).map_err(|error| {
        err!(Corrupt, "its footer is damaged: {}", error.to_string().escape_debug())
    })
}
