//! A client for REST catalogs. Needs the feature `rest`. `docs/catalogs.md` has the rules, and the
//! catalogs that were tried.
//!
//! ```no_run
//! use iceberg_manifest::rest::{RestCatalog, RestOptions};
//! use iceberg_manifest::*;
//!
//! let options = RestOptions::new("https://catalog.example.com/api").warehouse("lake").credential("id:secret");
//! let (catalog, id) = (RestCatalog::connect(options)?, TableId::new(["shop"], "orders"));
//!
//! let table = catalog.load_table(&id)?;
//! println!("{} files", table.scan().plan()?.count());
//!
//! let mut tx = table.transaction();
//! tx.add_file(DataFile::new("s3://lake/orders/data/a.parquet", FileFormat::Parquet, 10, 900));
//! catalog.commit_transaction(&id, tx)?;
//! # Ok::<(), Error>(())
//! ```

// Each file imports only those above it.
mod options;
mod secrets;

mod http;

mod auth;

mod client;

mod credentials;

mod storage;

mod catalog;

pub use catalog::RestCatalog;
pub use options::RestOptions;
