//! Deletion vectors, and the Puffin files that hold them.

mod footer;
mod reader;
mod vector;
mod writer;

pub use footer::BlobMetadata;
pub use reader::PuffinReader;
pub use vector::DeletionVector;
pub use writer::PuffinWriter;

/// The magic bytes at the start of a Puffin file, and at the start and end of its footer.
pub(crate) const MAGIC: &[u8; 4] = b"PFA1";
