//! Who gets in, from where, and how many at once. A client's token ends here: nothing forwards it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use schemarouter::Caller;
use url::{Host, Url};

use super::{Door, Site, refuse};

#[derive(Clone)]
pub(crate) struct Identity {
    pub caller: String,
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

/// A web page must not reach the gateway, neither under a name that it has pointed at this machine nor from its own origin.
pub(super) async fn place(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let (settings, headers) = (site.gateway.settings.load(), request.headers());
    let host = text(headers, header::HOST)
        .or(request.uri().authority().map(|authority| authority.as_str()))
        .unwrap_or_default();
    let is_ours = match Url::parse(&format!("http://{host}")).ok().as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) => {
            name == "localhost"
                || settings
                    .allow_hosts
                    .iter()
                    .any(|allowed| allowed.eq_ignore_ascii_case(name) || allowed.eq_ignore_ascii_case(host))
        }
        Some(Host::Ipv4(_) | Host::Ipv6(_)) => true,
        None => false,
    };
    if !is_ours {
        return refuse(
            StatusCode::FORBIDDEN,
            "this `Host` is not one of the gateway's; add it to `allow_hosts` under `[gateway]`",
        );
    }
    let is_allowed = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, own)| own == host)
            || settings.allow_origins.iter().any(|allowed| allowed.trim_end_matches('/') == origin)
    };
    if !text(headers, header::ORIGIN).is_none_or(is_allowed) {
        return refuse(
            StatusCode::FORBIDDEN,
            "this `Origin` may not call the gateway; add it to `allow_origins` under `[gateway]`",
        );
    }
    drop(settings);
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn token(headers: &HeaderMap) -> Option<blake3::Hash> {
    let (scheme, token) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| blake3::hash(token.trim().as_bytes()))
}

fn is_operator(site: &Site, token: Option<blake3::Hash>) -> bool {
    token.is_some_and(|token| token == site.operator || Some(token) == site.gateway.settings.load().operator)
}

fn unauthorized(whose: &str) -> Response {
    let mut response = refuse(StatusCode::UNAUTHORIZED, format!("send {whose} as `Authorization: Bearer TOKEN`"));
    response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    response
}

/// Counts a request for as long as it lives, however it ends.
pub(super) struct UnderWay(Arc<Site>);

impl Drop for UnderWay {
    fn drop(&mut self) {
        self.0.under_way.fetch_sub(1, Ordering::Relaxed);
    }
}

pub(super) async fn caller(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Response {
    let (token, settings) = (token(request.headers()), site.gateway.settings.load_full());
    let named = token.and_then(|token| settings.callers.get(&token)).filter(|_| site.door != Door::OperatorOnly);
    let is_local = is_operator(&site, token) || (site.door == Door::Loopback && settings.callers.is_empty());
    let Some(caller) = named.cloned().or_else(|| is_local.then(|| Caller::LOCAL.to_owned())) else {
        return unauthorized("a caller's token");
    };
    let (earlier, under_way) = (site.under_way.fetch_add(1, Ordering::Relaxed), Arc::new(UnderWay(Arc::clone(&site))));
    if earlier >= settings.max_requests {
        return refuse(
            StatusCode::TOO_MANY_REQUESTS,
            format!(
                "{} requests are under way; try again, or raise `max_requests` under `[gateway]`",
                settings.max_requests
            ),
        );
    }
    request.headers_mut().remove(header::AUTHORIZATION);
    request.extensions_mut().insert(Identity { caller });
    let mut response = next.run(request).await;
    if response.headers().get(header::CONTENT_TYPE).is_some_and(|media_type| media_type == "text/event-stream") {
        response = response.map(|body| {
            axum::body::Body::from_stream(futures::StreamExt::inspect(body.into_data_stream(), move |_| {
                drop(Arc::clone(&under_way))
            }))
        });
    }
    response
}

/// Approvals and traces need the operator's token, also on loopback, where any local program could ask.
pub(super) async fn operator(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    if is_operator(&site, token(request.headers())) {
        next.run(request).await
    } else {
        unauthorized("the operator's token, from `schemarouter dashboard`,")
    }
}
