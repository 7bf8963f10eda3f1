//! Where a remote model is, and which parts of that are secret.

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

use url::Url;

use crate::http;

const EXCERPT_CHARS: usize = 300;
const REDACTED: &str = "[redacted]";
/// Shorter query values, such as the `1` of `v=1`, are no keys, and removing them would garble a message.
const SHORTEST_QUERY_SECRET: usize = 8;

/// A model on an OpenAI-compatible server.
#[derive(Clone)]
pub struct Endpoint {
    /// The address that `/embeddings` or `/chat/completions` is added to, such as `http://localhost:8080/v1`.
    pub base_url: Url,
    /// The server's name for the model.
    pub model: String,
    /// Sent as a bearer token.
    pub api_key: Option<String>,
    /// The time allowed for one request, reply included.
    pub timeout: Duration,
}

impl Endpoint {
    /// The key without the line break that a key file leaves; an empty key is no key.
    pub(super) fn key(&self) -> Option<&str> {
        self.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty())
    }

    /// The start of a server's text, on one line. Servers echo the keys they reject, so secrets are removed.
    pub(super) fn excerpt(&self, text: &str) -> String {
        // Removing comes first, since a cut could leave half a secret.
        let redacted = self.secrets().iter().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED));
        redacted.trim().chars().take(EXCERPT_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
    }

    /// Each secret as written and as JSON may escape it, longest first because one may contain another.
    fn secrets(&self) -> Vec<String> {
        let mut secrets: Vec<String> = self.key().into_iter().chain(self.base_url.password()).map(Into::into).collect();
        let query_values = self.base_url.query_pairs().map(|(_, value)| value.into_owned());
        secrets.extend(query_values.filter(|value| value.len() >= SHORTEST_QUERY_SECRET));
        for escaped in secrets.iter().map(|secret| secret.escape_default().to_string()).collect::<Vec<_>>() {
            secrets.extend([escaped.replace('/', "\\/"), escaped]);
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        secrets.dedup();
        secrets
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("base_url", &http::public_form(&self.base_url))
            .field("model", &self.model)
            .field("api_key", &self.api_key.as_ref().map(|_| REDACTED))
            .field("timeout", &self.timeout)
            .finish()
    }
}
