//! The crate's own deflate encoder, against three libraries that inflate.
//!
//! The encoder's source is included here, because the public API cannot give it wrong hints.

mod blocks;
mod encoder;
#[path = "../../src/compress/guided/mod.rs"]
mod guided;
mod inflate;
mod manifests;
#[path = "../../benches/workload/mod.rs"]
mod workload;
