//! The storage trait.

use std::{fmt, io};

use crate::error::{Error, Result, err, quoted};
use crate::manifest::DataFile;
use crate::puffin::DeletionVector;

/// Blocking access to files by their locations, such as `s3://bucket/table/metadata/m0.avro`.
///
/// Planning needs only [`read`](Self::read), and committing also [`create`](Self::create) and
/// [`delete`](Self::delete), which fail as [`Unsupported`](io::ErrorKind::Unsupported) unless they
/// are implemented. So do [`list`](Self::list) and [`overwrite`](Self::overwrite). Errors need not
/// name the location.
///
/// ```
/// # use iceberg_manifest::*;
/// use std::{collections::HashMap, io};
///
/// #[derive(Debug)]
/// struct InMemory(HashMap<&'static str, Vec<u8>>);
///
/// impl Storage for InMemory {
///     fn read(&self, location: &str) -> io::Result<Vec<u8>> {
///         self.0.get(location).cloned().ok_or(io::ErrorKind::NotFound.into())
///     }
/// }
///
/// let storage = InMemory([("a.bin", vec![1, 2, 3])].into());
/// assert_eq!(storage.read_range("a.bin", 1, 10)?, [2, 3]);
/// # Ok::<(), Error>(())
/// ```
#[allow(unused_variables)]
pub trait Storage: fmt::Debug + Send + Sync {
    /// The whole of a file.
    ///
    /// # Errors
    /// If it cannot be read. A missing file must give [`NotFound`](io::ErrorKind::NotFound).
    fn read(&self, location: &str) -> io::Result<Vec<u8>>;

    /// `length` bytes from `offset` on, or fewer if the file ends first. Unless implemented, this
    /// reads the whole file.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let bytes = self.read(location)?;
        let clamp = |offset: u64| offset.min(bytes.len() as u64) as usize;
        Ok(bytes[clamp(offset)..clamp(offset.saturating_add(length))].to_vec())
    }

    /// How many reads to keep in flight, where each is mostly a wait. With 1, as for a local disk,
    /// files are read by the threads that decode them.
    fn concurrency(&self) -> usize {
        1
    }

    /// The names of the files directly in a folder, in any order. Files that are created or deleted
    /// during the call may be left out.
    ///
    /// # Errors
    /// If it cannot be listed. A missing folder must give [`NotFound`](io::ErrorKind::NotFound), or
    /// no names. After [`PermissionDenied`](io::ErrorKind::PermissionDenied) or
    /// [`Unsupported`](io::ErrorKind::Unsupported), a table's metadata is found by its version hint.
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// The first names in a folder that sort after `after` by their bytes, and whether more follow.
    /// The storage chooses how many to return, and may return them in any order.
    ///
    /// Implement this if a large folder takes many requests to list: the search for a table's
    /// metadata then skips most manifests. By default it takes all names from [`list`](Self::list).
    ///
    /// # Errors
    /// As for [`list`](Self::list).
    fn list_page(&self, folder: &str, after: &str) -> io::Result<(Vec<String>, bool)> {
        let mut names = self.list(folder)?;
        names.retain(|name| name.as_str() > after);
        Ok((names, false))
    }

    /// Every file in a folder and the folders under it, in any order. Each location is `folder`, a
    /// slash, and the path from there. Links are left out. The search for orphan files needs this.
    ///
    /// # Errors
    /// If any part cannot be listed. A missing folder has no files.
    fn list_all(&self, folder: &str) -> io::Result<Vec<StoredFile>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// A file's size. Unless implemented, this reads the whole file.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    fn size(&self, location: &str) -> io::Result<u64> {
        Ok(self.read(location)?.len() as u64)
    }

    /// Text that is equal for two locations exactly if they lead to the same file, as a path with
    /// its links resolved is. `None` means that this cannot be told, and clean-up then takes care.
    fn canonical_location(&self, location: &str) -> Option<String> {
        None
    }

    /// Makes a file durably and in one step, so that nobody sees part of it. The folders above it
    /// may not exist yet.
    ///
    /// # Errors
    /// If there is one already, this must change nothing and give
    /// [`AlreadyExists`](io::ErrorKind::AlreadyExists): that is what keeps the commits of a
    /// [`DirectoryCatalog`](crate::DirectoryCatalog) apart. After any other error, the file may or
    /// may not exist.
    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Makes or replaces a file in one step. Only the version hint is written this way.
    ///
    /// # Errors
    /// If it cannot be written. A commit stands all the same.
    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Deletes a file.
    ///
    /// # Errors
    /// If it cannot be deleted. A commit ignores that, and leaves an orphan file.
    fn delete(&self, location: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// A file that a [listing](Storage::list_all) found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredFile {
    /// Its location.
    pub location: String,
    /// Its size in bytes.
    pub size: u64,
    /// When it was last written, in milliseconds since 1970.
    pub modified_ms: i64,
}

impl StoredFile {
    /// For your own storage to return.
    pub fn new(location: impl Into<String>, size: u64, modified_ms: i64) -> Self {
        Self { location: location.into(), size, modified_ms }
    }
}

/// Names the file that an error is about.
pub(crate) fn in_file<E: Into<Error>>(location: &str) -> impl Fn(E) -> Error {
    move |error| error.into().at(quoted(location))
}

/// Reads a deletion vector by the range in its entry, since some files have no footer.
pub(crate) fn load_vector(storage: &dyn Storage, vector: &DataFile<'_>) -> Result<DeletionVector> {
    let size = |size: Option<i64>| u64::try_from(size?).ok();
    let range = size(vector.content_offset()).zip(size(vector.content_size_in_bytes()));
    let load = || {
        let (offset, length) = range.ok_or_else(|| err!(Corrupt, "a vector has no valid range"))?;
        let blob = storage.read_range(vector.file_path(), offset, length)?;
        DeletionVector::from_entry(vector, &blob)
            .map_err(|error| error.at(format_args!("at byte {offset}")))
    };
    load().map_err(in_file(vector.file_path()))
}
