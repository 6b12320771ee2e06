//! Compressing and decompressing blocks.
//!
//! Deflate and Zstandard each have two back ends: a C library, which a cargo feature turns on, and
//! a slower one in Rust. Tests build and compare all four, whichever are the default. Manifests
//! are deflated by the crate's own encoder, in `guided`, unless a level is set.

mod backend;
mod budget;
mod codec;
mod compressor;
mod decompressor;
mod guided;
#[cfg(any(feature = "libdeflate", test))]
mod libdeflate;
#[cfg(any(feature = "zstd", test))]
mod libzstd;
#[cfg(any(not(feature = "zstd"), test))]
mod ruzstd;
mod snappy;
#[cfg(test)]
mod tests;
#[cfg(any(not(feature = "libdeflate"), test))]
mod zlib_rs;

#[cfg(not(feature = "zstd"))]
use self::ruzstd as zstandard;
#[cfg(feature = "libdeflate")]
use libdeflate as deflate;
#[cfg(feature = "zstd")]
use libzstd as zstandard;
#[cfg(not(feature = "libdeflate"))]
use zlib_rs as deflate;

pub use codec::Codec;

pub(crate) use compressor::Compressor;
pub(crate) use decompressor::Decompressor;
pub(crate) use guided::{Hint, Pattern};
