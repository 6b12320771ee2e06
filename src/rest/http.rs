//! Sending a request, and sending it again where that is safe.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::options::RestOptions;
use super::secrets::Secrets;
use crate::catalog::backoff;
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::storage::Background;
use crate::table::RetryPolicy;

/// A server that asks for a longer wait is not waited for.
const MAX_WAIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;

#[derive(Clone)]
pub(super) struct Request {
    pub(super) method: Method,
    pub(super) url: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: String,
    /// Whether sending it twice does no more than sending it once.
    pub(super) is_idempotent: bool,
}

/// Why a request has no good reply.
pub(super) struct Failure {
    pub(super) error: Error,
    pub(super) status: Option<u16>,
    /// Whether the server may have acted on it, on any of the times that it was sent.
    pub(super) may_be_applied: bool,
    retry: Retry,
}

#[derive(Clone, Copy, PartialEq)]
enum Retry {
    Never,
    /// After this long, or the usual wait if that is longer.
    After(Duration),
    IfIdempotent,
    /// The same, but each try takes the whole timeout.
    OnceIfIdempotent,
}

impl From<Error> for Failure {
    /// For an error before anything was sent.
    fn from(error: Error) -> Self {
        Self { error, status: None, may_be_applied: false, retry: Retry::Never }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    /// It is `None` if it is over the limit.
    body: reqwest::Result<Option<Vec<u8>>>,
}

pub(super) struct Http {
    client: reqwest::Client,
    background: Background,
    pub(super) policy: RetryPolicy,
    max_reply_bytes: u64,
    pub(super) secrets: Secrets,
}

impl Http {
    pub(super) fn new(options: &RestOptions) -> Result<Self> {
        let client = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .timeout(options.timeout)
            .connect_timeout(options.timeout / 2)
            // Servers close idle connections, and a commit sent on such a one has an unknown outcome.
            .pool_idle_timeout(Duration::from_secs(2))
            .user_agent(concat!("iceberg-manifest/", env!("CARGO_PKG_VERSION")));
        Ok(Self {
            client: client.build().map_err(|error| err!(Io, "no HTTP client: {}", cause(error)))?,
            background: Background::new(1)?,
            policy: RetryPolicy {
                retries: options.retries,
                min_wait: Duration::from_millis(100),
                max_wait: MAX_WAIT,
                total_timeout: Duration::MAX,
            },
            max_reply_bytes: options.max_reply_bytes,
            secrets: Secrets::new(),
        })
    }

    /// The body of a successful reply.
    pub(super) fn send(&self, request: &Request, retries: u32) -> Result<Vec<u8>, Failure> {
        let (mut may_be_applied, mut has_timed_out, mut tries) = (false, false, 0);
        loop {
            let failure = match self.send_once(request) {
                Ok(body) => return Ok(body),
                Err(failure) => failure,
            };
            may_be_applied |= failure.may_be_applied;
            let wait = match failure.retry {
                Retry::After(wait) => Some(wait),
                Retry::IfIdempotent if request.is_idempotent => Some(Duration::ZERO),
                Retry::OnceIfIdempotent if request.is_idempotent && !has_timed_out => {
                    Some(Duration::ZERO)
                }
                _ => None,
            };
            let Some(wait) = wait.filter(|&wait| wait <= MAX_WAIT && tries < retries) else {
                let url = request.url.split('?').next().unwrap_or_default();
                let error =
                    failure.error.at(format_args!("{} {}", request.method, self.shown(url)));
                return Err(Failure { error, may_be_applied, ..failure });
            };
            std::thread::sleep(wait.max(backoff(&self.policy, tries)));
            has_timed_out |= failure.retry == Retry::OnceIfIdempotent;
            tries += 1;
        }
    }

    fn send_once(&self, request: &Request) -> Result<Vec<u8>, Failure> {
        let (mut url, limit) = (address(&request.url)?, self.max_reply_bytes);
        for _ in 0..=MAX_REDIRECTS {
            let builder = self.client.request(request.method.clone(), url.clone());
            let builder = builder.headers(header_map(&request.headers)?).body(request.body.clone());
            let reply = self.background.run(exchange(builder, limit));
            let reply = reply
                .map_err(|error| Failure { may_be_applied: true, ..Error::from(error).into() })?;
            let reply = reply.map_err(|error| self.without_reply(error))?;
            match reply.status.as_u16() {
                200..=299 => {
                    let too_long =
                        || err!(Limit, "the reply is over the limit of {limit} bytes").into();
                    let body = reply.body.map_err(|error| self.without_reply(error))?;
                    return body.ok_or_else(|| Failure { may_be_applied: true, ..too_long() });
                }
                307 | 308 => url = self.redirect(&url, &reply)?,
                301..=303 if request.method == Method::GET => url = self.redirect(&url, &reply)?,
                _ => return Err(self.of_status(reply)),
            }
        }
        Err(err!(Io, "it is redirected more than {MAX_REDIRECTS} times").into())
    }

    /// Headers and bodies hold secrets, so they go to no other scheme, host or port.
    fn redirect(&self, from: &Url, reply: &Reply) -> Result<Url> {
        let target = reply.header("location").and_then(|target| from.join(target).ok());
        let target = target.ok_or_else(|| err!(Io, "it is redirected to no valid address"))?;
        let shown = self.shown(&target.origin().ascii_serialization());
        ensure!(
            target.origin() == from.origin(),
            Io,
            "it is redirected to {shown}: if you trust that, give its address"
        );
        Ok(target)
    }

    fn without_reply(&self, error: reqwest::Error) -> Failure {
        let may_be_applied = !error.is_connect() && !error.is_builder();
        let (retry, why) = match (error.is_timeout(), may_be_applied) {
            (true, _) => (Retry::OnceIfIdempotent, "no reply in time".into()),
            (false, true) => {
                (Retry::IfIdempotent, format!("no whole reply: {}", self.shown(&cause(error))))
            }
            (false, false) => (
                Retry::After(Duration::ZERO),
                format!("no connection: {}", self.shown(&cause(error))),
            ),
        };
        Failure { error: Error::new(ErrorKind::Io, why), status: None, may_be_applied, retry }
    }

    fn of_status(&self, reply: Reply) -> Failure {
        let (status, wait) = (reply.status, reply.header("retry-after").and_then(retry_after));
        let retry = match (status.as_u16(), wait) {
            (429 | 503, Some(wait)) => Retry::After(wait),
            (429, None) => Retry::After(Duration::ZERO),
            (408 | 500 | 502..=504, _) => Retry::IfIdempotent,
            _ => Retry::Never,
        };
        // The status is enough if the body cannot be read.
        let body = reply.body.ok().flatten().unwrap_or_default();
        let json: Json = serde_json::from_slice(&body).unwrap_or_default();
        // The catalog's form, OAuth2's, and that of gateways.
        let texts = [
            &json["error"]["message"],
            &json["error_description"],
            &json["error"],
            &json["message"],
        ];
        let text = texts.into_iter().find_map(Json::as_str);
        // Printing the JSON anew undoes escapes that would hide a secret from the mask.
        let whole = || {
            if json.is_null() { String::from_utf8_lossy(&body).into() } else { json.to_string() }
        };
        let text = text.map_or_else(whole, String::from);
        let detail = if text.trim().is_empty() {
            String::new()
        } else {
            format!(": {}", self.shown(text.trim()))
        };
        let message = format!("the server answered {status}{detail}");
        let error = match status.as_u16() {
            401 | 403 | 419 => io::Error::new(io::ErrorKind::PermissionDenied, message).into(),
            404 => Error::new(ErrorKind::NotFound, message),
            405 | 406 | 501 => Error::new(ErrorKind::Unsupported, message),
            400..=407 | 409..=428 => Error::new(ErrorKind::InvalidInput, message),
            _ => Error::new(ErrorKind::Io, message),
        };
        let is_refusal = status.is_client_error() && !matches!(status.as_u16(), 408 | 499);
        Failure { error, status: Some(status.as_u16()), may_be_applied: !is_refusal, retry }
    }

    fn shown(&self, text: &str) -> String {
        quoted(self.secrets.hide(text))
    }
}

impl Reply {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

async fn exchange(request: reqwest::RequestBuilder, limit: u64) -> reqwest::Result<Reply> {
    let mut response = request.send().await?;
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    let limit = if status.is_success() { limit } else { 1 << 20 };
    let read = async {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if (body.len() + chunk.len()) as u64 > limit {
                return Ok(None);
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Some(body))
    };
    Ok(Reply { status, headers, body: read.await })
}

/// Every value is marked as one that libraries must not log.
fn header_map(headers: &[(String, String)]) -> Result<HeaderMap> {
    let header = |(name, value): &(String, String)| {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) = parsed.ok_or_else(|| {
            err!(InvalidInput, "the header {} has a character that HTTP forbids", quoted(name))
        })?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    headers.iter().map(header).collect()
}

/// The innermost error, which is the one that says what happened.
fn cause(error: reqwest::Error) -> String {
    let innermost =
        std::iter::successors(error.source(), |&it| it.source()).last().map(ToString::to_string);
    innermost.unwrap_or_else(|| error.without_url().to_string())
}

/// It is a number of seconds, or a date.
fn retry_after(text: &str) -> Option<Duration> {
    text.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(jiff::Timestamp::now().duration_until(time).try_into().unwrap_or_default())
    })
}

/// Parses an address. An error does not quote it, since it may hold a password.
pub(super) fn address(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| err!(InvalidInput, "it is not an http:// or https:// address"))?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    ensure!(
        !has_login,
        InvalidInput,
        "it has a user or password: give a token or credential instead"
    );
    Ok(url)
}

/// Parses a reply. The parser's own message is left out, since it may quote a secret.
pub(super) fn parse<T: DeserializeOwned>(body: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| {
        let fault = if error.is_data() { "does not follow the REST spec" } else { "is not JSON" };
        err!(
            Corrupt,
            "the server's reply with {what} {fault} (line {}, column {})",
            error.line(),
            error.column()
        )
    })
}
