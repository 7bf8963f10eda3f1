//! Vectors kept by content, so that only changed texts are encoded.

mod log;
mod store;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::store::Store;
use crate::{Encoder, ModelError};

/// The most work that an interruption can lose.
const TEXTS_PER_SAVE: usize = 256;

/// A hash of an encoder's identity and a text.
type Key = [u8; 32];

/// An [`Encoder`] whose vectors are kept in memory and on disk, under hashes: no text is ever stored.
///
/// The cache is disposable. Damaged entries are encoded again, a folder that cannot be written leaves the cache in
/// memory, and processes may share a folder. Nothing is evicted; deleting the folder is always safe.
pub struct CachedEncoder {
    inner: Box<dyn Encoder>,
    identity_hash: blake3::Hash,
    store: Mutex<Store>,
}

impl CachedEncoder {
    /// Keeps the vectors of `inner` in `folder`, which is read on first use and created on first write.
    pub fn new(inner: Box<dyn Encoder>, folder: &Path) -> Self {
        let identity_hash = blake3::hash(inner.identity().as_bytes());
        let store = Store::new(folder, &format!("{:.32}", identity_hash.to_hex()));
        Self { inner, identity_hash, store: Mutex::new(store) }
    }

    /// The identity of the wrapped encoder.
    pub fn identity(&self) -> &str {
        self.inner.identity()
    }

    /// Gives one vector for each text, encoding and keeping those that the cache lacks.
    ///
    /// `progress` gets the number done and the total of the distinct texts that need encoding. When none does, it is
    /// not called.
    pub fn encode_kept(&self, texts: &[&str], progress: &dyn Fn(u64, u64)) -> Result<Vec<Vec<f32>>, ModelError> {
        match self.fill_and_read(texts, progress) {
            // The outdated vectors are gone now, so a second pass rebuilds them.
            Err(ModelError::DimensionsChanged { .. }) => self.fill_and_read(texts, progress),
            outcome => outcome,
        }
    }

    /// Gives one vector for each text, using the cache but adding nothing to it: for users' questions.
    pub fn encode_once(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let keys = self.keys(texts);
        let cached = self.store().copies(&keys);
        let missing: Vec<&str> = texts.iter().zip(&cached).filter(|(_, hit)| hit.is_none()).map(|(&t, _)| t).collect();
        let mut fresh = self.encode_checked(&missing)?.into_iter();
        Ok(cached.into_iter().filter_map(|hit| hit.or_else(|| fresh.next())).collect())
    }

    fn fill_and_read(&self, texts: &[&str], progress: &dyn Fn(u64, u64)) -> Result<Vec<Vec<f32>>, ModelError> {
        let keys = self.keys(texts);
        let mut seen = HashSet::new();
        let missing =
            self.still_missing(keys.iter().copied().zip(texts.iter().copied()).filter(|(key, _)| seen.insert(*key)));
        let (mut done, total) = (0, missing.len() as u64);
        if total > 0 {
            progress(done, total);
        }
        for chunk in missing.chunks(TEXTS_PER_SAVE) {
            // Another thread or process may have got to some of these meanwhile.
            let (chunk_keys, chunk_texts): (Vec<_>, Vec<_>) =
                self.still_missing(chunk.iter().copied()).into_iter().unzip();
            let vectors = self.encode_checked(&chunk_texts)?;
            self.store().keep(chunk_keys.into_iter().zip(vectors));
            done += chunk.len() as u64;
            progress(done, total);
        }
        let vectors: Option<_> = self.store().copies(&keys).into_iter().collect();
        vectors.ok_or_else(|| self.failure("the length of its vectors keeps changing"))
    }

    fn still_missing<'a>(&self, texts: impl Iterator<Item = (Key, &'a str)>) -> Vec<(Key, &'a str)> {
        let mut store = self.store();
        store.catch_up();
        texts.filter(|(key, _)| !store.contains(key)).collect()
    }

    /// Encodes without holding the lock, so that questions are answered while an index is built.
    fn encode_checked(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let vectors = self.inner.encode(texts)?;
        let now = vectors.first().map_or(0, Vec::len);
        if now == 0 || vectors.len() != texts.len() || vectors.iter().any(|vector| vector.len() != now) {
            return Err(self.failure("it did not give one vector of the same length for each text"));
        }
        let mut store = self.store();
        if let Some(before) = store.dimensions().filter(|&before| before != now) {
            store.discard();
            return Err(ModelError::DimensionsChanged { model: self.identity().to_owned(), before, now });
        }
        Ok(vectors)
    }

    fn keys(&self, texts: &[&str]) -> Vec<Key> {
        texts.iter().map(|text| blake3::keyed_hash(self.identity_hash.as_bytes(), text.as_bytes()).into()).collect()
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        // Entries go in whole, so a panic elsewhere cannot have left one half made.
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn failure(&self, cause: &str) -> ModelError {
        ModelError::Encoding { model: self.identity().to_owned(), cause: cause.to_owned() }
    }
}

impl fmt::Debug for CachedEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CachedEncoder").field(&self.identity()).finish()
    }
}
