//! Sorting entries by partition in bounded memory.
//!
//! Entries gather in memory. Whenever that is full, they are sorted and written to a temporary file
//! as one run, and at the end the runs are merged. Entries of one partition keep their order.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};

use crate::compress::Codec;
use crate::error::{Error, Result, err, quoted};
use crate::manifest::{
    ManifestEntry, ManifestMetadata, ManifestReader, RollingManifestWriter, WriteOptions,
};
use crate::types::{Field, Value};

/// A run is stored as uncompressed manifests of this size. A merge holds one of them for each run.
const CHUNK_BYTES: u64 = 256 << 10;

/// A partition's values in their fields' current types, which makes them totally ordered.
#[derive(PartialEq, Eq)]
struct Tuple(Vec<Option<Value<'static>>>);

impl Ord for Tuple {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.partial_cmp(&other.0).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Tuple {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub(super) struct Sorter {
    pub(super) metadata: ManifestMetadata,
    fields: Vec<Field>,
    memory_bytes: usize,
    held: BTreeMap<Tuple, Vec<ManifestEntry<'static>>>,
    held_bytes: usize,
    file: Option<File>,
    runs: Vec<Run>,
}

/// Sorted entries: some in memory, and the offset and length in the file of each chunk after those.
struct Run {
    entries: VecDeque<ManifestEntry<'static>>,
    chunks: VecDeque<(u64, usize)>,
}

impl Sorter {
    pub(super) fn new(metadata: ManifestMetadata, fields: Vec<Field>, memory_bytes: usize) -> Self {
        let (held, runs) = Default::default();
        Self { metadata, fields, memory_bytes, held, held_bytes: 0, file: None, runs }
    }

    pub(super) fn push(&mut self, entry: ManifestEntry<'_>) -> Result<()> {
        let entry = entry.into_owned();
        // A vector that doubles may have as much room again.
        self.held_bytes += 2 * size_of_val(&entry) + entry.data_file().owned_bytes();
        self.held
            .entry(tuple(&entry, &self.fields)?)
            .or_insert_with(|| Vec::with_capacity(1))
            .push(entry);
        if self.held_bytes > self.memory_bytes {
            self.spill().map_err(|error| error.at("sorting in a temporary file"))?;
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let mut file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        let store = |bytes: Vec<u8>, _| {
            let offset = file.stream_position()?;
            file.write_all(&bytes)?;
            Ok::<_, Error>((offset, bytes.len()))
        };
        let options = WriteOptions::for_tables().codec(Codec::Null);
        let mut writer = RollingManifestWriter::new(&self.metadata, &options, CHUNK_BYTES, store);
        std::mem::take(&mut self.held)
            .into_values()
            .flatten()
            .try_for_each(|it| writer.write(&it))?;
        self.runs.push(Run { entries: VecDeque::new(), chunks: writer.finish()?.into() });
        self.held_bytes = 0;
        Ok(())
    }

    /// Passes on all the entries, in order.
    pub(super) fn finish(
        self,
        mut take: impl FnMut(&ManifestEntry<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { fields, held, file, mut runs, .. } = self;
        let mut held = held.into_values().flatten();
        let Some(file) = file else { return held.try_for_each(|entry| take(&entry)) };
        runs.push(Run { entries: held.collect(), chunks: VecDeque::new() });

        // The next partition of each run. Of equal ones, the earlier run's comes first.
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(run.peek(&file, &fields)?.map(|head| Reverse((head, index))));
        }
        while let Some(Reverse((_, index))) = heads.pop() {
            runs[index].entries.pop_front().iter().try_for_each(&mut take)?;
            heads.extend(runs[index].peek(&file, &fields)?.map(|head| Reverse((head, index))));
        }
        Ok(())
    }
}

impl Run {
    /// The partition of the next entry, which is read from the file if need be.
    fn peek(&mut self, mut file: &File, fields: &[Field]) -> Result<Option<Tuple>> {
        if self.entries.is_empty()
            && let Some((offset, length)) = self.chunks.pop_front()
        {
            let mut bytes = vec![0; length];
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut bytes)?;
            self.entries = ManifestReader::new(&bytes)?.into_entries().collect::<Result<_>>()?;
        }
        self.entries.front().map(|entry| tuple(entry, fields)).transpose()
    }
}

fn tuple(entry: &ManifestEntry<'_>, fields: &[Field]) -> Result<Tuple> {
    let file = entry.data_file();
    let values = file.partition().iter().zip(fields).map(|(value, field)| match value {
        Some(value) => value.into_owned().cast(field.field_type()).map(Some),
        None => Some(None),
    });
    let unfit =
        || err!(Corrupt, "{}: its partition does not suit its spec", quoted(file.file_path()));
    values.collect::<Option<_>>().map(Tuple).ok_or_else(unfit)
}
