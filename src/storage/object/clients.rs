//! Setting up a client for each bucket.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use object_store::ObjectStore;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::PaginatedListStore;

use crate::storage::Location;

/// Iceberg's names for S3's options, as REST catalogs hand them out, and `object_store`'s.
const ICEBERG_KEYS: [(&str, &str); 6] = [
    ("s3.endpoint", "aws_endpoint"),
    ("s3.region", "aws_region"),
    ("client.region", "aws_region"),
    ("s3.access-key-id", "aws_access_key_id"),
    ("s3.secret-access-key", "aws_secret_access_key"),
    ("s3.session-token", "aws_session_token"),
];

/// A store that can also list from an offset, one page at a time.
pub(super) trait Client: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Client for T {}

pub(super) struct Clients {
    pub(super) provider: Provider,
    options: Vec<(String, String)>,
    /// By what the bucket's locations start with.
    buckets: Mutex<HashMap<String, Arc<dyn Client>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    S3,
    Google,
    Azure,
}

/// Splits a location into its provider, its bucket's URL and its key. Keys are not URL-encoded.
fn split(location: &str) -> Option<(Provider, String, &str)> {
    let (scheme, bucket, key) = Location::new(location).bucket_and_key()?;
    let (provider, scheme) = match scheme {
        "s3" | "s3a" | "s3n" => (Provider::S3, "s3"),
        "gs" => (Provider::Google, scheme),
        "az" | "abfs" | "abfss" => (Provider::Azure, scheme),
        _ => return None,
    };
    Some((provider, format!("{scheme}://{bucket}"), key))
}

pub(super) fn refusal(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why.to_string().escape_debug().to_string())
}

impl Clients {
    /// For the service that `url` is in. Its own bucket's client is made now, to check the options.
    pub(super) fn new(
        url: &str,
        options: impl Iterator<Item = (String, String)>,
    ) -> io::Result<Self> {
        let unknown = || refusal("it is not a bucket at s3://, gs://, az:// or abfss://");
        let (provider, ..) = split(url).ok_or_else(unknown)?;
        let options = options.map(|(key, value)| (own_key(&key), value)).collect();
        let clients = Self { provider, options, buckets: Mutex::default() };
        clients.find(url)?;
        Ok(clients)
    }

    /// The client and key of a location.
    pub(super) fn find<'a>(&self, location: &'a str) -> io::Result<(Arc<dyn Client>, &'a str)> {
        let (_, bucket, key) = split(location)
            .filter(|(provider, ..)| *provider == self.provider)
            .ok_or_else(|| refusal("it is not in the object store of this storage"))?;
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = buckets.get(&bucket) {
            return Ok((Arc::clone(client), key));
        }
        // `parse_url_opts` would ignore a misspelt endpoint, and go to the default one.
        macro_rules! configured {
            ($builder:expr) => {{
                let mut builder = $builder.with_url(&bucket);
                for (key, value) in &self.options {
                    builder = builder.with_config(key.parse().map_err(refusal)?, value);
                }
                builder
            }};
        }
        let client: Arc<dyn Client> = match self.provider {
            Provider::S3 => {
                let builder = configured!(s3_from_env(&self.options));
                check_s3(&builder, buckets.is_empty())?;
                Arc::new(builder.build().map_err(refusal)?)
            }
            Provider::Google => Arc::new(
                configured!(GoogleCloudStorageBuilder::from_env()).build().map_err(refusal)?,
            ),
            Provider::Azure => {
                Arc::new(configured!(MicrosoftAzureBuilder::from_env()).build().map_err(refusal)?)
            }
        };
        Ok((Arc::clone(buckets.entry(bucket).or_insert(client)), key))
    }
}

fn own_key(key: &str) -> String {
    let renamed = ICEBERG_KEYS.iter().find(|(theirs, _)| *theirs == key);
    renamed.map_or(key, |(_, ours)| ours).to_ascii_lowercase()
}

/// The environment's settings, without those that would outrank `options` or mix with their keys.
fn s3_from_env(options: &[(String, String)]) -> AmazonS3Builder {
    use AmazonS3ConfigKey::{AccessKeyId, DisableBulkDelete, Endpoint, S3Endpoint, Token};
    let is_given = |key| options.iter().any(|(name, _)| name.parse().ok() == Some(key));
    let settings = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str().filter(|name| name.starts_with("AWS_"))?;
        Some((name.to_ascii_lowercase().parse().ok()?, value.into_string().ok()?))
    });
    // Not every server has the call that deletes several files.
    let plain = AmazonS3Builder::new().with_config(DisableBulkDelete, "true");
    settings.fold(plain, |builder, (key, value)| match key {
        S3Endpoint if is_given(Endpoint) => builder,
        Token if is_given(AccessKeyId) => builder,
        _ => builder.with_config(key, value),
    })
}

/// Refuses what the client would panic on, or would send to the wrong bucket.
fn check_s3(builder: &AmazonS3Builder, is_first_bucket: bool) -> io::Result<()> {
    use AmazonS3ConfigKey::*;
    let get = |key| builder.get_config_value(&key);
    let is_word = |text: String| text.bytes().all(|byte| byte.is_ascii_graphic());
    for key in [S3Endpoint, Endpoint, Region, AccessKeyId, Token] {
        if !get(key).is_none_or(is_word) {
            return Err(refusal(format_args!(
                "`{}` has a space or an odd character",
                key.as_ref()
            )));
        }
    }
    let Some(endpoint) = get(S3Endpoint).or(get(Endpoint)) else { return Ok(()) };
    if !["http://", "https://"]
        .iter()
        .any(|scheme| endpoint.to_ascii_lowercase().starts_with(scheme))
    {
        return Err(refusal("the endpoint must start with http:// or https://"));
    }
    let is_off =
        |flag: String| matches!(&*flag.to_ascii_lowercase(), "false" | "0" | "off" | "no" | "n");
    match is_first_bucket || get(VirtualHostedStyleRequest).is_none_or(is_off) {
        true => Ok(()),
        false => Err(refusal("a virtual-hosted endpoint serves one bucket, and this is another")),
    }
}
