//! HTTP plumbing shared by endpoints and hub downloads.

use std::error::Error;

use reqwest::{Client, ClientBuilder, Response};
use url::{Host, Url};

use crate::ModelError;

/// Finishes a client for the server at `url`. The system's proxy applies, except to this machine.
pub(crate) fn client_for(url: &Url, builder: ClientBuilder) -> Result<Client, ModelError> {
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    builder.user_agent("schemarouter").build().map_err(|error| ModelError::Client { cause: root_cause(error) })
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub(crate) fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Extends the path, whether or not it ends in a slash, and keeps the query.
pub(crate) fn below<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// The address without the parts that may hold credentials.
pub(crate) fn public_form(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The innermost message, such as "connection refused"; the outer ones say only that a request failed.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string().to_lowercase()
}

/// Reads a body, but stops as soon as it has more than `limit` bytes.
pub(crate) async fn read_past(limit: usize, mut response: Response) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
