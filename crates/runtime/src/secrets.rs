//! Keeping configured secrets out of everything that leaves the runtime.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use aho_corasick::{AhoCorasick, MatchKind};
use arc_swap::ArcSwapOption;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// Anything shorter would match ordinary data, and protects nothing.
const SHORTEST: usize = 6;
const URL_ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The secrets in use, in every spelling that an upstream is likely to echo. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Known>);

#[derive(Default)]
struct Known {
    spellings: Mutex<BTreeSet<String>>,
    finder: ArcSwapOption<AhoCorasick>,
}

impl Secrets {
    /// What stands in the place of a secret.
    pub const MASK: &str = "[redacted]";

    /// From now on `secret` is masked wherever it appears.
    pub fn add(&self, secret: &str) {
        let secret = secret.trim();
        let mut spellings = crate::lock(&self.0.spellings);
        if secret.len() < SHORTEST || !spellings.insert(secret.to_owned()) {
            return;
        }
        let in_url = utf8_percent_encode(secret, URL_ENCODED).to_string();
        let in_json = Value::from(secret).to_string();
        let in_json = &in_json[1..in_json.len() - 1];
        spellings.extend([
            in_url.replace("%20", "+"),
            in_url,
            in_json.replace('/', "\\/"),
            in_json.to_owned(),
            STANDARD_NO_PAD.encode(secret),
        ]);
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(true)
            .build(&*spellings);
        if let Ok(finder) = finder {
            self.0.finder.store(Some(Arc::new(finder)));
        }
    }

    /// `text` with each secret masked.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.finder.load().as_deref().map_or(Cow::Borrowed(text), |finder| mask(finder, text))
    }

    /// Masks each secret in the strings and names of `value`.
    pub fn redact_value(&self, value: &mut Value) {
        if let Some(finder) = self.0.finder.load().as_deref() {
            mask_value(finder, value);
        }
    }
}

fn mask<'a>(finder: &AhoCorasick, text: &'a str) -> Cow<'a, str> {
    if text.len() < SHORTEST || !finder.is_match(text) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(finder.replace_all(text, &vec![Secrets::MASK; finder.patterns_len()]))
}

fn mask_value(finder: &AhoCorasick, value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = mask(finder, text) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_value(finder, item)),
        Value::Object(properties) => {
            properties.values_mut().for_each(|inner| mask_value(finder, inner));
            if properties.keys().any(|name| finder.is_match(name)) {
                *properties = std::mem::take(properties)
                    .into_iter()
                    .map(|(name, inner)| (mask(finder, &name).into_owned(), inner))
                    .collect();
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_secret_is_masked_however_it_is_echoed() {
        let secrets = Secrets::default();
        secrets.add("k3y/with+marks");
        let mut echo =
            json!({"k3y/with+marks": ["?key=k3y%2fwith%2Bmarks", "azN5L3dpdGgrbWFya3M=", "k3y\\/with+marks", "k3y"]});
        secrets.redact_value(&mut echo);
        assert_eq!(echo, json!({"[redacted]": ["?key=[redacted]", "[redacted]=", "[redacted]", "k3y"]}));
    }
}
