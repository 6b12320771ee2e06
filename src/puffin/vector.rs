//! A set of row positions, and its `deletion-vector-v1` blob.

use std::fmt;
use std::ops::Range;

use roaring::{RoaringBitmap, RoaringTreemap};

use crate::error::{Result, ensure, err};
use crate::manifest::DataFile;

/// The magic bytes that follow the length in a deletion vector's blob.
const MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];

/// The positions of the deleted rows of one data file, counting from 0.
///
/// ```
/// use iceberg_manifest::DeletionVector;
///
/// let mut vector = DeletionVector::from_iter([4, 7]);
/// vector.union_with(&DeletionVector::from_iter([7, 9]));
/// assert_eq!(Vec::from_iter(vector.iter()), [4, 7, 9]);
/// assert_eq!(DeletionVector::from_bytes(&vector.to_bytes()?)?, vector);
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct DeletionVector(RoaringTreemap);

impl DeletionVector {
    /// A vector that deletes no row.
    pub fn new() -> Self {
        Self::default()
    }

    /// Marks a row as deleted, and returns whether it was not marked before.
    pub fn insert(&mut self, position: u64) -> bool {
        self.0.insert(position)
    }

    /// Marks a range of rows as deleted.
    pub fn insert_range(&mut self, positions: Range<u64>) {
        self.0.insert_range(positions);
    }

    /// Also marks every row that `other` marks.
    pub fn union_with(&mut self, other: &Self) {
        self.0 |= &other.0;
    }

    /// Whether a row is marked.
    pub fn contains(&self, position: u64) -> bool {
        self.0.contains(position)
    }

    /// How many rows are marked.
    #[doc(alias = "len")]
    pub fn cardinality(&self) -> u64 {
        self.0.len()
    }

    /// Whether no row is marked.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The marked positions, in ascending order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u64> + '_ {
        self.0.iter()
    }

    pub(crate) fn last(&self) -> Option<u64> {
        self.0.max()
    }

    /// The rows that this marks and `other` does not.
    #[must_use]
    pub fn difference(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    /// The lowest position that both vectors mark.
    pub(crate) fn first_shared(&self, other: &Self) -> Option<u64> {
        (&self.0 & &other.0).min()
    }

    /// The vector's blob: length, magic bytes, Roaring bitmap and checksum.
    ///
    /// # Errors
    /// If a position is 2<sup>63</sup> or more, or the blob would be 2 GiB or more.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let last = self.last().unwrap_or(0);
        ensure!(i64::try_from(last).is_ok(), InvalidInput, "the position {last} is too large");
        let mut bitmap = self.0.clone();
        bitmap.optimize();
        let size = MAGIC.len() + bitmap.serialized_size();
        // The whole blob, including its four-byte length and checksum, must fit in an `i32`.
        let length = i32::try_from(size + 8).map(|whole| whole - 8);
        let length = length.map_err(|_| err!(Limit, "a deletion vector must be under 2 GiB"))?;
        let mut blob = Vec::with_capacity(size + 8);
        blob.extend(length.to_be_bytes());
        blob.extend(MAGIC);
        bitmap.serialize_into(&mut blob)?;
        blob.extend(crc32fast::hash(&blob[4..]).to_be_bytes());
        Ok(blob)
    }

    /// Decodes a blob. If you have its manifest entry, use [`from_entry`](Self::from_entry).
    ///
    /// # Errors
    /// If its length, magic bytes, checksum or bitmap are wrong.
    pub fn from_bytes(blob: &[u8]) -> Result<Self> {
        let framed = blob.split_first_chunk().and_then(|(length, rest)| {
            let (body, checksum) = rest.split_last_chunk()?;
            Some((u32::from_be_bytes(*length), body, u32::from_be_bytes(*checksum)))
        });
        let (length, body, checksum) =
            framed.ok_or_else(|| err!(Corrupt, "{} bytes are no deletion vector", blob.len()))?;
        let bitmap = body.strip_prefix(&MAGIC);
        let bitmap =
            bitmap.ok_or_else(|| err!(Corrupt, "not a deletion vector (wrong magic bytes)"))?;
        ensure!(
            length as usize == body.len(),
            Corrupt,
            "the deletion vector has {} bytes, but states the length {length}",
            body.len()
        );
        ensure!(crc32fast::hash(body) == checksum, Corrupt, "deletion vector checksum mismatch");
        read_bitmap(bitmap).map(Self).map_err(|error| error.at("the deletion vector's bitmap"))
    }

    /// Decodes a deletion vector from `blob`, the bytes in the [range](DataFile::content_offset)
    /// that its manifest entry gives. This is for callers that do their own I/O.
    ///
    /// # Errors
    /// As for [`from_bytes`](Self::from_bytes), and if the entry has another cardinality.
    pub fn from_entry(vector: &DataFile<'_>, blob: &[u8]) -> Result<Self> {
        Self::from_bytes(blob)?.expect_cardinality(vector.record_count())
    }

    /// Fails unless the vector has the cardinality that its metadata states.
    pub(super) fn expect_cardinality(self, stated: i64) -> Result<Self> {
        let found = self.cardinality();
        ensure!(
            u64::try_from(stated) == Ok(found),
            Corrupt,
            "the deletion vector has {found} positions, but its stated cardinality is {stated}"
        );
        Ok(self)
    }
}

/// Reads a 64-bit Roaring bitmap in the portable format: a count, then that many 32-bit bitmaps,
/// each after its key.
///
/// The library's own reader is not used, because it would let a repeated key replace earlier
/// positions, and would keep the empty bitmaps that Java writes for gaps between keys.
fn read_bitmap(mut bytes: &[u8]) -> Result<RoaringTreemap> {
    fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
        let taken = bytes.split_off(..N).and_then(|taken| taken.try_into().ok());
        taken.ok_or_else(|| err!(Corrupt, "truncated"))
    }
    let (mut bitmaps, mut least_key) = (Vec::new(), 0);
    for _ in 0..u64::from_le_bytes(take(&mut bytes)?) {
        let key = u32::from_le_bytes(take(&mut bytes)?);
        ensure!((least_key..1 << 31).contains(&key), Corrupt, "the key {key} is out of order");
        let bitmap = RoaringBitmap::deserialize_from(&mut bytes);
        let bitmap = bitmap.map_err(|error| err!(Corrupt, "{error}"))?;
        bitmaps.extend((!bitmap.is_empty()).then_some((key, bitmap)));
        least_key = key + 1;
    }
    ensure!(bytes.is_empty(), Corrupt, "{} bytes are left after it", bytes.len());
    Ok(RoaringTreemap::from_bitmaps(bitmaps))
}

impl FromIterator<u64> for DeletionVector {
    fn from_iter<I: IntoIterator<Item = u64>>(positions: I) -> Self {
        Self(positions.into_iter().collect())
    }
}

impl Extend<u64> for DeletionVector {
    fn extend<I: IntoIterator<Item = u64>>(&mut self, positions: I) {
        self.0.extend(positions);
    }
}

impl fmt::Debug for DeletionVector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 16;
        let mut set = f.debug_set();
        set.entries(self.iter().take(SHOWN));
        if self.cardinality() > SHOWN as u64 { set.finish_non_exhaustive() } else { set.finish() }
    }
}
