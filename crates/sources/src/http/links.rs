//! Addresses that an upstream hands us: redirects and next pages.

use reqwest::header::{self, HeaderMap};
use url::{Host, Url};

/// The warning for a next link that [`on_own_origin`] refuses, or that was followed before.
pub(crate) const UNFOLLOWED: &str =
    "the link to the next page leads to another origin or back to an earlier page, so it was not followed";

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => {
            address.is_loopback() || address.is_private() || address.is_link_local() || address.is_unspecified()
        }
        Some(Host::Ipv6(address)) => {
            address.is_loopback()
                || address.is_unique_local()
                || address.is_unicast_link_local()
                || address.to_ipv4_mapped().is_some()
        }
        None => true,
    }
}

/// A redirect may leave its origin, but not drop encryption, nor lead from outside to a local address.
pub(super) fn may_redirect(from: &Url, to: &Url) -> bool {
    (to.scheme() == "https" || to.scheme() == from.scheme()) && (is_local(from) || !is_local(to))
}

/// The address of a next page on the origin of `current`, or `None` if it lies elsewhere.
///
/// Servers behind a proxy often give their own name with the wrong scheme, or call themselves `localhost`.
pub(crate) fn on_own_origin(current: &Url, link: &str) -> Option<Url> {
    let link = current.join(link).ok()?;
    let is_loopback = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let same_server = link.port() == current.port()
        && (link.host() == current.host() || (is_loopback(&link) && is_loopback(current)));
    let mut next = current.clone();
    next.set_path(link.path());
    next.set_query(link.query());
    same_server.then_some(next)
}

/// The target of `rel="next"` in a `Link` header.
pub(crate) fn next_in_header(headers: &HeaderMap) -> Option<&str> {
    let links = headers
        .get_all(header::LINK)
        .into_iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split('<'));
    links.filter_map(|link| link.split_once('>')).find_map(|(target, attributes)| {
        let relations = attributes.split([';', ',']).find_map(|attribute| attribute.trim().strip_prefix("rel="))?;
        relations.trim_matches('"').split(' ').any(|relation| relation.eq_ignore_ascii_case("next")).then_some(target)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn a_next_link_never_leaves_the_origin_or_drops_to_http() {
        let current = url("https://data.example/v1/items?page=1");
        assert_eq!(
            on_own_origin(&current, "http://data.example/items?page=2"),
            Some(url("https://data.example/items?page=2"))
        );
        assert_eq!(on_own_origin(&current, "items?page=2"), Some(url("https://data.example/v1/items?page=2")));
        assert_eq!(on_own_origin(&current, "https://other.example/items"), None);
        assert_eq!(on_own_origin(&current, "https://data.example:8443/items"), None);
    }

    #[test]
    fn a_redirect_keeps_its_encryption_and_stays_out_of_the_local_network() {
        let from = url("https://data.example/");
        assert!(may_redirect(&from, &url("https://files.example/")));
        assert!(!may_redirect(&from, &url("http://files.example/")));
        assert!(!may_redirect(&from, &url("https://localhost/")));
    }
}
