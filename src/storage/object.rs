//! Storage in S3, Google Cloud Storage or Azure.

mod clients;
mod options;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use object_store::list::PaginatedListOptions;
use object_store::path::Path;
use object_store::{
    Attribute, Attributes, GetOptions, ObjectStoreExt, PutMode, PutOptions, PutPayload,
};

use super::{Background, Storage, StoredFile};
use crate::error::{Result, err, quoted};
use clients::{Client, Clients};
#[cfg(feature = "rest")]
pub(crate) use options::is_storage_property;
use options::refusal;

/// Files in an object store. Needs the feature `object-store`.
///
/// Its calls block, and its requests run on threads of its own, so call it from async code only
/// through `spawn_blocking`. Commits need conditional puts (`If-None-Match: *`): a server that
/// ignores that header loses one of two commits that race.
///
/// ```no_run
/// use std::sync::Arc;
/// use iceberg_manifest::{ObjectStorage, Table};
///
/// let storage = ObjectStorage::new("s3://bucket", [("aws_region", "eu-north-1")])?;
/// let table = Table::load(Arc::new(storage), "s3://bucket/warehouse/events")?;
/// # Ok::<(), iceberg_manifest::Error>(())
/// ```
pub struct ObjectStorage {
    clients: Clients,
    concurrency: usize,
    background: Background,
}

impl ObjectStorage {
    /// Storage for the service that `url` is in, such as `s3://bucket`, `gs://bucket` or
    /// `abfss://container@account.dfs.core.windows.net`. Other buckets of that service are reached
    /// with the same options.
    ///
    /// The options are those of the [`object_store`](https://docs.rs/object_store) crate, such as
    /// `aws_region` and `aws_endpoint`, or Iceberg's properties, such as `s3.endpoint` and
    /// `s3.access-key-id`; `docs/storage.md` lists them. They override environment variables such
    /// as `AWS_REGION`. No request is sent yet.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for another kind of URL, or an option that
    /// is unknown or not valid.
    pub fn new(
        url: &str,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Self> {
        let options = options.into_iter().map(|(key, value)| (key.into(), value.into()));
        let clients = Clients::new(url, options)
            .map_err(|why| err!(InvalidInput, "{}: {why}", quoted(url)))?;
        Ok(Self { clients, concurrency: 64, background: Background::new(2)? })
    }

    /// How many reads a scan or commit keeps in flight: 64 by default.
    #[must_use]
    pub fn with_concurrency(mut self, reads: usize) -> Self {
        self.concurrency = reads.max(1);
        self
    }

    /// Sends a request about `location`, and waits for its answer.
    fn call<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        location: &str,
        request: impl FnOnce(Arc<dyn Client>, Path) -> F,
    ) -> io::Result<T> {
        let (client, key) = self.clients.find(location)?;
        if key.starts_with('/') {
            // `Path` would drop the slash, and name another file than Java does.
            return Err(refusal("its key starts with a slash"));
        }
        let request = request(client, Path::parse(key).map_err(refusal)?);
        self.background.run(request)?.map_err(to_io)
    }
}

fn to_io(error: object_store::Error) -> io::Error {
    use object_store::Error::*;
    let kind = match error {
        NotFound { .. } => io::ErrorKind::NotFound,
        AlreadyExists { .. } => io::ErrorKind::AlreadyExists,
        PermissionDenied { .. } | Unauthenticated { .. } => io::ErrorKind::PermissionDenied,
        NotSupported { .. } | NotImplemented { .. } => io::ErrorKind::Unsupported,
        // A listing's error has its status only in the text.
        Generic { .. } if error.to_string().contains("status code: 403") => {
            io::ErrorKind::PermissionDenied
        }
        _ => io::ErrorKind::Other,
    };
    // The message quotes the server's answer.
    io::Error::new(kind, error.to_string().replace(char::is_control, " "))
}

impl Storage for ObjectStorage {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.call(location, |store, path| async move {
            Ok(store.get(&path).await?.bytes().await?.into())
        })
    }

    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.call(location, |store, path| async move {
            match store.get_range(&path, offset..offset.saturating_add(length)).await {
                Ok(bytes) => Ok(bytes.into()),
                Err(
                    error @ (object_store::Error::NotFound { .. }
                    | object_store::Error::PermissionDenied { .. }),
                ) => Err(error),
                // Servers refuse a range that has no byte.
                Err(error) => match store.head(&path).await {
                    Ok(file) if length == 0 || file.size <= offset => Ok(Vec::new()),
                    _ => Err(error),
                },
            }
        })
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.call(folder, |store, path| async move {
            let files = store.list_with_delimiter(Some(&path)).await?.objects;
            Ok(files.iter().filter_map(|file| Some(file.location.filename()?.into())).collect())
        })
    }

    fn list_page(&self, folder: &str, after: &str) -> io::Result<(Vec<String>, bool)> {
        // S3's directory buckets list in no order and take no offset.
        let is_ordered = !folder.split('/').nth(2).is_some_and(|bucket| bucket.ends_with("--x-s3"));
        let after = after.to_owned();
        self.call(folder, |store, path| async move {
            let prefix = if path.as_ref().is_empty() { String::new() } else { format!("{path}/") };
            let mut options = PaginatedListOptions {
                offset: (is_ordered && !after.is_empty()).then(|| format!("{prefix}{after}")),
                delimiter: Some("/".into()),
                ..PaginatedListOptions::default()
            };
            let mut names: Vec<String> = Vec::new();
            loop {
                let page = store.list_paginated(Some(&prefix), options.clone()).await?;
                let files = page.result.objects.iter();
                names.extend(files.filter_map(|file| Some(file.location.filename()?.into())));
                // A server that ignores the order or the offset is listed to the end.
                let can_resume =
                    is_ordered && names.is_sorted() && names.first().is_some_and(|it| *it > after);
                if page.page_token.is_none() || can_resume {
                    names.retain(|name| *name > after);
                    return Ok((names, page.page_token.is_some()));
                }
                options.page_token = page.page_token;
            }
        })
    }

    fn list_all(&self, folder: &str) -> io::Result<Vec<StoredFile>> {
        let start = format!("{}/", folder.trim_end_matches('/'));
        self.call(folder, |store, path| async move {
            let prefix = if path.as_ref().is_empty() { String::new() } else { format!("{path}/") };
            let (mut options, mut files) = (PaginatedListOptions::default(), Vec::new());
            loop {
                let page = store.list_paginated(Some(&prefix), options.clone()).await?;
                files.extend(page.result.objects.iter().filter_map(|file| {
                    let location = start.clone() + file.location.as_ref().strip_prefix(&prefix)?;
                    Some(StoredFile::new(
                        location,
                        file.size,
                        file.last_modified.timestamp_millis(),
                    ))
                }));
                options.page_token = page.page_token;
                if options.page_token.is_none() {
                    return Ok(files);
                }
            }
        })
    }

    fn size(&self, location: &str) -> io::Result<u64> {
        self.call(location, |store, path| async move { Ok(store.head(&path).await?.size) })
    }

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        // The client sends a put again after a server's error, and may then meet its own file.
        let (key, token) =
            (Attribute::Metadata("creation".into()), uuid::Uuid::new_v4().to_string());
        let attributes = Attributes::from_iter([(key.clone(), token.clone())]);
        let options = PutOptions { mode: PutMode::Create, attributes, ..PutOptions::default() };
        let payload = PutPayload::from(bytes.to_vec());
        self.call(location, |store, path| async move {
            for wait in [50, 100, 200, 400, 800].map(Duration::from_millis) {
                let taken = match store.put_opts(&path, payload.clone(), options.clone()).await {
                    Err(taken @ object_store::Error::AlreadyExists { .. }) => taken,
                    outcome => return outcome.map(drop),
                };
                match store.get_opts(&path, GetOptions::new().with_head(true)).await {
                    Ok(file) if file.attributes.get(&key) == Some(&token.clone().into()) => {
                        return Ok(());
                    }
                    Ok(_) => return Err(taken),
                    // A put is still on its way, and may be this one's first.
                    Err(object_store::Error::NotFound { .. }) => tokio::time::sleep(wait).await,
                    Err(error) => return Err(error),
                }
            }
            Err(object_store::Error::Generic {
                store: "object",
                source: "another put of it never ends".into(),
            })
        })
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        let payload = PutPayload::from(bytes.to_vec());
        self.call(location, |store, path| async move { store.put(&path, payload).await.map(drop) })
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        if !self.clients.options.may_delete() {
            let why = "`s3.delete-enabled` is false";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
        }
        self.call(location, |store, path| async move { store.delete(&path).await })
    }
}

/// The options hold secrets.
impl fmt::Debug for ObjectStorage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ObjectStorage")
            .field("provider", &self.clients.provider)
            .finish_non_exhaustive()
    }
}
