//! The HTTP client that every adapter shares. Credentials are added here, and only for their own origin.

mod auth;
mod decode;
mod links;
pub(crate) mod xml;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, multipart};
use schemarouter_contract::{Problem, ProblemKind};
use schemarouter_runtime::{CallError, Secrets};
use url::Url;

pub use auth::Auth;
pub(crate) use auth::{Scheme, SignIn};
pub(crate) use decode::{data_url, is_json, media_type};
pub(crate) use links::{next_in_header, on_own_origin};

use crate::Settings;

const MAX_REDIRECTS: usize = 10;
const ERROR_BODY_BYTES: u64 = 16 << 10;
/// Everything but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `text` as one piece of a path or query. A space is `%20`, which every server reads.
pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Adds `name=value` to the query of `url`.
pub(crate) fn add_query(url: &mut Url, name: &str, value: &str) {
    add_raw_query(url, &format!("{}={}", escape(name), escape(value)));
}

pub(crate) fn add_raw_query(url: &mut Url, pair: &str) {
    let query = url
        .query()
        .filter(|query| !query.is_empty())
        .map_or_else(|| pair.to_owned(), |query| format!("{query}&{pair}"));
    url.set_query(Some(&query));
}

/// `url` with `path` after its own path. Nothing in `path` can change the host.
pub(crate) fn with_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{}", base.path().trim_end_matches('/'), path.strip_prefix('/').unwrap_or(path)));
    url
}

/// A URL fit for messages and fingerprints: without its user, password and query.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// How a source is reached, beyond its address.
#[derive(Clone, Default)]
pub struct Network {
    /// Headers for the source's own origin.
    pub headers: BTreeMap<String, String>,
    /// Query parameters for the source's own origin.
    pub query: BTreeMap<String, String>,
    /// Credentials, placed as the document's security schemes say.
    pub auth: Option<Auth>,
    /// Further origins that a fetched document may send calls to and take references from.
    pub allow_origins: Vec<Url>,
    /// A PEM file of further certificate authorities.
    pub ca_file: Option<PathBuf>,
    /// A proxy, in place of the environment's.
    pub proxy: Option<Url>,
}

impl Network {
    /// A client that follows no redirect and repeats no request by itself.
    pub(crate) fn client(&self) -> Result<reqwest::Client, String> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("schemarouter/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        if let Some(file) = &self.ca_file {
            let unreadable = |cause: String| format!("`ca_file` {} cannot be used: {cause}", file.display());
            let pem = std::fs::read(file).map_err(|error| unreadable(error.to_string()))?;
            let roots = reqwest::Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
            builder =
                builder.tls_certs_merge(roots.ok_or_else(|| unreadable("it holds no PEM certificate".to_owned()))?);
        }
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(
                reqwest::Proxy::all(proxy.clone())
                    .map_err(|error| format!("`proxy` cannot be used: {}", causes(error)))?,
            );
        }
        builder.build().map_err(causes)
    }

    pub(crate) fn header_map(&self) -> Result<HeaderMap, Problem> {
        let parse = |(name, value): (&String, &String)| {
            let invalid = || {
                ProblemKind::Config.because(format!(
                    "the header `{name}` has a character that HTTP does not allow, such as a line break; remove it"
                ))
            };
            let mut value = HeaderValue::from_str(value.trim()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            Ok((HeaderName::try_from(name).map_err(|_| invalid())?, value))
        };
        self.headers.iter().map(parse).collect()
    }
}

/// One part of a multipart body.
#[derive(Clone)]
pub(crate) struct Part {
    pub name: String,
    pub media_type: Option<String>,
    pub is_file: bool,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Default)]
pub(crate) enum Body {
    #[default]
    None,
    Bytes(String, Vec<u8>),
    Multipart(Vec<Part>),
}

#[derive(Clone)]
pub(crate) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Body,
    /// The security schemes to satisfy; with none, the configured credentials go where they usually do.
    pub schemes: Option<Vec<Scheme>>,
}

impl Request {
    pub fn get(url: Url, accept: &'static str) -> Self {
        let headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static(accept))]);
        Self { method: Method::GET, url, headers, body: Body::None, schemes: None }
    }

    pub fn post_json(url: Url, body: &serde_json::Value) -> Self {
        let body = Body::Bytes("application/json".to_owned(), body.to_string().into_bytes());
        Self { method: Method::POST, body, ..Self::get(url, "application/json") }
    }
}

pub(crate) struct Response {
    pub status: StatusCode,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A client for one source. Its connections are made on first use, and kept.
pub(crate) struct Http {
    network: Network,
    headers: HeaderMap,
    /// Where credentials may go.
    home: Option<Url>,
    sign_in: SignIn,
    client: OnceLock<Result<reqwest::Client, String>>,
    secrets: Secrets,
}

impl Http {
    pub fn new(settings: &Settings, home: Option<&Url>) -> Result<Self, Problem> {
        let (network, secrets) = (settings.network.clone(), settings.secrets.clone());
        let sign_in = SignIn::new(network.auth.clone(), &secrets);
        Ok(Self {
            headers: network.header_map()?,
            network,
            home: home.cloned(),
            sign_in,
            client: OnceLock::new(),
            secrets,
        })
    }

    /// The headers and the address that carry the credentials, for a client that makes its own requests.
    #[cfg(feature = "mcp")]
    pub async fn signed(&self, url: &Url) -> Result<(reqwest::Client, Url, HeaderMap), CallError> {
        let (client, mut url, mut headers) = (self.client()?, url.clone(), HeaderMap::new());
        self.sign(client, None, &mut url, &mut headers).await?;
        Ok((client.clone(), url, headers))
    }

    /// The successful response, within `max_bytes` after decompression.
    pub async fn send(&self, request: Request, max_bytes: u64) -> Result<Response, CallError> {
        let again = self.sign_in.has_token().await.then(|| request.clone());
        match (self.follow(request, max_bytes).await, again) {
            // A token can be revoked before it expires. A request that got 401 did nothing, so it can go again.
            (Err(CallError::Status { status: 401, .. }), Some(request)) => {
                self.sign_in.forget_token().await;
                self.follow(request, max_bytes).await
            }
            (outcome, _) => outcome,
        }
    }

    async fn follow(&self, mut request: Request, max_bytes: u64) -> Result<Response, CallError> {
        let mut at_home = self.home.as_ref().is_some_and(|home| home.origin() == request.url.origin());
        for hop in 0..=MAX_REDIRECTS {
            let response = self.send_once(&request, at_home).await.map_err(|error| match error {
                // The first request did arrive.
                CallError::Unreachable(cause) | CallError::Unsendable(cause) if hop > 0 => {
                    CallError::Interrupted(format!("after a redirect, {cause}"))
                }
                other => other,
            })?;
            let status = response.status();
            let location = response
                .headers()
                .get(header::LOCATION)
                .and_then(|location| request.url.join(location.to_str().ok()?).ok());
            let Some(mut next) = location.filter(|_| status.is_redirection()) else {
                return read(response, max_bytes).await;
            };
            let refuse = |why: &str| {
                Err(CallError::Reported(format!(
                    "it redirects to {} ({status}), {why}; point `base_url` at the right address",
                    shown(&next)
                )))
            };
            let only_reads = matches!(request.method, Method::GET | Method::HEAD);
            if status == StatusCode::SEE_OTHER && !only_reads {
                (request.method, request.body) = (Method::GET, Body::None);
            } else if !only_reads && !matches!(status.as_u16(), 307 | 308) {
                return refuse("which would turn the call into a read");
            }
            if next.origin() != request.url.origin() {
                if !links::may_redirect(&request.url, &next) || !matches!(request.method, Method::GET | Method::HEAD) {
                    return refuse("which is not followed");
                }
                at_home = false;
                request.body = Body::None;
                request.headers = request
                    .headers
                    .get(header::ACCEPT)
                    .map(|accept| (header::ACCEPT, accept.clone()))
                    .into_iter()
                    .collect();
                let kept: Vec<_> = next
                    .query()
                    .unwrap_or_default()
                    .split('&')
                    .filter(|pair| self.secrets.redact(pair) == **pair)
                    .collect();
                next.set_query(Some(kept.join("&")).filter(|query| !query.is_empty()).as_deref());
            }
            request.url = next;
        }
        Err(CallError::Reported(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    fn client(&self) -> Result<&reqwest::Client, CallError> {
        self.client.get_or_init(|| self.network.client()).as_ref().map_err(|cause| CallError::Reported(cause.clone()))
    }

    async fn sign(
        &self,
        client: &reqwest::Client,
        schemes: Option<&[Scheme]>,
        url: &mut Url,
        headers: &mut HeaderMap,
    ) -> Result<(), CallError> {
        let (mut query, mut own) = (self.network.query.clone(), self.headers.clone());
        if let Some(home) = self.home.as_ref().filter(|home| !home.username().is_empty()) {
            let _ = (url.set_username(home.username()), url.set_password(home.password()));
        }
        self.sign_in.apply(client, schemes, &mut own, &mut query).await?;
        // An argument can never stand in for a credential, or beside one.
        let is_argument =
            |pair: &&str| !pair.is_empty() && !query.keys().any(|name| pair.split('=').next() == Some(&escape(name)));
        let arguments = url.query().map(|pairs| pairs.split('&').filter(is_argument).collect::<Vec<_>>().join("&"));
        url.set_query(arguments.as_deref().filter(|pairs| !pairs.is_empty()));
        query.iter().for_each(|(name, value)| add_query(url, name, value));
        auth::merge(headers, own);
        Ok(())
    }

    async fn send_once(&self, request: &Request, at_home: bool) -> Result<reqwest::Response, CallError> {
        let (client, mut url, mut headers) = (self.client()?, request.url.clone(), request.headers.clone());
        if at_home {
            self.sign(client, request.schemes.as_deref(), &mut url, &mut headers).await?;
        }
        let builder = client.request(request.method.clone(), url).headers(headers);
        let builder = match request.body.clone() {
            Body::None if matches!(request.method, Method::POST | Method::PUT | Method::PATCH) => {
                builder.header(header::CONTENT_LENGTH, 0)
            }
            Body::None => builder,
            Body::Bytes(_, bytes) if at_home && self.headers.contains_key(header::CONTENT_TYPE) => builder.body(bytes),
            Body::Bytes(media_type, bytes) => builder.header(header::CONTENT_TYPE, media_type).body(bytes),
            Body::Multipart(parts) => builder.multipart(form(parts)?),
        };
        builder.send().await.map_err(|error| transport_error(error, &request.url))
    }
}

fn form(parts: Vec<Part>) -> Result<multipart::Form, CallError> {
    parts.into_iter().try_fold(
        multipart::Form::new().percent_encode_noop(),
        |form, Part { name, media_type, is_file, bytes }| {
            let name = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
            let part = multipart::Part::bytes(bytes);
            let part = if is_file { part.file_name(name.clone()) } else { part };
            let part = match media_type {
                Some(media_type) => part
                    .mime_str(&media_type)
                    .map_err(|_| CallError::Unsendable(format!("`{media_type}` is not a media type")))?,
                None => part,
            };
            Ok(form.part(name, part))
        },
    )
}

pub(crate) fn transport_error(error: reqwest::Error, url: &Url) -> CallError {
    let origin = url.origin().ascii_serialization();
    match () {
        () if error.is_connect() => CallError::Unreachable(format!("cannot connect to {origin}: {}", causes(error))),
        () if error.is_builder() => CallError::Unsendable(causes(error)),
        () => CallError::Interrupted(format!("the connection to {origin} broke: {}", causes(error))),
    }
}

/// The innermost cause, which is the one that says what happened.
fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

async fn read(mut response: reqwest::Response, max_bytes: u64) -> Result<Response, CallError> {
    let (status, url, headers) = (response.status(), response.url().clone(), std::mem::take(response.headers_mut()));
    let limit = if status.is_success() { max_bytes } else { ERROR_BODY_BYTES };
    if status.is_success() && response.content_length().is_some_and(|length| length > limit) {
        return Err(CallError::TooLarge(limit));
    }
    let mut body = Vec::with_capacity(response.content_length().unwrap_or(0).min(limit) as usize);
    while body.len() as u64 <= limit {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Err(error) if status.is_success() => return Err(transport_error(error, &url)),
            Ok(None) | Err(_) => break,
        }
    }
    match status.is_success() {
        true if body.len() as u64 > limit => Err(CallError::TooLarge(limit)),
        true => Ok(Response { status, url, headers, body }),
        false => Err(CallError::Status {
            status: status.as_u16(),
            retry_after: headers.get(header::RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?)),
            body: decode::error_text(&headers, &body, status),
        }),
    }
}

/// A `Retry-After` in seconds, or as a date.
pub(crate) fn retry_after(value: &str) -> Option<Duration> {
    let value = value.trim();
    let at_date = || Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    value.parse().ok().map(Duration::from_secs).or_else(at_date)
}
