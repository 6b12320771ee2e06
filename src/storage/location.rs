//! Taking locations apart and comparing them.

use std::path::Path;

/// The location of a file or folder as Iceberg metadata spells it: a path, or a scheme and a path.
///
/// A location is not a URL: nothing in it is percent-encoded, and `?` and `#` are ordinary
/// characters.
///
/// ```
/// use iceberg_manifest::Location;
///
/// assert_eq!(Location::new("file://localhost/lake/t").local_path(), Some("/lake/t".as_ref()));
/// assert_eq!(Location::new("s3://bucket/lake/t").local_path(), None);
/// let (folder, name) = Location::new("s3://bucket/lake/t").split_last().unwrap();
/// assert_eq!((folder.as_str(), name), ("s3://bucket/lake", "t"));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    text: &'a str,
    scheme: Option<&'a str>,
    /// The bucket or host. It is empty for a local file.
    authority: &'a str,
    /// The rest, which is always a suffix of `text`.
    path: &'a str,
}

impl<'a> Location<'a> {
    /// Parses a location. Text that does not start with `scheme:/` is a local path.
    pub fn new(text: &'a str) -> Self {
        let Some((scheme, rest)) = text.split_once(':').filter(|(scheme, rest)| {
            // A single letter is a Windows drive.
            scheme.len() > 1
                && scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                && scheme.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-.".contains(&b))
                && rest.starts_with('/')
        }) else {
            return Self { text, scheme: None, authority: "", path: text };
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        if !scheme.eq_ignore_ascii_case("file") {
            return Self { text, scheme: Some(scheme), authority, path };
        }
        // Writers put `file://` in front of relative paths too, so no other host is recognized.
        let has_no_host = authority.is_empty() || authority.eq_ignore_ascii_case("localhost");
        let path = if has_no_host { path } else { &rest[2..] };
        Self { text, scheme: None, authority: "", path }
    }

    /// The text that was parsed.
    pub fn as_str(&self) -> &'a str {
        self.text
    }

    /// The path on the local disk, if this is a plain path or a `file:` location.
    pub fn local_path(&self) -> Option<&'a Path> {
        self.scheme.is_none().then(|| Path::new(self.path))
    }

    /// The folder that holds this file or folder, and its name there. Gives `None` for a bucket, a
    /// root or a bare name.
    pub fn split_last(&self) -> Option<(Self, &'a str)> {
        let (folder, name) = self.path.trim_end_matches('/').rsplit_once('/')?;
        // The local root is the only folder that needs its slash.
        let length = if self.scheme.is_none() { folder.len().max(1) } else { folder.len() };
        let start = self.text.len() - self.path.len();
        Some((Self::new(&self.text[..start + length]), name))
    }

    /// The scheme, bucket and key of a location in an object store.
    #[cfg(feature = "object-store")]
    pub(crate) fn bucket_and_key(&self) -> Option<(&'a str, &'a str, &'a str)> {
        let scheme = self.scheme.filter(|_| !self.authority.is_empty())?;
        Some((scheme, self.authority, self.path.strip_prefix('/').unwrap_or(self.path)))
    }

    /// Whether this is a local path whose meaning depends on the working folder.
    pub(crate) fn is_relative(&self) -> bool {
        self.local_path().is_some_and(|path| !path.has_root())
    }

    /// The names that lead to the file, starting with its bucket or host.
    pub(crate) fn segments(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let all = std::iter::once(self.authority).chain(self.path.split('/'));
        all.filter(|segment| !matches!(*segment, "" | "."))
    }

    /// The segments that follow those of `folder`, if this is that folder or lies under it.
    ///
    /// Schemes are not compared, since `s3://` and `s3a://` name the same files. Neither are `./`
    /// and repeated slashes, which writers keep in some locations and drop from others.
    pub(crate) fn strip_prefix(&self, folder: Location<'_>) -> Option<Vec<&'a str>> {
        // A folder like `.` has no segments, and must not swallow every other location.
        if folder.segments().next().is_none() && !(folder.is_relative() && self.is_relative()) {
            return None;
        }
        let mut segments = self.segments();
        folder.segments().all(|name| segments.next() == Some(name)).then(|| segments.collect())
    }

    /// The segments after the bucket or host, which some writers leave out.
    pub(crate) fn path_segments(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.segments().skip(usize::from(!self.authority.is_empty()))
    }

    /// Whether both name the same file or folder, by the rules of `strip_prefix`.
    pub(crate) fn is_same(&self, other: Location<'_>) -> bool {
        self.segments().eq(other.segments())
    }
}
