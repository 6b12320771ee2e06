//! Storage on a local disk.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::copied::{TableFolder, join_inside};
use super::{Location, Storage, StoredFile};

/// Files on a local disk, named by paths or `file:` locations. It never touches the network.
///
/// ```
/// # use iceberg_manifest::*;
/// # let folder = tempfile::tempdir()?;
/// let storage = LocalStorage::new().mount("s3://bucket/table", folder.path());
/// storage.create("s3://bucket/table/data/a.txt", b"rows")?;
/// assert_eq!(std::fs::read(folder.path().join("data/a.txt"))?, b"rows");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct LocalStorage {
    mounts: Vec<(String, PathBuf)>,
    table_folder: Option<TableFolder>,
}

impl LocalStorage {
    /// Storage that takes every location for a local path.
    pub fn new() -> Self {
        Self::default()
    }

    /// Finds the files under `location` in `folder` instead, as for a table that was copied from
    /// elsewhere. Schemes are not compared, since `s3://` and `s3a://` name the same files.
    #[must_use]
    pub fn mount(mut self, location: &str, folder: impl Into<PathBuf>) -> Self {
        self.mounts.push((location.into(), folder.into()));
        self
    }

    /// Storage for the table in `folder`, whose metadata records that folder as `recorded`.
    ///
    /// Files that are recorded elsewhere are looked for in the folder too. If the table is a copy,
    /// nothing outside the folder is replaced or deleted.
    pub(crate) fn for_table<'a>(
        recorded: &str,
        folder: impl Into<PathBuf>,
        manifest_lists: impl Iterator<Item = &'a str>,
    ) -> Self {
        let folder = folder.into();
        let table_folder = Some(TableFolder::new(recorded, folder.clone(), manifest_lists));
        Self { mounts: Vec::new(), table_folder }.mount(recorded, folder)
    }

    /// The path of a location that is under a mount.
    fn mounted(&self, location: Location<'_>) -> Option<io::Result<PathBuf>> {
        self.mounts.iter().rev().find_map(|(prefix, folder)| {
            let path = join_inside(folder, &location.strip_prefix(Location::new(prefix))?);
            Some(path.ok_or_else(|| refusal("it leads out of the table's folder")))
        })
    }

    fn path_to_read(&self, location: &str) -> io::Result<PathBuf> {
        let location = Location::new(location);
        self.mounted(location)
            .or_else(|| self.table_folder.as_ref()?.find_copy(location).map(Ok))
            .unwrap_or_else(|| local_path(location))
    }

    fn path_to_create(&self, location: &str) -> io::Result<PathBuf> {
        let location = Location::new(location);
        std::path::absolute(self.mounted(location).unwrap_or_else(|| local_path(location))?)
    }

    /// The path of a file that is to be replaced or deleted.
    fn path_to_change(&self, location: &str) -> io::Result<PathBuf> {
        let path = self.path_to_create(location)?;
        let is_mounted = self.mounted(Location::new(location)).is_some();
        if !is_mounted && self.table_folder.as_ref().is_some_and(|it| !it.may_change(&path)) {
            return Err(refusal("the table is a copy, and this is outside its folder"));
        }
        Ok(path)
    }

    /// The file and its size. Opening or reading a device or a pipe might never end.
    fn open(&self, location: &str) -> io::Result<(File, u64)> {
        let path = self.path_to_read(location)?;
        match fs::metadata(&path)? {
            found if found.is_file() => Ok((File::open(path)?, found.len())),
            _ => Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")),
        }
    }
}

fn refusal(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why)
}

fn local_path(location: Location<'_>) -> io::Result<PathBuf> {
    let path = location.local_path().map(Path::to_owned);
    path.ok_or_else(|| refusal("it is neither on the local disk nor under the table's location"))
}

impl Storage for LocalStorage {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.read_range(location, 0, u64::MAX)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
        fs::read_dir(self.path_to_read(folder)?)?.map(name).collect()
    }

    fn list_all(&self, folder: &str) -> io::Result<Vec<StoredFile>> {
        let mut folders = vec![(self.path_to_read(folder)?, folder.to_owned())];
        let mut files = Vec::new();
        while let Some((path, folder)) = folders.pop() {
            for entry in unless_gone(fs::read_dir(path))?.into_iter().flatten() {
                let entry = entry?;
                // Table metadata cannot name a file whose name is not UTF-8.
                let Ok(name) = entry.file_name().into_string() else { continue };
                let location = format!("{folder}/{name}");
                match unless_gone(entry.metadata())? {
                    Some(found) if found.is_dir() => folders.push((entry.path(), location)),
                    Some(found) if found.is_file() => {
                        let time = jiff::Timestamp::try_from(found.modified()?);
                        let time = time.map_err(io::Error::other)?.as_millisecond();
                        files.push(StoredFile::new(location, found.len(), time));
                    }
                    _ => {}
                }
            }
        }
        Ok(files)
    }

    fn size(&self, location: &str) -> io::Result<u64> {
        Ok(self.open(location)?.1)
    }

    fn canonical_location(&self, location: &str) -> Option<String> {
        let path = self.path_to_read(location).ok()?.canonicalize().ok()?;
        path.into_os_string().into_string().ok()
    }

    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let ((mut file, size), mut bytes) = (self.open(location)?, Vec::new());
        let length = length.min(size.saturating_sub(offset));
        bytes.try_reserve_exact(length.try_into().unwrap_or(usize::MAX))?;
        if offset > 0 && length > 0 {
            file.seek(SeekFrom::Start(offset))?;
        }
        // With its size known, a small file takes one call.
        file.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.path_to_create(location)?;
        let file = temporary_file_beside(&path, bytes)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&path)?;
        sync_parent(&path)
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.path_to_change(location)?;
        temporary_file_beside(&path, bytes)?.persist(&path)?;
        Ok(())
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        fs::remove_file(self.path_to_change(location)?)
    }
}

/// Others may delete files while a folder is listed.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Writes `bytes` to a hidden file in the folder of `target`. Dropping the result deletes the file.
fn temporary_file_beside(target: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    make_parent(target)?;
    let folder = target.parent().ok_or_else(|| refusal("it is not the name of a file"))?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".").rand_bytes(16).suffix(".tmp");
    // By default only the owner could read the file. Let the umask decide, as for any other file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.tempfile_in(folder)?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file)
}

/// Makes the folders above `path`, so that they too survive a power cut.
fn make_parent(path: &Path) -> io::Result<()> {
    let Some(folder) = path.parent().filter(|folder| !folder.exists()) else { return Ok(()) };
    make_parent(folder)?;
    match fs::create_dir(folder) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => sync_parent(folder),
    }
}

/// Only Unix can open a folder to flush it.
fn sync_parent(path: &Path) -> io::Result<()> {
    path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

/// The folder of the table whose metadata file is at `location`, if it is in the usual place.
pub(crate) fn table_folder(location: &str) -> Option<PathBuf> {
    let path = Location::new(location).local_path()?;
    // The folder's name decides, and a path like `v1.metadata.json` or `../x` does not show it.
    let folder = std::path::absolute(path).ok()?.parent()?.to_owned();
    let folder = if folder.ends_with("metadata") { folder } else { folder.canonicalize().ok()? };
    folder.ends_with("metadata").then(|| folder.parent().map(Path::to_owned))?
}
