//! From a text to a bounded list of token ids.

use serde::Deserialize;
use tokenizers::{EncodeOptions, Override, TruncationParams};

use super::files::ModelFile;
use crate::ModelError;

const MAX_TOKENS: usize = 256;
/// Leaves room for text beside the tokenizer's own markers.
const MIN_TOKENS: usize = 8;
/// Far more than `MAX_TOKENS` of real text; the cut spares tokenising a huge text only to drop most of it.
const MAX_TEXT_BYTES: usize = 16 * 1024;

pub(super) struct Tokenizer {
    inner: tokenizers::Tokenizer,
    options: EncodeOptions,
}

#[derive(Deserialize)]
struct SentenceConfig {
    max_seq_length: Option<usize>,
}

/// How many tokens to read: ours, or fewer if the model was trained on fewer.
pub(super) fn limit(sentence_config: Option<&ModelFile>) -> Result<usize, ModelError> {
    let config: Option<SentenceConfig> = sentence_config.map(ModelFile::json).transpose()?;
    Ok(config.and_then(|config| config.max_seq_length).unwrap_or(MAX_TOKENS).clamp(MIN_TOKENS, MAX_TOKENS))
}

impl Tokenizer {
    pub(super) fn load(file: &ModelFile, max_tokens: usize) -> Result<Self, ModelError> {
        let inner = tokenizers::from_bytes(&file.bytes).map_err(|error| file.unusable(error))?;
        // Tokenizer files often pad and truncate every text to one length.
        let truncation = Override::With(TruncationParams::new(max_tokens));
        Ok(Self { inner, options: EncodeOptions::default().with_padding(Override::Off).with_truncation(truncation) })
    }

    pub(super) fn ids(&self, text: &str) -> Result<Vec<i32>, String> {
        let start = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
        let encodings = self.inner.encode(start, &self.options).wait().map_err(|error| error.to_string())?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).map(|id| id.cast_signed()).collect())
    }
}
