//! Setting up a client for each bucket.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use object_store::ObjectStore;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::PaginatedListStore;

use super::options::{Options, Provider, is_on, refusal};
use crate::storage::Location;

/// A store that can also list from an offset, one page at a time.
pub(super) trait Client: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Client for T {}

pub(super) struct Clients {
    pub(super) provider: Provider,
    pub(super) options: Options,
    /// By the URL of the bucket.
    buckets: Mutex<HashMap<String, Arc<dyn Client>>>,
}

/// Splits a location into its provider, its bucket's URL and its key. Keys are not URL-encoded.
fn split(location: &str) -> Option<(Provider, String, &str)> {
    let (scheme, bucket, key) = Location::new(location).bucket_and_key()?;
    let (provider, scheme) = match &*scheme.to_ascii_lowercase() {
        "s3" | "s3a" | "s3n" => (Provider::S3, "s3"),
        "gs" | "gcs" => (Provider::Google, "gs"),
        "az" | "azure" | "adl" | "abfs" | "abfss" | "wasb" | "wasbs" => (Provider::Azure, "abfss"),
        "https" => return split_https(bucket, key),
        _ => return None,
    };
    Some((provider, format!("{scheme}://{bucket}"), key))
}

/// The same for a service's own web address, which may have the bucket in its path.
fn split_https<'a>(host: &str, path: &'a str) -> Option<(Provider, String, &'a str)> {
    let provider = match host {
        _ if host.ends_with(".amazonaws.com") && !host.starts_with("s3.") => {
            return Some((Provider::S3, format!("https://{host}"), path));
        }
        _ if host.ends_with(".amazonaws.com") || host.ends_with(".r2.cloudflarestorage.com") => {
            Provider::S3
        }
        _ if host.ends_with(".core.windows.net") || host.ends_with(".fabric.microsoft.com") => {
            Provider::Azure
        }
        _ => return None,
    };
    let (bucket, key) = path.split_once('/').unwrap_or((path, ""));
    (!bucket.is_empty()).then(|| (provider, format!("https://{host}/{bucket}"), key))
}

impl Clients {
    /// For the service that `url` is in. Its own bucket's client is made now, to check the options.
    pub(super) fn new(
        url: &str,
        options: impl Iterator<Item = (String, String)>,
    ) -> io::Result<Self> {
        let unknown = || refusal("it is not a bucket at s3://, gs://, az:// or abfss://");
        let (provider, ..) = split(url).ok_or_else(unknown)?;
        let options = Options::new(provider, options)?;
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
        macro_rules! configured {
            ($builder:expr) => {{
                let settings = self.options.with_environment(self.provider, &bucket)?.into_iter();
                settings
                    .fold($builder.with_url(&bucket), |it, (key, value)| it.with_config(key, value))
            }};
        }
        let client: Arc<dyn Client> = match self.provider {
            Provider::S3 => {
                // Not every server has the call that deletes several files.
                let plain = AmazonS3Builder::new()
                    .with_config(AmazonS3ConfigKey::DisableBulkDelete, "true");
                let mut builder = configured!(plain);
                check_s3(&builder, buckets.is_empty())?;
                if let Some(name) = bucket.strip_prefix("s3://")
                    && self.options.puts_bucket_in_host()
                {
                    builder = with_bucket_in_host(builder, name);
                }
                Arc::new(builder.build().map_err(refusal)?)
            }
            Provider::Google => {
                Arc::new(configured!(GoogleCloudStorageBuilder::new()).build().map_err(refusal)?)
            }
            Provider::Azure => {
                Arc::new(configured!(MicrosoftAzureBuilder::new()).build().map_err(refusal)?)
            }
        };
        Ok((Arc::clone(buckets.entry(bucket).or_insert(client)), key))
    }
}

fn s3_endpoint(builder: &AmazonS3Builder) -> Option<String> {
    let get = |key| builder.get_config_value(&key);
    get(AmazonS3ConfigKey::S3Endpoint).or(get(AmazonS3ConfigKey::Endpoint))
}

/// Addresses the bucket as `bucket.host`. Like Amazon's clients, it keeps the bucket in the path if
/// the endpoint is an IP address, or the bucket's name is not one label of a host name.
fn with_bucket_in_host(builder: AmazonS3Builder, bucket: &str) -> AmazonS3Builder {
    if !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return builder;
    }
    let endpoint = s3_endpoint(&builder);
    let Some((scheme, rest)) = endpoint.as_ref().and_then(|it| it.split_once("://")) else {
        return builder.with_virtual_hosted_style_request(true);
    };
    let host = rest.split([':', '/']).next().unwrap_or(rest);
    if host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok() {
        return builder;
    }
    let endpoint = format!("{scheme}://{bucket}.{}", rest.trim_end_matches('/'));
    builder
        .with_config(AmazonS3ConfigKey::S3Endpoint, endpoint)
        .with_virtual_hosted_style_request(true)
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
    let Some(endpoint) = s3_endpoint(builder) else { return Ok(()) };
    if !["http://", "https://"]
        .iter()
        .any(|scheme| endpoint.to_ascii_lowercase().starts_with(scheme))
    {
        return Err(refusal("the endpoint must start with http:// or https://"));
    }
    match is_first_bucket || get(VirtualHostedStyleRequest).is_none_or(|flag| !is_on(&flag)) {
        true => Ok(()),
        false => Err(refusal("a virtual-hosted endpoint serves one bucket, and this is another")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scheme_leads_to_its_service_and_bucket() {
        use Provider::*;
        for (location, provider, bucket) in [
            ("S3A://b/k/l", S3, "s3://b"),
            ("gcs://b/k/l", Google, "gs://b"),
            ("azure://b/k/l", Azure, "abfss://b"),
            ("wasbs://b@a.blob.core.windows.net/k/l", Azure, "abfss://b@a.blob.core.windows.net"),
            ("https://a.dfs.core.windows.net/b/k/l", Azure, "https://a.dfs.core.windows.net/b"),
            ("https://s3.r.amazonaws.com/b/k/l", S3, "https://s3.r.amazonaws.com/b"),
            ("https://s3b.s3.r.amazonaws.com/k/l", S3, "https://s3b.s3.r.amazonaws.com"),
        ] {
            assert_eq!(split(location), Some((provider, bucket.into(), "k/l")));
        }
        assert_eq!(
            ["https://example.com/b/k", "hdfs://b/k", "s3:///k"].map(split),
            [None, None, None]
        );
    }

    #[test]
    fn the_bucket_goes_in_front_of_a_host_name_only() {
        for (endpoint, bucket, expected) in [
            ("http://localhost:9/", "b", "http://b.localhost:9"),
            ("http://localhost:9", "a.b", "http://localhost:9"),
            ("http://127.0.0.1:9", "b", "http://127.0.0.1:9"),
            ("http://[::1]:9", "b", "http://[::1]:9"),
        ] {
            let builder =
                with_bucket_in_host(AmazonS3Builder::new().with_endpoint(endpoint), bucket);
            assert_eq!(s3_endpoint(&builder).unwrap(), expected);
        }
    }
}
