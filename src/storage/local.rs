//! Storage on a local disk.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use super::Storage;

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
        self.mounts.push((split_scheme(location).1.trim_matches('/').into(), folder.into()));
        self
    }

    fn path(&self, location: &str) -> io::Result<PathBuf> {
        let refuse = |why: &str| Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        let (scheme, path) = split_scheme(location);
        for (prefix, folder) in self.mounts.iter().rev() {
            let inside = path.trim_start_matches('/').strip_prefix(prefix);
            if let Some(inside) =
                inside.filter(|inside| inside.is_empty() || inside.starts_with('/'))
            {
                let inside = Path::new(inside.trim_start_matches('/'));
                let stays = inside
                    .components()
                    .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
                return if stays {
                    Ok(folder.join(inside))
                } else {
                    refuse("it leads out of the table's folder")
                };
            }
        }
        match scheme {
            None => Ok(path.into()),
            Some("file") => Ok(path
                .strip_prefix("//localhost")
                .or(path.strip_prefix("//"))
                .unwrap_or(path)
                .into()),
            Some(_) => refuse("it is neither on the local disk nor under the table's location"),
        }
    }

    /// The file and its size. Opening or reading a device or a pipe might never end.
    fn open(&self, location: &str) -> io::Result<(File, u64)> {
        let path = self.path(location)?;
        match fs::metadata(&path)? {
            found if found.is_file() => Ok((File::open(path)?, found.len())),
            _ => Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")),
        }
    }
}

/// Splits `scheme:/rest`. One letter is a Windows drive.
pub(crate) fn split_scheme(location: &str) -> (Option<&str>, &str) {
    let is_scheme = |s: &str| {
        s.len() > 1 && s.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-.".contains(&b))
    };
    match location.split_once(':') {
        Some((scheme, rest)) if is_scheme(scheme) && rest.starts_with('/') => (Some(scheme), rest),
        _ => (None, location),
    }
}

impl Storage for LocalStorage {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.read_range(location, 0, u64::MAX)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
        fs::read_dir(self.path(folder)?)?.map(name).collect()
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
        let path = std::path::absolute(self.path(location)?)?;
        let draft = Draft::beside(&path, bytes)?;
        draft.file.sync_all()?;
        // A rename would replace a file that is there.
        fs::hard_link(&draft.path, &path)?;
        drop(draft);
        sync_parent(&path)
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        let path = std::path::absolute(self.path(location)?)?;
        fs::rename(&Draft::beside(&path, bytes)?.path, &path)
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        fs::remove_file(self.path(location)?)
    }
}

/// A file's contents under a hidden name, which goes when this is dropped.
struct Draft {
    file: File,
    path: PathBuf,
}

impl Draft {
    fn beside(target: &Path, bytes: &[u8]) -> io::Result<Self> {
        make_parent(target)?;
        let path = target.with_file_name(format!(".{}.tmp", uuid::Uuid::new_v4()));
        let mut draft = Self { file: File::create_new(&path)?, path };
        draft.file.write_all(bytes)?;
        Ok(draft)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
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
    let path = LocalStorage::new().path(location).ok()?;
    // The folder's name decides, and a path like `v1.metadata.json` or `../x` does not show it.
    let folder = std::path::absolute(path).ok()?.parent()?.to_owned();
    let folder = if folder.ends_with("metadata") { folder } else { folder.canonicalize().ok()? };
    folder.ends_with("metadata").then(|| folder.parent().map(Path::to_owned))?
}
