//! The storage of a table in a REST catalog, which renews its credentials.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use lru::LruCache;

use super::client::Client;
use super::credentials::{Credentials, overlaid};
use super::http::parse;
use super::options::{Config, OpenStorage, RestOptions};
use super::secrets::lock;
use crate::catalog::TableId;
use crate::error::{Result, ensure};
use crate::storage::{
    LocalStorage, Location, ObjectStorage, Storage, StoredFile, is_storage_property,
};
use crate::table::now_ms;

const MAX_OPEN: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// The storage that has been opened, by bucket and properties. Tables share it, with its connections.
pub(super) struct Stores {
    own_options: Config,
    open: Option<Arc<OpenStorage>>,
    opened: Mutex<LruCache<(String, Config), Arc<dyn Storage>>>,
}

impl Stores {
    pub(super) fn new(options: &RestOptions) -> Self {
        let own_options = options.storage_options.iter().cloned().collect();
        Self {
            own_options,
            open: options.open_storage.clone(),
            opened: Mutex::new(LruCache::new(MAX_OPEN)),
        }
    }

    fn get(&self, location: &str, config: &Config) -> Result<Arc<dyn Storage>> {
        let bucket = Location::new(location)
            .bucket_and_key()
            .map(|(scheme, bucket, _)| format!("{scheme}://{bucket}"));
        let key = (bucket.unwrap_or_default(), config.clone());
        let open = || -> Result<Arc<dyn Storage>> {
            let config = overlaid(config, self.own_options.clone());
            match &self.open {
                Some(open) => open(location, &config),
                None if Location::new(location).local_path().is_some() => {
                    Ok(Arc::new(LocalStorage::new()))
                }
                None => self.open_bucket(location, config),
            }
        };
        lock(&self.opened).try_get_or_insert(key, open).cloned()
    }

    /// A catalog's properties are for every kind of client, so those that are unknown are left out.
    fn open_bucket(&self, location: &str, mut config: Config) -> Result<Arc<dyn Storage>> {
        config.retain(|key, _| is_storage_property(key) && !self.own_options.contains_key(key));
        let options = config.into_iter().chain(self.own_options.clone());
        Ok(Arc::new(ObjectStorage::new(location, options)?))
    }
}

pub(super) struct TableStorage {
    pub(super) client: Arc<Client>,
    pub(super) stores: Arc<Stores>,
    pub(super) id: TableId,
    /// The table's folder.
    pub(super) location: String,
    pub(super) credentials: Mutex<Credentials>,
}

impl TableStorage {
    fn storage_for(&self, location: &str) -> Result<Arc<dyn Storage>> {
        let is_local = |location| Location::new(location).local_path().is_some();
        let why = "it is on the local disk, and the table is not";
        ensure!(!is_local(location) || is_local(&self.location), InvalidInput, "{why}");
        let mut credentials = lock(&self.credentials);
        if credentials.renew_ms <= now_ms() {
            match self.renewed(&credentials.config) {
                Ok(new) => *credentials = new,
                Err(_) if now_ms() < credentials.expires_ms => credentials.schedule_renewal(),
                Err(error) => return Err(error.at("its credentials have lapsed")),
            }
        }
        self.stores.get(location, credentials.config_for(location))
    }

    /// A catalog that has no route for credentials gives new ones with the table.
    fn renewed(&self, config: &Config) -> Result<Credentials> {
        let route = self.client.table_route(&self.id)?;
        let route = if self.client.has_credentials_route { route + "/credentials" } else { route };
        let reply = parse(&self.client.get(&route, Some(&self.id))?, "credentials")?;
        Ok(Credentials::new(config, reply, &self.client.http.secrets))
    }

    /// An object store's error may quote the credentials.
    fn call<T>(
        &self,
        location: &str,
        call: impl FnOnce(&dyn Storage) -> io::Result<T>,
    ) -> io::Result<T> {
        // No kind here may pass for the absence of a file.
        let storage = self.storage_for(location).map_err(io::Error::other);
        storage.and_then(|storage| call(&*storage)).map_err(|error| {
            io::Error::new(error.kind(), self.client.http.secrets.hide(&error.to_string()))
        })
    }
}

impl Storage for TableStorage {
    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        self.call(location, |it| it.read(location))
    }

    fn read_range(&self, location: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.call(location, |it| it.read_range(location, offset, length))
    }

    fn concurrency(&self) -> usize {
        self.storage_for(&format!("{}/", self.location)).map_or(1, |it| it.concurrency())
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.call(&format!("{folder}/"), |it| it.list(folder))
    }

    fn list_page(&self, folder: &str, after: &str) -> io::Result<(Vec<String>, bool)> {
        self.call(&format!("{folder}/"), |it| it.list_page(folder, after))
    }

    fn list_all(&self, folder: &str) -> io::Result<Vec<StoredFile>> {
        self.call(&format!("{folder}/"), |it| it.list_all(folder))
    }

    fn size(&self, location: &str) -> io::Result<u64> {
        self.call(location, |it| it.size(location))
    }

    fn canonical_location(&self, location: &str) -> Option<String> {
        self.storage_for(location).ok()?.canonical_location(location)
    }

    fn create(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        self.call(location, |it| it.create(location, bytes))
    }

    fn overwrite(&self, location: &str, bytes: &[u8]) -> io::Result<()> {
        self.call(location, |it| it.overwrite(location, bytes))
    }

    fn delete(&self, location: &str) -> io::Result<()> {
        self.call(location, |it| it.delete(location))
    }
}

impl fmt::Debug for TableStorage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableStorage").field("location", &self.location).finish_non_exhaustive()
    }
}
