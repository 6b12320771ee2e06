//! A digest of every value of an entry that Java and Python can compute too.

use std::num::Wrapping;

use crate::protocol::Answer;
use crate::workload::digest::{Digest, Sum, Tag};

const ODD: Sum = Wrapping(0x9e37_79b9_7f4a_7c15);

pub(crate) struct Portable;

impl Portable {
    /// In 63 bits, since Java has no unsigned numbers.
    pub(crate) fn answer(sum: Sum) -> Answer {
        Answer::of("digest", sum.0 >> 1)
    }
}

impl Digest for Portable {
    fn bytes(bytes: &[u8]) -> i64 {
        crc32fast::hash(bytes).into()
    }

    fn term(tag: Tag, key: i32, value: i64) -> Sum {
        (Wrapping(value as u64) + ODD) * Wrapping((tag as u64) << 32 | (key as u64) << 1 | 1)
    }

    fn seal(terms: Sum) -> Sum {
        (terms ^ terms >> 32) * ODD
    }
}
