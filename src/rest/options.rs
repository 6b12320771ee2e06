//! How to reach a REST catalog.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::error::Result;
use crate::storage::Storage;

pub(super) type Config = BTreeMap<String, String>;
pub(super) type OpenStorage = dyn Fn(&str, &Config) -> Result<Arc<dyn Storage>> + Send + Sync;

/// The address of a REST catalog, and how to talk to it. Its `Debug` form has no property's value.
///
/// There is an example in the [module](super).
#[derive(Clone)]
#[must_use]
pub struct RestOptions {
    pub(super) uri: String,
    pub(super) properties: Config,
    pub(super) storage_options: Vec<(String, String)>,
    pub(super) open_storage: Option<Arc<OpenStorage>>,
    pub(super) timeout: Duration,
    pub(super) retries: u32,
    pub(super) max_reply_bytes: u64,
}

impl RestOptions {
    /// The catalog at this `http://` or `https://` address, which is the part before `/v1/config`.
    pub fn new(uri: impl Into<String>) -> Self {
        Self {
            uri: uri.into(),
            properties: Config::new(),
            storage_options: Vec::new(),
            open_storage: None,
            timeout: Duration::from_secs(60),
            retries: 5,
            max_reply_bytes: 512 << 20,
        }
    }

    /// The warehouse to ask for, if the catalog serves several.
    pub fn warehouse(self, warehouse: impl Into<String>) -> Self {
        self.property("warehouse", warehouse)
    }

    /// A bearer token to send with each request.
    pub fn token(self, token: impl Into<String>) -> Self {
        self.property("token", token)
    }

    /// OAuth2 client credentials, as `id:secret` or a secret alone. They are exchanged for a token,
    /// and again before that expires. They go to `oauth2-server-uri` if you set that
    /// [property](Self::property), and otherwise to the catalog.
    pub fn credential(self, credential: impl Into<String>) -> Self {
        self.property("credential", credential)
    }

    /// Sets a catalog property by Java's name, such as `scope`, `prefix`, `header.X-Tenant` or
    /// `s3.endpoint`. It wins over the catalog's defaults, but not over its overrides.
    pub fn property(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.properties.insert(key.into(), value.into());
        self
    }

    /// Sets an option of [`ObjectStorage`](crate::ObjectStorage) that wins over all that the catalog says, as for an
    /// endpoint that the catalog knows by another name.
    pub fn storage_option(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.storage_options.push((key.into(), value.into()));
        self
    }

    /// Opens storage of your own. `open` is given a location in a bucket or on the local disk, and the
    /// properties for it with any vended credentials. It is called again when those change.
    pub fn storage(
        self,
        open: impl Fn(&str, &BTreeMap<String, String>) -> Result<Arc<dyn Storage>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self { open_storage: Some(Arc::new(open)), ..self }
    }

    /// How long one request and its whole reply may take: 60 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often a request is sent again where that is safe, and how often a commit of unknown outcome
    /// is looked for again: 5 times by default. The waits double from 100 ms.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// The most that a reply may decompress to: 512 MiB by default.
    pub fn max_reply_bytes(self, max_reply_bytes: u64) -> Self {
        Self { max_reply_bytes, ..self }
    }
}

impl fmt::Debug for RestOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RestOptions")
            .field("properties", &self.properties.keys())
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .finish_non_exhaustive()
    }
}
