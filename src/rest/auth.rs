//! Bearer tokens, and getting them for OAuth2 client credentials.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use reqwest::Method;
use serde::Deserialize;
use serde_json::Value as Json;

use super::http::{Http, Request, address, parse};
use super::options::Config;
use super::secrets::{encoded, lock};
use crate::error::{Result, ensure};

pub(super) struct Auth {
    /// The request for a new token, if there are credentials.
    request: Option<Request>,
    token: Mutex<Option<Token>>,
}

struct Token {
    text: String,
    /// By the wall clock, which goes on while a machine sleeps.
    renew_at: Option<SystemTime>,
    expires_at: Option<SystemTime>,
}

#[derive(Deserialize)]
struct TokenReply {
    access_token: String,
    /// Some servers send the number as a string.
    #[serde(default)]
    expires_in: Json,
}

impl Auth {
    /// `config` is the user's own, so no server can have the credentials sent elsewhere.
    pub(super) fn new(uri: &str, config: &Config) -> Result<Self> {
        let get =
            |key: &str| config.get(key).map(|value| value.trim()).filter(|value| !value.is_empty());
        let signs = get("rest.sigv4-enabled").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let is_known = get("rest.auth.type")
            .is_none_or(|it| matches!(&*it.to_ascii_lowercase(), "none" | "oauth2"));
        ensure!(
            is_known && !signs,
            Unsupported,
            "only bearer tokens and OAuth2 client credentials are supported"
        );

        let url =
            get("oauth2-server-uri").map_or_else(|| format!("{uri}/v1/oauth/tokens"), Into::into);
        let server = address(&url).map_err(|error| error.at("`oauth2-server-uri`"))?;
        let is_catalog = server.origin() == address(uri)?.origin();
        let request = get("credential").map(|credential| {
            let (id, secret) =
                credential.split_once(':').map_or((None, credential), |(id, it)| (Some(id), it));
            let form = [
                ("grant_type", Some("client_credentials")),
                ("client_id", id),
                ("client_secret", Some(secret)),
                ("scope", get("scope").or(Some("catalog"))),
                ("audience", get("audience")),
                ("resource", get("resource")),
            ];
            let form = form
                .into_iter()
                .filter_map(|(key, value)| Some(format!("{key}={}", encoded(value?))));
            let mut headers = if is_catalog { headers(config) } else { Vec::new() };
            headers.push(("content-type".into(), "application/x-www-form-urlencoded".into()));
            Request {
                method: Method::POST,
                url,
                headers,
                body: Vec::from_iter(form).join("&"),
                is_idempotent: true,
            }
        });
        let token =
            get("token").map(|text| Token { text: text.into(), renew_at: None, expires_at: None });
        Ok(Self { request, token: Mutex::new(token) })
    }

    /// The token to send. If it is the one that a server has `rejected`, another is asked for.
    pub(super) fn token(&self, http: &Http, rejected: Option<&str>) -> Result<Option<String>> {
        let mut token = lock(&self.token);
        let has_passed =
            |time: Option<SystemTime>| time.is_some_and(|time| time <= SystemTime::now());
        let is_useless = token
            .as_ref()
            .is_none_or(|it| Some(&*it.text) == rejected || has_passed(it.expires_at));
        let is_due = is_useless || token.as_ref().is_some_and(|it| has_passed(it.renew_at));
        if let Some(request) = self.request.as_ref().filter(|_| is_due) {
            match fetch(http, request, if is_useless { http.policy.retries } else { 0 }) {
                Ok(new) => *token = Some(new),
                Err(error) if is_useless => return Err(error.at("no token for the credential")),
                Err(_) => {}
            }
        }
        Ok(token.as_ref().map(|token| token.text.clone()))
    }
}

fn fetch(http: &Http, request: &Request, retries: u32) -> Result<Token> {
    let asked_at = SystemTime::now();
    let TokenReply { access_token, expires_in } = parse(&http.send(request, retries)?, "a token")?;
    http.secrets.add(&access_token);
    let lifetime =
        expires_in.as_u64().or_else(|| expires_in.as_str()?.parse().ok()).map(Duration::from_secs);
    let early = lifetime.map(|lifetime| lifetime - (lifetime / 10).min(Duration::from_secs(300)));
    let after = |time: Option<Duration>| asked_at.checked_add(time?);
    Ok(Token { text: access_token, renew_at: after(early), expires_at: after(lifetime) })
}

/// The headers that `header.*` properties ask for.
pub(super) fn headers(config: &Config) -> Vec<(String, String)> {
    let header = |(key, value): (&String, &String)| {
        Some((key.strip_prefix("header.")?.to_ascii_lowercase(), value.clone()))
    };
    config.iter().filter_map(header).collect()
}
