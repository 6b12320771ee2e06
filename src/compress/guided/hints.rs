//! What the writer of a block tells the encoder about its records.

/// How a section of a record tends to repeat earlier bytes, which decides how it is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// Varints, most of them equal to those of the previous record.
    Steady,
    /// Bytes that equal those of the previous record here and there, or not at all.
    Varying,
    /// A string that starts and ends like an earlier one, as the paths of a table do.
    Path,
    /// A map of numbers, most of which equal the number before them.
    EqualValues,
    /// A map of byte strings, each of which resembles an earlier one with the same key.
    KeyedBytes,
}

/// The number of different sections that a record can have.
pub(super) const SECTIONS: usize = 16;

/// The start of a section: one or more fields of a record, which run up to the next hint.
///
/// Hints only say where to look. Every match is found by comparing bytes, so a wrong hint can make
/// the output larger but never incorrect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hint {
    /// The offset in the block.
    pub(crate) start: u32,
    /// A number below [`SECTIONS`] that is the same for this section in every record.
    pub(crate) section: u8,
    pub(crate) pattern: Pattern,
}
