//! Writing addresses.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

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
