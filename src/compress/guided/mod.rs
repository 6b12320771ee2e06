//! A deflate encoder that is guided by the layout of the records in a block.
//!
//! A general encoder spends most of its time searching for earlier copies of the bytes ahead. In a
//! manifest they are nearly always in the same field of the previous entry, and the writer knows
//! where that is. It passes [`Hint`]s, and the encoder compares only there, many bytes at a time.
//! The output is ordinary deflate (RFC 1951).
//!
//! `matcher` turns a block into `tokens`, and `coder` writes those in Huffman codes.
//!
//! This module imports nothing from the rest of the crate, so that tests and the fuzzer can include
//! it and give it hints that no writer would.

mod bits;
mod coder;
mod encoder;
mod header;
mod hints;
mod huffman;
mod matcher;
mod recent;
mod symbols;
mod tokens;
mod window;

pub(crate) use encoder::Encoder;
pub(crate) use hints::{Hint, Pattern};
