//! YAML 1.2 as JSON text.

use serde_saphyr::options::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::MAX_DOCUMENT_BYTES;

const MAX_DEPTH: usize = 128;

/// Aliases may replay a million events, the parser's own limit, which stops an alias bomb at once.
pub(super) fn to_json(yaml: &str) -> Result<String, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: false,
        duplicate_keys: DuplicateKeyPolicy::Error,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_depth: MAX_DEPTH,
            max_total_scalar_bytes: MAX_DOCUMENT_BYTES as usize,
            enforce_alias_anchor_ratio: false,
        },
    };
    let mut json = Vec::with_capacity(yaml.len());
    let transcoded = serde_saphyr::with_deserializer_from_str_with_options(yaml, options, |reader| {
        serde_transcode::transcode(reader, &mut serde_json::Serializer::new(&mut json))
            .map_err(serde::de::Error::custom)
    });
    transcoded
        .map_err(|error| format!("not valid YAML, or past a limit on nesting or aliases: {error}; mend it there"))?;
    String::from_utf8(json).map_err(|error| error.to_string())
}
