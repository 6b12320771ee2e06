//! Any bytes as the index of a sound table. A build for fuzzing ignores the index's checksums, so
//! the plan may be wrong or fail, but nothing may panic, hang or take much memory.
//!
//! The input is a byte that chooses the filter, the root's length in two bytes, the root, and the
//! segment.

use std::io;
use std::sync::{Arc, LazyLock};

use iceberg_manifest::index::{Index, IndexOptions};
use iceberg_manifest::*;

use crate::tables::*;

const FILTERS: [&str; 5] = [
    "true",
    "i < 3 OR s LIKE 'k1%'",
    "d >= 7.5 AND m < 20",
    "i IN (5, 50)",
    "s IS NULL OR d IS NAN",
];

/// Enough files for filters to compare keys, and every kind of delete.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let file = |n: i64| {
        let [i, d, m] = [n.to_le_bytes().to_vec(), (n as f64).to_le_bytes().into(), vec![n as u8]];
        let bounds = [(1, i), (2, d), (3, format!("k{n}").into()), (4, m)];
        let file = bounded(n, 0, 0).with_partition([Some(Value::Long(0))]);
        file.with_lower_bounds(bounds.clone()).with_upper_bounds(bounds).with_split_offsets([4])
    };
    let mut builder = TableBuilder::new(V3, "i long; d double; s string; m decimal(9,0)");
    builder.partition_by("truncate[100] i").add((0..50).map(file)).add([file(50)]).commit();
    let vector = vector("v", 4, "5").with_partition(file(0).partition().iter());
    builder.add([equality_deletes(file(2)), position_deletes(file(1)), vector]).commit().table()
});

/// An index with one segment, whatever name the root gives it. Writes go nowhere.
#[derive(Debug)]
struct Files {
    root: Vec<u8>,
    segment: Vec<u8>,
}

impl Storage for Files {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        Ok(if location.ends_with("root") { &self.root } else { &self.segment }.clone())
    }

    fn create(&self, _: &str, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn overwrite(&self, _: &str, _: &[u8]) -> io::Result<()> {
        Ok(())
    }
}

pub fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let (index, storage) = new_index();
    TABLE.update_index(&index, &IndexOptions::new()).unwrap();
    let files = Vec::from_iter(storage.locations().iter().map(|it| storage.get(it)));
    let [segment, root] = files.try_into().unwrap();
    let length = (root.len() as u16).to_le_bytes();
    (0..FILTERS.len() as u8).map(move |filter| [&[filter][..], &length, &root, &segment].concat())
}

/// Returns how many manifests the index served.
pub fn check(input: &[u8]) -> u64 {
    let Some((&[filter, low, high], rest)) = input.split_first_chunk() else { return 0 };
    let (root, segment) = rest.split_at(rest.len().min(u16::from_le_bytes([low, high]).into()));
    let files = Files { root: root.into(), segment: segment.into() };
    let index = Index::at("index").with_storage(Arc::new(files));

    _ = TABLE.update_index(&index, &IndexOptions::new().threads(1));
    let scan = scan(&TABLE, FILTERS[usize::from(filter) % FILTERS.len()]).index(&index);
    let mut tasks = scan.explain(true).residuals(true).keep_statistics([3]).plan().unwrap();
    tasks.by_ref().flatten().for_each(|task| _ = format!("{task:?}"));
    tasks.report().data.manifests_served_by_index
}
