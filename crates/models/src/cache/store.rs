//! One encoder's vectors in memory, backed by a log. If that fails, they are only in memory.

use std::collections::HashMap;
use std::path::Path;

use super::Key;
use super::log::Log;

/// Vectors that all have the same length.
pub(super) struct Store {
    vectors: HashMap<Key, Vec<f32>>,
    log: Log,
    loaded: bool,
}

impl Store {
    pub(super) fn new(folder: &Path, name: &str) -> Self {
        Self { vectors: HashMap::new(), log: Log::new(folder, name), loaded: false }
    }

    pub(super) fn dimensions(&self) -> Option<usize> {
        self.vectors.values().next().map(Vec::len)
    }

    pub(super) fn contains(&self, key: &Key) -> bool {
        self.vectors.contains_key(key)
    }

    /// Touches the disk only if nothing has yet, so that a question costs no system call.
    pub(super) fn copies(&mut self, keys: &[Key]) -> Vec<Option<Vec<f32>>> {
        if !self.loaded {
            self.catch_up();
        }
        keys.iter().map(|key| self.vectors.get(key).cloned()).collect()
    }

    /// Takes in whatever any process has written since the last call.
    pub(super) fn catch_up(&mut self) {
        self.loaded = true;
        let mut dimensions = self.dimensions();
        let _ = self.log.read_new(|key, vector| {
            if *dimensions.get_or_insert(vector.len()) == vector.len() {
                self.vectors.entry(key).or_insert(vector);
            }
        });
    }

    pub(super) fn keep(&mut self, entries: impl Iterator<Item = (Key, Vec<f32>)>) {
        self.catch_up();
        let dimensions = self.dimensions();
        let fits = |vector: &[f32]| dimensions.is_none_or(|dimensions| dimensions == vector.len());
        let new: Vec<_> = entries.filter(|(key, vector)| fits(vector) && !self.contains(key)).collect();
        let _ = self.log.append(&new);
        self.vectors.extend(new);
    }

    pub(super) fn discard(&mut self) {
        self.vectors.clear();
        let _ = self.log.remove();
    }
}
