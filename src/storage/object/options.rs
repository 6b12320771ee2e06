//! Turning the caller's options and the environment into settings for `object_store`.

use std::io;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    S3,
    Google,
    Azure,
}

pub(super) fn refusal(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why.to_string().escape_debug().to_string())
}

/// Iceberg's properties, as catalogs hand them out, and `object_store`'s names for them.
const RENAMED: [(&str, &str); 27] = [
    ("s3.endpoint", "aws_endpoint"),
    ("s3.region", "aws_region"),
    ("s3.access-key-id", "aws_access_key_id"),
    ("s3.secret-access-key", "aws_secret_access_key"),
    ("s3.session-token", "aws_session_token"),
    ("s3.anonymous", "aws_skip_signature"),
    ("s3.allow-anonymous", "aws_skip_signature"),
    ("s3.proxy-uri", "aws_proxy_url"),
    ("client.region", "aws_region"),
    ("client.access-key-id", "aws_access_key_id"),
    ("client.secret-access-key", "aws_secret_access_key"),
    ("client.session-token", "aws_session_token"),
    ("gcs.oauth2.token", "google_bearer_token"),
    ("gcs.service.host", "google_base_url"),
    ("gcs.no-auth", "google_skip_signature"),
    ("gcs.credentials-json", "google_service_account_key"),
    ("adls.account-name", "azure_storage_account_name"),
    ("adls.account-key", "azure_storage_account_key"),
    ("adls.auth.shared-key.account.name", "azure_storage_account_name"),
    ("adls.auth.shared-key.account.key", "azure_storage_account_key"),
    ("adls.sas-token", "azure_storage_sas_token"),
    ("adls.token", "azure_storage_token"),
    ("adls.tenant-id", "azure_storage_tenant_id"),
    ("adls.client-id", "azure_storage_client_id"),
    ("adls.client-secret", "azure_storage_client_secret"),
    ("adls.authority-host", "azure_storage_authority_host"),
    ("adls.endpoint", "azure_storage_endpoint"),
];

/// The beginnings of Iceberg's properties that only tune other clients, or describe credentials.
const IGNORED: [&str; 33] = [
    "s3.acceleration-enabled",
    "s3.access-grants.fallback-to-iam",
    "s3.analytics-accelerator.",
    "s3.checksum-enabled",
    "s3.chunked-encoding-enabled",
    "s3.cross-region-access-enabled",
    "s3.crt.",
    "s3.delete.",
    "s3.directory-bucket.",
    "s3.dualstack-enabled",
    "s3.multipart.",
    "s3.preload-client-enabled",
    "s3.resolve-region",
    "s3.retry.",
    "s3.session-token-expires-at-ms",
    "s3.signer.",
    "s3.sse.md5",
    "s3.staging-dir",
    "s3.use-arn-region-enabled",
    "s3.write.",
    "client.legacy-md5-plugin-enabled",
    "client.refresh-credentials-",
    "gcs.analytics-core.",
    "gcs.channel.",
    "gcs.client-lib-token",
    "gcs.delete.",
    "gcs.oauth2.refresh-credentials-",
    "gcs.oauth2.token-expires-at",
    "gcs.project-id",
    "adls.read.",
    "adls.refresh-credentials-",
    "adls.sas-token-expires-at-ms",
    "adls.write.",
];

/// Whether this is one of Iceberg's properties that has an effect here.
#[cfg(feature = "rest")]
pub(crate) fn is_storage_property(key: &str) -> bool {
    const TRANSLATED: [&str; 9] = [
        "s3.delete-enabled",
        "s3.path-style-access",
        "s3.force-virtual-addressing",
        "s3.remote-signing-enabled",
        "s3.access-grants.enabled",
        "s3.connect-timeout",
        "s3.request-timeout",
        "s3.sse.type",
        "s3.sse.key",
    ];
    RENAMED.iter().any(|(name, _)| *name == key)
        || TRANSLATED.contains(&key)
        || ["adls.sas-token.", "adls.connection-string."].iter().any(|start| key.starts_with(start))
}

/// The caller's options, under `object_store`'s names.
pub(super) struct Options {
    settings: Vec<(String, String)>,
    /// Whether the bucket's name goes in front of the endpoint's host. Iceberg's clients add it
    /// there, while `object_store` expects an endpoint that already has it.
    bucket_in_host: bool,
    may_delete: bool,
    /// Settings for one Azure account only, each after that account's host or name.
    by_account: Vec<(String, (String, String))>,
}

pub(super) fn is_on(flag: &str) -> bool {
    !matches!(&*flag.to_ascii_lowercase(), "false" | "0" | "off" | "no" | "n")
}

fn is_plain_http(url: &str) -> bool {
    url.to_ascii_lowercase().starts_with("http://")
}

impl Options {
    pub(super) fn new(
        provider: Provider,
        options: impl Iterator<Item = (String, String)>,
    ) -> io::Result<Self> {
        let mut options =
            Vec::from_iter(options.map(|(key, value)| (key.to_ascii_lowercase(), value)));
        // Properties come in no order, but `s3.region` must always win over `client.region`, and
        // the token in a connection string over any other.
        options.sort_by_key(|(key, _)| {
            (!key.starts_with("client."), key.starts_with("adls.connection-string."))
        });
        let last = |key: &str| options.iter().rfind(|(name, _)| name == key).map(|it| &*it.1);
        let mut this = Self {
            settings: Vec::new(),
            bucket_in_host: false,
            may_delete: true,
            by_account: Vec::new(),
        };
        // In Iceberg, the endpoint's own scheme is enough. A later setting can still forbid it.
        let endpoint = match provider {
            Provider::S3 => last("s3.endpoint"),
            Provider::Google => last("gcs.service.host"),
            Provider::Azure => last("adls.endpoint"),
        };
        if endpoint.is_some_and(is_plain_http) {
            this.settings.push(("allow_http".into(), "true".into()));
        }
        for (key, value) in &options {
            let owner = match key.split_once('.') {
                Some(("s3" | "client", _)) => Provider::S3,
                Some(("gcs", _)) => Provider::Google,
                Some(("adls", _)) => Provider::Azure,
                _ => provider,
            };
            // A catalog's properties may cover several services.
            if owner == provider && !IGNORED.iter().any(|start| key.starts_with(start)) {
                this.add(key, value, last("s3.sse.type").unwrap_or_default())?;
            }
        }
        Ok(this)
    }

    fn add(&mut self, key: &str, value: &str, encryption: &str) -> io::Result<()> {
        if let Some(account) = key.strip_prefix("adls.sas-token.") {
            self.add_sas_token(account, value);
            return Ok(());
        }
        if let Some(account) = key.strip_prefix("adls.connection-string.") {
            return self.add_connection_string(account, value);
        }
        let (key, value) = match key {
            "s3.delete-enabled" => {
                self.may_delete = is_on(value);
                return Ok(());
            }
            "s3.path-style-access" | "s3.force-virtual-addressing" => {
                self.bucket_in_host = is_on(value) == (key == "s3.force-virtual-addressing");
                return Ok(());
            }
            "s3.remote-signing-enabled" | "s3.access-grants.enabled" if !is_on(value) => {
                return Ok(());
            }
            "s3.access-grants.enabled" => return Err(refusal("access grants are not supported")),
            "s3.remote-signing-enabled" => return Err(refusal("remote signing is not supported")),
            "s3.connect-timeout" => ("connect_timeout", format!("{value}s")),
            "s3.request-timeout" => ("timeout", format!("{value}s")),
            "s3.sse.type" => {
                let name = match &*value.to_ascii_lowercase() {
                    "none" => return Ok(()),
                    "s3" => "AES256",
                    "kms" => "aws:kms",
                    "dsse-kms" => "aws:kms:dsse",
                    "custom" => "sse-c",
                    _ => {
                        return Err(refusal("`s3.sse.type` is none, s3, kms, dsse-kms or custom"));
                    }
                };
                ("aws_server_side_encryption", name.into())
            }
            "s3.sse.key" if encryption.eq_ignore_ascii_case("custom") => {
                ("aws_sse_customer_key_base64", value.into())
            }
            // S3 refuses a request that names a key along with this type.
            "s3.sse.key" if encryption.eq_ignore_ascii_case("s3") => return Ok(()),
            "s3.sse.key" => ("aws_sse_kms_key_id", value.into()),
            _ => {
                let renamed = RENAMED.iter().find(|(theirs, _)| *theirs == key);
                (renamed.map_or(key, |(_, ours)| ours), value.into())
            }
        };
        self.settings.push((key.into(), value));
        Ok(())
    }

    fn add_for_account(&mut self, account: &str, key: &str, value: &str) {
        self.by_account.push((account.into(), (key.into(), value.into())));
    }

    /// As in Java, an account's own token wins over credentials that are given for all accounts.
    fn add_sas_token(&mut self, account: &str, token: &str) {
        if !token.is_empty() {
            self.add_for_account(account, "sas_token", token);
            self.add_for_account(account, "credential_type", "sas_token");
        }
    }

    /// To Java, a connection string is the account's URL, perhaps with a SAS token as its query.
    fn add_connection_string(&mut self, account: &str, url: &str) -> io::Result<()> {
        if url.is_empty() {
            return Ok(());
        }
        if is_plain_http(url) {
            self.add_for_account(account, "allow_http", "true");
        } else if !url.to_ascii_lowercase().starts_with("https://") {
            return Err(refusal("`adls.connection-string` must start with http:// or https://"));
        }
        let (endpoint, token) = url.split_once('?').unwrap_or((url, ""));
        // `object_store` uses the blob API, which the `dfs` host does not serve.
        self.add_for_account(account, "endpoint", &endpoint.replacen(".dfs.", ".blob.", 1));
        self.add_sas_token(account, token);
        Ok(())
    }

    /// The settings for the Azure account that holds `bucket`. Those for its host come last, and so
    /// win over those for its bare name.
    fn of_account(&self, bucket: &str) -> Vec<&(String, String)> {
        let bucket = bucket.to_ascii_lowercase();
        let host = match (bucket.split_once('@'), bucket.strip_prefix("https://")) {
            (Some((_, host)), _) | (_, Some(host)) => host.split('/').next().map(String::from),
            // A location such as `az://container` leaves the account to the options.
            _ => {
                let name = self.settings.iter().rfind(|(key, _)| key.ends_with("account_name"));
                name.map(|(_, name)| format!("{name}.dfs.core.windows.net"))
            }
        };
        let Some(host) = host else { return Vec::new() };
        let names = [host.split('.').next().unwrap_or(&host), &host];
        let named = |name| self.by_account.iter().filter(move |(account, _)| account == name);
        names.into_iter().flat_map(named).map(|(_, setting)| setting).collect()
    }

    pub(super) fn may_delete(&self) -> bool {
        self.may_delete
    }

    pub(super) fn puts_bucket_in_host(&self) -> bool {
        self.bucket_in_host
    }

    /// The environment's settings and then the options for `bucket`, in the order to apply them.
    ///
    /// An unknown option is an error: with a misspelt endpoint, requests would go to the default
    /// one. Variables that would outrank an option are left out.
    pub(super) fn with_environment<K>(
        &self,
        provider: Provider,
        bucket: &str,
    ) -> io::Result<Vec<(K, String)>>
    where
        K: FromStr<Err: ToString> + PartialEq,
    {
        let parse =
            |(key, value): &(String, String)| Ok((key.parse().map_err(refusal)?, value.clone()));
        let given = self.settings.iter().chain(self.of_account(bucket));
        let given: Vec<(K, String)> = given.map(parse).collect::<io::Result<_>>()?;
        let names =
            |key: &K, names: &[&str]| names.iter().any(|it| it.parse().ok().as_ref() == Some(key));
        let is_given = |keys: &[&str]| given.iter().any(|(key, _)| names(key, keys));

        let rules = Rules::of(provider);
        let has_credentials = rules.credentials.iter().any(|keys| is_given(keys));
        let is_displaced = |key: &K| {
            let is_other_kind = |keys: &&[&str]| names(key, keys) && !is_given(keys);
            (has_credentials
                && (names(key, &["skip_signature", "credential_type"])
                    || rules.credentials.iter().any(is_other_kind)))
                || rules.displaced.iter().any(|(by, keys)| is_given(&[by]) && names(key, keys))
        };
        let environment = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str().filter(|name| {
                rules.variables.iter().any(|it| match it.ends_with('_') {
                    true => name.starts_with(it),
                    false => name == it,
                })
            })?;
            Some((name.to_ascii_lowercase().parse().ok()?, value.into_string().ok()?))
        });
        let mut settings = Vec::from_iter(environment.filter(|(key, _)| !is_displaced(key)));
        settings.extend(given);
        Ok(settings)
    }
}

/// How a service's settings in the environment relate to options.
struct Rules {
    /// The names of its variables, or their beginnings.
    variables: &'static [&'static str],
    /// The keys of each kind of credentials. `object_store` picks among the kinds in a fixed order,
    /// so options of one kind displace the environment's other kinds.
    credentials: &'static [&'static [&'static str]],
    /// An option, and the other settings of the environment that it displaces.
    displaced: &'static [(&'static str, &'static [&'static str])],
}

impl Rules {
    fn of(provider: Provider) -> Self {
        match provider {
            Provider::S3 => Self {
                variables: &["AWS_"],
                credentials: &[
                    &["access_key_id", "secret_access_key", "token"],
                    &["web_identity_token_file"],
                    &["container_credentials_relative_uri"],
                    &["container_credentials_full_uri"],
                ],
                displaced: &[
                    ("endpoint", &["aws_endpoint_url_s3"]),
                    ("access_key_id", &["token"]),
                    ("default_region", &["region", "default_region"]),
                ],
            },
            Provider::Google => Self {
                variables: &["GOOGLE_", "SERVICE_ACCOUNT"],
                credentials: &[
                    &["service_account"],
                    &["service_account_key"],
                    &["application_credentials"],
                    &["bearer_token"],
                ],
                displaced: &[],
            },
            Provider::Azure => Self {
                variables: &["AZURE_", "IDENTITY_ENDPOINT"],
                credentials: &[
                    &["access_key"],
                    &["sas_token"],
                    &["bearer_token"],
                    &["client_secret"],
                    &["federated_token_file"],
                    &["fabric_session_token"],
                ],
                displaced: &[("endpoint", &["use_emulator"])],
            },
        }
    }
}
