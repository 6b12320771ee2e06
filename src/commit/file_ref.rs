//! Naming a file of the table.

use crate::manifest::DataFile;
use crate::types::Value;

/// The path of a file in the table and, if known, its partition.
///
/// A path alone means that every manifest must be searched. With the partition, most are skipped
/// by their summaries; a wrong one only costs time. Strings and [`DataFile`]s convert to this.
///
/// ```
#[doc = include_str!("../example_table.txt")]
/// let mut tx = table.transaction();
/// tx.remove_file("s3://bucket/table/data/a.parquet");
/// tx.remove_file(FileRef::new("s3://bucket/table/data/b.parquet", 0, [Some(Value::Date(19_723))]));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FileRef {
    pub(super) path: String,
    pub(super) partition: Option<SpecPartition>,
}

/// A partition tuple and its spec. Without an id, that is the table's default spec.
#[derive(Clone, Debug)]
pub(super) struct SpecPartition {
    pub(super) spec_id: Option<i32>,
    pub(super) values: Vec<Option<Value<'static>>>,
}

impl FileRef {
    /// The file at `path`, in this partition of the spec `spec_id`.
    pub fn new<'v>(
        path: impl Into<String>,
        spec_id: i32,
        partition: impl IntoIterator<Item = Option<Value<'v>>>,
    ) -> Self {
        Self { path: path.into(), partition: Some(SpecPartition::new(Some(spec_id), partition)) }
    }
}

impl SpecPartition {
    fn new<'v>(spec_id: Option<i32>, values: impl IntoIterator<Item = Option<Value<'v>>>) -> Self {
        let values = values.into_iter().map(|value| value.map(Value::into_owned)).collect();
        Self { spec_id, values }
    }

    pub(super) fn of(file: &DataFile<'_>) -> Self {
        Self::new(file.spec_id(), file.partition().iter())
    }
}

impl From<String> for FileRef {
    fn from(path: String) -> Self {
        Self { path, partition: None }
    }
}

impl From<&String> for FileRef {
    fn from(path: &String) -> Self {
        path.clone().into()
    }
}

impl From<&str> for FileRef {
    fn from(path: &str) -> Self {
        path.to_owned().into()
    }
}

impl From<&DataFile<'_>> for FileRef {
    fn from(file: &DataFile<'_>) -> Self {
        Self { path: file.file_path().into(), partition: Some(SpecPartition::of(file)) }
    }
}
