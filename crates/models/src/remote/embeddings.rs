//! Vectors from `POST /embeddings`.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::connection::Connection;
use crate::background::Background;
use crate::encoder::unit_length;
use crate::{Encoder, Endpoint, ModelError};

/// The most that common self-hosted servers accept by default.
const TEXTS_PER_REQUEST: usize = 32;
const MAX_REPLY_BYTES: usize = 16 * 1024 * 1024;

/// An [`Encoder`] that asks an OpenAI-compatible embeddings endpoint.
pub struct RemoteEncoder {
    connection: Arc<Connection>,
    background: Background,
    identity: String,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    index: Option<usize>,
    embedding: Vec<f32>,
}

impl RemoteEncoder {
    /// Checks the settings; nothing is sent until there is something to encode.
    pub fn new(endpoint: Endpoint) -> Result<Self, ModelError> {
        // A query can select a deployment but can also hold a key, so only its hash is kept.
        let query = endpoint.base_url.query().map(|query| format!("?{:.16}", blake3::hash(query.as_bytes()).to_hex()));
        let connection = Connection::new(endpoint, "embeddings", MAX_REPLY_BYTES)?;
        let identity =
            format!("{} at {}{}", connection.endpoint.model, connection.public_url(), query.unwrap_or_default());
        Ok(Self { connection: Arc::new(connection), background: Background::start()?, identity })
    }

    fn encode_batch(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        // OpenAI refuses a whole batch for one empty text.
        let input: Vec<&str> = texts.iter().map(|&text| if text.is_empty() { " " } else { text }).collect();
        let request = json!({ "model": self.connection.endpoint.model, "input": input });
        let connection = Arc::clone(&self.connection);
        let reply: Reply = self.background.wait_for(async move { connection.post(&request).await })?;
        reply.into_vectors(texts.len()).map_err(|cause| self.connection.bad_reply(&cause))
    }
}

impl Reply {
    fn into_vectors(self, expected: usize) -> Result<Vec<Vec<f32>>, String> {
        if self.data.len() != expected {
            return Err(format!("it has {} vectors for {expected} texts", self.data.len()));
        }
        let mut vectors = vec![Vec::new(); expected];
        for (position, item) in self.data.into_iter().enumerate() {
            let index = item.index.unwrap_or(position);
            let slot = vectors.get_mut(index).filter(|slot| slot.is_empty());
            *slot.ok_or_else(|| format!("index {index} is repeated or out of range"))? =
                unit_length(&item.embedding).ok_or_else(|| format!("vector {index} is empty, zero or not finite"))?;
        }
        Ok(vectors)
    }
}

impl Encoder for RemoteEncoder {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(TEXTS_PER_REQUEST) {
            vectors.extend(self.encode_batch(batch)?);
        }
        if !vectors.array_windows().all(|[a, b]| a.len() == b.len()) {
            return Err(self.connection.bad_reply("its vectors differ in length"));
        }
        Ok(vectors)
    }
}

impl fmt::Debug for RemoteEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RemoteEncoder").field(&self.connection.endpoint).finish()
    }
}
