//! Adding Parquet files to a table where they lie. Needs the feature `parquet`.
//!
//! Only footers are read. They give each file's metrics, split offsets and partition, and the
//! schema of a new table. `docs/maintenance.md` has the rules.
//!
//! ```
//! use iceberg_manifest::parquet::{ParquetFile, infer_table};
//! use iceberg_manifest::*;
//!
//! # let warehouse = tempfile::tempdir()?;
//! # let locations = [concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/parquet/orders.parquet")];
//! let files = ParquetFile::read_all(&LocalStorage::new(), &locations)?;
//! let definition = infer_table(&files, &[Column::new("ts").with_transform(Transform::Day)])?;
//!
//! let (catalog, id) = (DirectoryCatalog::open(&warehouse)?, TableId::new(["shop"], "orders"));
//! let table = catalog.create_table(&id, &definition)?;
//! let mut tx = table.transaction();
//! tx.add_parquet(table.metadata(), &files)?;
//! assert_eq!(catalog.commit_transaction(&id, tx)?.summary()["total-records"], "3");
//! # Ok::<(), Error>(())
//! ```

// Each file imports only those above it.
mod leaf;

mod column;

mod find;
mod footer;

mod hive;
mod mapping;
mod modes;

mod fit;

mod partition;

mod data_file;
mod infer;

pub use find::{FoundFiles, find_files};
pub use footer::ParquetFile;
pub use infer::infer_table;
