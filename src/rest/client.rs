//! A configured connection to a catalog: its routes, headers and tokens.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use lru::LruCache;
use percent_encoding::percent_decode_str;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value as Json;

use super::auth::{Auth, headers};
use super::http::{Failure, Http, Request, address, parse};
use super::options::{Config, RestOptions};
use super::secrets::{encoded, lock};
use crate::catalog::TableId;
use crate::error::{Result, ensure, quoted};
use crate::table::text_map;

const DELEGATION: &str = "x-iceberg-access-delegation";
const CREDENTIALS_ROUTE: &str =
    "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials";
const MAX_TABLE_TOKENS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

pub(super) struct Client {
    pub(super) http: Http,
    auth: Auth,
    /// The catalog's defaults, the user's properties and the catalog's overrides.
    pub(super) config: Config,
    /// What routes start with, up to the prefix.
    pub(super) base: String,
    pub(super) has_credentials_route: bool,
    takes_idempotency_keys: bool,
    /// The tokens that came with tables, for later requests about them.
    table_tokens: Mutex<LruCache<TableId, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ConfigReply {
    defaults: Option<BTreeMap<String, Json>>,
    overrides: Option<BTreeMap<String, Json>>,
    endpoints: Option<Vec<String>>,
    idempotency_key_lifetime: Option<String>,
}

impl Client {
    pub(super) fn connect(options: &RestOptions) -> Result<Self> {
        let uri = options.uri.trim().trim_end_matches('/');
        let first = address(uri).map_err(|error| error.at("the catalog's address"))?;
        ensure!(
            !uri.contains(['?', '#']),
            InvalidInput,
            "the catalog's address cannot have a `?` or `#`"
        );
        let mut client = Self {
            http: Http::new(options)?,
            auth: Auth::new(uri, &options.properties)?,
            config: options.properties.clone(),
            base: format!("{uri}/v1"),
            has_credentials_route: false,
            takes_idempotency_keys: false,
            table_tokens: Mutex::new(LruCache::new(MAX_TABLE_TOKENS)),
        };
        client.http.secrets.add_from(&client.config);
        client.http.secrets.add_from(&options.storage_options.iter().cloned().collect());

        let query = client.config.get("warehouse").map(|it| format!("?warehouse={}", encoded(it)));
        let body = client.get(&format!("config{}", query.unwrap_or_default()), None)?;
        let reply: ConfigReply = parse(&body, "its configuration")?;
        let mut config = text_map(reply.defaults.unwrap_or_default());
        config.extend(options.properties.clone());
        config.insert("uri".into(), uri.into());
        config.extend(text_map(reply.overrides.unwrap_or_default()));
        client.http.secrets.add_from(&config);

        let uri = config.get("uri").map_or(uri, |it| it.trim_end_matches('/'));
        let is_plain =
            address(uri).map_err(|error| error.at("the address that the catalog gives"))?.scheme()
                == "http";
        ensure!(
            !is_plain || first.scheme() == "http",
            InvalidInput,
            "the catalog asks to go on without TLS"
        );
        // A prefix may have several segments, and comes encoded.
        let prefix = config.get("prefix").map_or("", |it| it.trim_matches('/'));
        client.base = format!("{uri}/v1/{prefix}").trim_end_matches('/').into();
        client.has_credentials_route =
            reply.endpoints.is_some_and(|all| all.iter().any(|it| it == CREDENTIALS_ROUTE));
        client.takes_idempotency_keys = reply.idempotency_key_lifetime.is_some();
        client.config = config;
        Ok(client)
    }

    /// The levels of a namespace as one segment of a path, or as the value in a query.
    pub(super) fn namespace(&self, levels: &[impl AsRef<str>]) -> Result<String> {
        ensure!(
            !levels.is_empty(),
            InvalidInput,
            "a table in a REST catalog needs a namespace, as in `shop.orders`"
        );
        let separator = self.config.get("namespace-separator").map_or("%1F", String::as_str);
        let separator = percent_decode_str(separator).decode_utf8_lossy();
        let level = |level: &str| {
            let is_one = !level.contains(&*separator) && !level.contains('\u{1f}');
            ensure!(
                is_one,
                InvalidInput,
                "the namespace {} has the catalog's separator in it",
                quoted(level)
            );
            segment(level)
        };
        Ok(levels
            .iter()
            .map(|it| level(it.as_ref()))
            .collect::<Result<Vec<_>>>()?
            .join(&encoded(&separator)))
    }

    pub(super) fn table_route(&self, id: &TableId) -> Result<String> {
        Ok(format!("namespaces/{}/tables/{}", self.namespace(id.namespace())?, segment(id.name())?))
    }

    pub(super) fn set_table_token(&self, id: &TableId, token: Option<&String>) {
        match token {
            Some(token) => lock(&self.table_tokens).put(id.clone(), token.clone()),
            None => lock(&self.table_tokens).pop(id),
        };
    }

    pub(super) fn get(&self, route: &str, table: Option<&TableId>) -> Result<Vec<u8>> {
        Ok(self.send(Method::GET, route, None, table, self.http.policy.retries)?)
    }

    /// Sends a request with the token for `table`, or else the catalog's.
    pub(super) fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&Json>,
        table: Option<&TableId>,
        retries: u32,
    ) -> Result<Vec<u8>, Failure> {
        let mut all = BTreeMap::from([(DELEGATION.into(), "vended-credentials".into())]);
        all.extend(body.map(|_| ("content-type".into(), "application/json".into())));
        all.extend(headers(&self.config));
        let has_key = method != Method::GET && self.takes_idempotency_keys;
        let request = |token: &Option<String>| {
            let mut all = all.clone();
            all.extend(
                token.as_ref().map(|token| ("authorization".into(), format!("Bearer {token}"))),
            );
            // A server remembers a refusal under its key, so another token takes another key.
            all.extend(
                has_key.then(|| ("idempotency-key".into(), uuid::Uuid::now_v7().to_string())),
            );
            Request {
                method: method.clone(),
                url: format!("{}/{route}", self.base),
                headers: all.into_iter().filter(|(_, value)| !value.is_empty()).collect(),
                body: body.map(Json::to_string).unwrap_or_default(),
                is_idempotent: has_key || method == Method::GET,
            }
        };
        let token = match table.and_then(|id| lock(&self.table_tokens).get(id).cloned()) {
            None => self.auth.token(&self.http, None)?,
            own => own,
        };
        match self.http.send(&request(&token), retries) {
            // The token may have expired.
            Err(failure)
                if matches!(failure.status, Some(401 | 419)) && !failure.may_be_applied =>
            {
                match self.auth.token(&self.http, token.as_deref())? {
                    same if same == token => Err(failure),
                    new => self.http.send(&request(&new), retries),
                }
            }
            outcome => outcome,
        }
    }
}

/// Servers and proxies resolve `.` and `..` however they are encoded.
fn segment(name: &str) -> Result<String> {
    ensure!(
        !matches!(name, "" | "." | ".."),
        InvalidInput,
        "{} cannot be a name in a REST catalog",
        quoted(name)
    );
    Ok(encoded(name))
}
