//! What a catalog says about a table's storage.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::options::Config;
use super::secrets::Secrets;
use crate::storage::Location;
use crate::table::{now_ms, text_map};

const ACCESS_KEY: &str = "s3.access-key-id";
/// The beginnings of the properties that say when credentials lapse, in milliseconds since 1970.
const EXPIRY: [&str; 3] = [
    "s3.session-token-expires-at-ms",
    "gcs.oauth2.token-expires-at",
    "adls.sas-token-expires-at-ms",
];

/// The spec's `LoadTableResult`, or its `LoadCredentialsResponse`, which has only the last field.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct TableReply {
    pub(super) metadata_location: Option<String>,
    pub(super) metadata: Option<Box<RawValue>>,
    config: Option<BTreeMap<String, Json>>,
    storage_credentials: Option<Vec<CredentialJson>>,
}

#[derive(Deserialize)]
struct CredentialJson {
    prefix: String,
    config: BTreeMap<String, Json>,
}

/// The properties for a table's files.
pub(super) struct Credentials {
    pub(super) config: Config,
    /// The complete properties for the locations under each prefix.
    by_prefix: Vec<(String, Config)>,
    pub(super) expires_ms: i64,
    pub(super) renew_ms: i64,
}

impl Credentials {
    /// What `reply` says, on top of `base`.
    pub(super) fn new(base: &Config, reply: TableReply, secrets: &Secrets) -> Self {
        let config = overlaid(base, text_map(reply.config.unwrap_or_default()));
        let vended = reply.storage_credentials.into_iter().flatten();
        let by_prefix =
            Vec::from_iter(vended.map(|it| (it.prefix, overlaid(&config, text_map(it.config)))));
        let all = || by_prefix.iter().map(|it| &it.1);
        all().chain([&config]).for_each(|config| secrets.add_from(config));

        // After a renewal, the table's `config` still has the first credentials.
        let in_use = all().chain(by_prefix.is_empty().then_some(&config)).flatten();
        let times = in_use.filter(|(key, _)| EXPIRY.iter().any(|start| key.starts_with(start)));
        let expires_ms = times.filter_map(|(_, time)| time.parse().ok()).min().unwrap_or(i64::MAX);
        let mut credentials = Self { config, by_prefix, expires_ms, renew_ms: 0 };
        credentials.schedule_renewal();
        credentials
    }

    /// Five minutes before they lapse, or halfway there if that is later, and never at once.
    pub(super) fn schedule_renewal(&mut self) {
        let now = now_ms();
        let left = self.expires_ms.saturating_sub(now).max(0);
        self.renew_ms = now.saturating_add((left - 300_000).max(left / 2).max(500));
    }

    /// The longest prefix wins. `s3a://` and `s3://` name the same files, so it may have either.
    pub(super) fn config_for(&self, location: &str) -> &Config {
        let bare =
            |text| Location::new(text).bucket_and_key().map(|(_, bucket, key)| (bucket, key));
        let covers = |prefix| {
            let parts = bare(location).zip(bare(prefix));
            location.starts_with(prefix)
                || parts
                    .is_some_and(|(file, under)| file.0 == under.0 && file.1.starts_with(under.1))
        };
        let covering = self.by_prefix.iter().filter(|(prefix, _)| covers(prefix.as_str()));
        covering.max_by_key(|(prefix, _)| prefix.len()).map_or(&self.config, |it| &it.1)
    }
}

/// A session token belongs to its key, and with a key no server has to sign requests.
pub(super) fn overlaid(base: &Config, top: Config) -> Config {
    let mut config = base.clone();
    if top.contains_key(ACCESS_KEY) || top.keys().any(|key| key.ends_with("access_key_id")) {
        config.retain(|key, _| !key.starts_with("s3.session-token") && key != ACCESS_KEY);
    }
    config.extend(top);
    if config.keys().any(|key| key == ACCESS_KEY || key.ends_with("access_key_id")) {
        config.remove("s3.remote-signing-enabled");
    }
    config
}
