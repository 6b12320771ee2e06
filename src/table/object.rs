//! Storage in S3, Google Cloud Storage or Azure.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::{fmt, io};

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{
    Attribute, Attributes, GetOptions, ObjectStore, ObjectStoreExt, PutMode, PutOptions, PutPayload,
};
use tokio::runtime::{self, Runtime};

use super::Storage;
use crate::error::{Result, err, quoted};

/// Iceberg's names for S3's options, as REST catalogs hand them out, and `object_store`'s.
const ICEBERG_KEYS: [(&str, &str); 6] = [
    ("s3.endpoint", "aws_endpoint"),
    ("s3.region", "aws_region"),
    ("client.region", "aws_region"),
    ("s3.access-key-id", "aws_access_key_id"),
    ("s3.secret-access-key", "aws_secret_access_key"),
    ("s3.session-token", "aws_session_token"),
];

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
    provider: Provider,
    options: Vec<(String, String)>,
    concurrency: usize,
    /// A client for each bucket, by what its locations start with.
    buckets: Mutex<HashMap<String, Arc<dyn ObjectStore>>>,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Provider {
    S3,
    Google,
    Azure,
}

/// Splits a location into its provider, its bucket's URL and its key. Keys are not URL-encoded.
fn split(location: &str) -> Option<(Provider, String, &str)> {
    let (scheme, rest) = location.split_once("://")?;
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    let (provider, scheme) = match scheme {
        "s3" | "s3a" | "s3n" => (Provider::S3, "s3"),
        "gs" => (Provider::Google, scheme),
        "az" | "abfs" | "abfss" => (Provider::Azure, scheme),
        _ => return None,
    };
    (!bucket.is_empty()).then(|| (provider, format!("{scheme}://{bucket}"), key))
}

impl ObjectStorage {
    /// Storage for the service that `url` is in: `s3://`, `gs://`, `az://` or `abfss://`, and a
    /// bucket. Other buckets of that service are reached with the same options.
    ///
    /// The options are those of the [`object_store`](https://docs.rs/object_store) crate, such as
    /// `aws_region`, `aws_endpoint` and `aws_allow_http`. Iceberg's `s3.endpoint`, `s3.region`,
    /// `client.region`, `s3.access-key-id`, `s3.secret-access-key` and `s3.session-token` work too.
    /// They override the environment's, such as `AWS_REGION`. No request is sent yet.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for another kind of URL, or an option that
    /// is unknown or not valid.
    pub fn new(
        url: &str,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Self> {
        let (provider, bucket, _) = split(url).ok_or_else(|| {
            err!(InvalidInput, "{} is not a bucket at s3://, gs://, az:// or abfss://", quoted(url))
        })?;
        let mut threads = runtime::Builder::new_multi_thread();
        let threads = threads.worker_threads(2).thread_name("iceberg-io").enable_all();
        let storage = Self {
            provider,
            options: options
                .into_iter()
                .map(|(key, value)| (own_key(&key.into()), value.into()))
                .collect(),
            concurrency: 64,
            buckets: Mutex::default(),
            runtime: Some(threads.build()?),
        };
        storage
            .client(bucket)
            .map_err(|e| err!(InvalidInput, "{}", e.to_string().escape_debug()))?;
        Ok(storage)
    }

    /// How many reads a scan or commit keeps in flight: 64 by default.
    #[must_use]
    pub fn with_concurrency(mut self, reads: usize) -> Self {
        self.concurrency = reads.max(1);
        self
    }

    fn client(&self, bucket: String) -> object_store::Result<Arc<dyn ObjectStore>> {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = buckets.get(&bucket) {
            return Ok(Arc::clone(client));
        }
        // `parse_url_opts` would ignore a misspelt endpoint, and go to the default one.
        macro_rules! build {
            ($builder:expr) => {{
                let mut builder = $builder.with_url(&bucket);
                for (key, value) in &self.options {
                    builder = builder.with_config(key.parse()?, value);
                }
                Arc::new(builder.build()?)
            }};
        }
        let client: Arc<dyn ObjectStore> = match self.provider {
            Provider::S3 => build!(s3_from_env(&self.options)),
            Provider::Google => build!(GoogleCloudStorageBuilder::from_env()),
            Provider::Azure => build!(MicrosoftAzureBuilder::from_env()),
        };
        Ok(Arc::clone(buckets.entry(bucket).or_insert(client)))
    }

    /// Sends a request about `location`, and waits for its answer.
    fn call<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        location: &str,
        request: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> io::Result<T> {
        let refuse = |why: String| io::Error::new(io::ErrorKind::InvalidInput, why);
        let (_, bucket, key) = split(location)
            .filter(|(provider, ..)| *provider == self.provider)
            .ok_or_else(|| refuse("it is not in this storage's object store".into()))?;
        if key.starts_with('/') {
            // `Path` would drop the slash, and name another file than Java does.
            return Err(refuse("its key starts with a slash".into()));
        }
        let path = Path::parse(key)
            .map_err(|error| refuse(error.to_string().escape_debug().to_string()))?;
        let (request, (sender, answer)) =
            (request(self.client(bucket).map_err(to_io)?, path), mpsc::channel());
        // `block_on` would panic on a thread of another runtime.
        if let Some(runtime) = &self.runtime {
            runtime.spawn(async move { _ = sender.send(request.await) });
        }
        answer.recv().map_err(|_| io::Error::other("the request was dropped"))?.map_err(to_io)
    }
}

fn own_key(key: &str) -> String {
    let renamed = ICEBERG_KEYS.iter().find(|(theirs, _)| *theirs == key);
    renamed.map_or(key, |(_, ours)| ours).to_ascii_lowercase()
}

/// The environment's settings, without those that would outrank `options` or mix with their keys.
fn s3_from_env(options: &[(String, String)]) -> AmazonS3Builder {
    use AmazonS3ConfigKey::{AccessKeyId, Endpoint, S3Endpoint, Token};
    let is_given = |key| options.iter().any(|(name, _)| name.parse().ok() == Some(key));
    let settings = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str().filter(|name| name.starts_with("AWS_"))?;
        Some((name.to_ascii_lowercase().parse().ok()?, value.into_string().ok()?))
    });
    settings.fold(AmazonS3Builder::new(), |builder, (key, value)| match key {
        S3Endpoint if is_given(Endpoint) => builder,
        Token if is_given(AccessKeyId) => builder,
        _ => builder.with_config(key, value),
    })
}

fn to_io(error: object_store::Error) -> io::Error {
    use object_store::Error::*;
    let kind = match error {
        NotFound { .. } => io::ErrorKind::NotFound,
        AlreadyExists { .. } => io::ErrorKind::AlreadyExists,
        PermissionDenied { .. } | Unauthenticated { .. } => io::ErrorKind::PermissionDenied,
        NotSupported { .. } | NotImplemented { .. } => io::ErrorKind::Unsupported,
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

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        // The client sends a put again after a server's error, and may then meet its own file.
        let (key, token) =
            (Attribute::Metadata("creation".into()), uuid::Uuid::new_v4().to_string());
        let attributes = Attributes::from_iter([(key.clone(), token.clone())]);
        let options = PutOptions { mode: PutMode::Create, attributes, ..PutOptions::default() };
        let payload = PutPayload::from(bytes.to_vec());
        self.call(location, |store, path| async move {
            let taken = match store.put_opts(&path, payload, options).await {
                Err(taken @ object_store::Error::AlreadyExists { .. }) => taken,
                outcome => return outcome.map(drop),
            };
            match store.get_opts(&path, GetOptions::new().with_head(true)).await {
                Ok(file) if file.attributes.get(&key) == Some(&token.into()) => Ok(()),
                Ok(_) | Err(object_store::Error::NotFound { .. }) => Err(taken),
                Err(error) => Err(error),
            }
        })
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        let payload = PutPayload::from(bytes.to_vec());
        self.call(location, |store, path| async move { store.put(&path, payload).await.map(drop) })
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        self.call(location, |store, path| async move { store.delete(&path).await })
    }
}

impl Drop for ObjectStorage {
    fn drop(&mut self) {
        // A runtime's own drop panics in async code.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// The options hold secrets.
impl fmt::Debug for ObjectStorage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ObjectStorage").field("provider", &self.provider).finish_non_exhaustive()
    }
}
