//! The native half of the Python package, on the crate's public API alone. The Python half documents
//! it, and `_native.pyi` has its types.

// Each file imports only those above it.
mod error;
mod values;

mod blocking;
mod fields;
mod file_io;

mod task;

mod streams;

mod pyiceberg;
mod request;

mod table;

mod transaction;

mod catalog;

/// Tasks are made and freed by the thousand, which is a tenth of a plan's time with glibc's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::catalog::Catalog;
    #[pymodule_export]
    use super::file_io::finish_reads;
    #[pymodule_export]
    use super::pyiceberg::plan_files;
    #[pymodule_export]
    use super::streams::Batches;
    #[pymodule_export]
    use super::table::Table;
    #[pymodule_export]
    use super::task::{Change, DeleteFile, Task};
    #[pymodule_export]
    use super::transaction::Transaction;
}
