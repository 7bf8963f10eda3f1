//! The files that make up a model.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::ModelError;

pub(super) const NETWORK: Part = Part { path: "onnx/model.onnx", other_path: Some("model.onnx"), required: true };
pub(super) const TOKENIZER: Part = Part { path: "tokenizer.json", other_path: None, required: true };
pub(super) const POOLING: Part = Part { path: "1_Pooling/config.json", other_path: None, required: false };
pub(super) const SENTENCE_CONFIG: Part = Part { path: "sentence_bert_config.json", other_path: None, required: false };
pub(super) const PARTS: [Part; 4] = [NETWORK, TOKENIZER, POOLING, SENTENCE_CONFIG];

/// A file that a model may have, and where to look for it.
pub(super) struct Part {
    path: &'static str,
    other_path: Option<&'static str>,
    pub(super) required: bool,
}

/// A file that has been read.
pub(super) struct ModelFile {
    pub(super) path: PathBuf,
    pub(super) bytes: Vec<u8>,
}

impl Part {
    /// In order of preference.
    pub(super) fn paths(&self) -> impl Iterator<Item = &'static str> {
        [self.path].into_iter().chain(self.other_path)
    }

    pub(super) fn find(&self, folder: &Path) -> Option<PathBuf> {
        self.paths().map(|path| folder.join(path)).find(|path| path.is_file())
    }

    pub(super) fn read(&self, folder: &Path) -> Result<Option<ModelFile>, ModelError> {
        let Some(path) = self.find(folder) else { return Ok(None) };
        match fs::read(&path) {
            Ok(bytes) => Ok(Some(ModelFile { path, bytes })),
            Err(cause) => Err(ModelError::File { path, cause }),
        }
    }

    pub(super) fn require(&self, model: &str, folder: &Path) -> Result<ModelFile, ModelError> {
        self.read(folder)?.ok_or_else(|| self.missing_from(model))
    }

    pub(super) fn missing_from(&self, model: &str) -> ModelError {
        ModelError::MissingFile { model: model.to_owned(), file: self.path }
    }
}

impl ModelFile {
    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        serde_json::from_slice(&self.bytes).map_err(|error| self.unusable(error))
    }

    pub(super) fn unusable(&self, cause: impl Display) -> ModelError {
        ModelError::Unusable { path: self.path.clone(), cause: cause.to_string() }
    }
}
