//! Sums over entries, to show that readers agree and to keep their work from being optimised out.
//!
//! A digest adds up a term for each value of an entry, and then the entries, so it depends on the
//! order of neither.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::Wrapping;

use iceberg_manifest::{ManifestReader, Metric, Value};

use super::{File, Manifest, Result};

pub(crate) type Sum = Wrapping<u64>;

/// The fields that have a column id or a position with each value.
#[derive(Clone, Copy)]
pub(crate) enum Tag {
    ColumnSize,
    ValueCount,
    NullCount,
    NanCount,
    Lower,
    Upper,
    Split,
    Scalar,
}

/// The fields that have one value.
pub(crate) struct Scalars {
    pub(crate) status: i32,
    pub(crate) snapshot_id: Option<i64>,
    /// From [`Digest::bytes`].
    pub(crate) path: i64,
    pub(crate) day: Option<i32>,
    pub(crate) bucket: Option<i32>,
    pub(crate) record_count: i64,
    pub(crate) size_in_bytes: i64,
    pub(crate) sort_order_id: Option<i32>,
}

pub(crate) trait Digest: Sized {
    /// The number that stands for a path or a bound.
    fn bytes(bytes: &[u8]) -> i64;

    fn term(tag: Tag, key: i32, value: i64) -> Sum;

    /// Ties the terms of one entry together.
    fn seal(terms: Sum) -> Sum;

    #[inline]
    fn map(tag: Tag, pairs: impl Iterator<Item = (i32, i64)>) -> Sum {
        pairs.map(|(key, value)| Self::term(tag, key, value)).sum()
    }

    #[inline]
    fn splits(offsets: impl Iterator<Item = i64>) -> Sum {
        Self::map(Tag::Split, (0..).zip(offsets))
    }

    /// The digest of an entry whose maps and split offsets add up to `terms`.
    #[inline]
    fn entry(scalars: Scalars, terms: Sum) -> Sum {
        let values = [
            scalars.status.into(),
            scalars.snapshot_id.unwrap_or(-1),
            scalars.path,
            scalars.day.unwrap_or(-1).into(),
            scalars.bucket.unwrap_or(-1).into(),
            scalars.record_count,
            scalars.size_in_bytes,
            scalars.sort_order_id.unwrap_or(-1).into(),
        ];
        Self::seal(terms + Self::map(Tag::Scalar, (0..).zip(values)))
    }
}

/// For timed runs: uses every id, number and length, and costs next to nothing.
pub(crate) struct Light;

impl Digest for Light {
    #[inline]
    fn bytes(bytes: &[u8]) -> i64 {
        bytes.len() as i64
    }

    #[inline]
    fn term(_: Tag, key: i32, value: i64) -> Sum {
        Wrapping((i64::from(key) ^ value) as u64)
    }

    #[inline]
    fn seal(terms: Sum) -> Sum {
        terms
    }
}

/// For checks: hashes every byte, with its field, column and entry.
pub(crate) struct Full;

impl Digest for Full {
    fn bytes(bytes: &[u8]) -> i64 {
        hash(bytes) as i64
    }

    fn term(tag: Tag, key: i32, value: i64) -> Sum {
        Wrapping(hash((tag as u8, key, value)))
    }

    fn seal(terms: Sum) -> Sum {
        Wrapping(hash(terms))
    }
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The right answer, from the plain values.
pub(crate) fn expected<D: Digest>(manifests: &[Manifest]) -> Sum {
    let each = |manifest: &Manifest| -> Sum {
        manifest.files.iter().map(|file| of_file::<D>(manifest.snapshot_id, file)).sum()
    };
    manifests.iter().map(each).sum()
}

fn of_file<D: Digest>(snapshot_id: i64, file: &File) -> Sum {
    let counts = |tag, pairs: &[(i32, i64)]| D::map(tag, pairs.iter().copied());
    let bounds = |tag, pairs: &[(i32, Vec<u8>)]| {
        D::map(tag, pairs.iter().map(|(id, bound)| (*id, D::bytes(bound))))
    };
    let terms = counts(Tag::ColumnSize, &file.column_sizes)
        + counts(Tag::ValueCount, &file.value_counts)
        + counts(Tag::NullCount, &file.null_value_counts)
        + counts(Tag::NanCount, &file.nan_value_counts)
        + bounds(Tag::Lower, &file.lower_bounds)
        + bounds(Tag::Upper, &file.upper_bounds)
        + D::splits(file.split_offsets.iter().copied());
    let scalars = Scalars {
        status: 1,
        snapshot_id: Some(snapshot_id),
        path: D::bytes(file.path.as_bytes()),
        day: Some(file.day),
        bucket: Some(file.bucket),
        record_count: file.record_count,
        size_in_bytes: file.size_in_bytes,
        sort_order_id: Some(0),
    };
    D::entry(scalars, terms)
}

/// Decodes a manifest and all its statistics with this crate.
pub(crate) fn decode<D: Digest>(bytes: &[u8]) -> Result<Sum> {
    let mut reader = ManifestReader::new(bytes)?;
    let mut total = Wrapping(0);
    loop {
        let mut terms = Wrapping(0);
        let entry = reader.next_entry_with(|id, metric| terms += of_metric::<D>(id, metric))?;
        let Some(entry) = entry else { return Ok(total) };
        let file = entry.data_file();
        let mut partition = file.partition().iter().map(|value| match value {
            Some(Value::Date(number) | Value::Int(number)) => Some(number),
            _ => None,
        });
        let scalars = Scalars {
            status: entry.status() as i32,
            snapshot_id: entry.snapshot_id(),
            path: D::bytes(file.file_path().as_bytes()),
            day: partition.next().flatten(),
            bucket: partition.next().flatten(),
            record_count: file.record_count(),
            size_in_bytes: file.file_size_in_bytes(),
            sort_order_id: file.sort_order_id(),
        };
        total += D::entry(scalars, terms + file.split_offsets().map(D::splits).unwrap_or_default());
    }
}

#[inline]
fn of_metric<D: Digest>(id: i32, metric: Metric<'_>) -> Sum {
    match metric {
        Metric::ColumnSize(size) => D::term(Tag::ColumnSize, id, size),
        Metric::ValueCount(count) => D::term(Tag::ValueCount, id, count),
        Metric::NullValueCount(count) => D::term(Tag::NullCount, id, count),
        Metric::NanValueCount(count) => D::term(Tag::NanCount, id, count),
        Metric::LowerBound(bound) => D::term(Tag::Lower, id, D::bytes(bound)),
        Metric::UpperBound(bound) => D::term(Tag::Upper, id, D::bytes(bound)),
        _ => unreachable!("the workloads have no other statistics"),
    }
}

/// Fails unless `decode` finds in `files` exactly what `manifests` hold.
pub(crate) fn verify(
    files: &[Vec<u8>],
    manifests: &[Manifest],
    decode: impl Fn(&[u8]) -> Result<Sum>,
) -> Result<()> {
    let found = files.iter().map(|file| decode(file)).sum::<Result<Sum>>()?;
    same(found, expected::<Full>(manifests))
}

pub(crate) fn same(found: Sum, expected: Sum) -> Result<()> {
    if found != expected {
        return Err(format!("the digest is {found:016x}, not {expected:016x}").into());
    }
    Ok(())
}
