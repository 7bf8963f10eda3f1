//! Sentence models run in process.

mod batches;
mod files;
mod hub;
mod network;
mod pooling;
mod tokens;

use std::fmt;
use std::path::Path;

use self::hub::Hub;
use self::network::Network;
use self::pooling::Pooling;
use self::tokens::Tokenizer;
use crate::{Encoder, ModelError};

/// Raise this when a change here alters the vectors, so that cached ones are not mixed with new ones.
const RECIPE_VERSION: u32 = 1;

/// An [`Encoder`] that runs an ONNX sentence model on the CPU. It reads at most 256 tokens of a text.
pub struct LocalModel {
    name: String,
    identity: String,
    tokenizer: Tokenizer,
    network: Network,
}

impl LocalModel {
    /// Loads a model from a folder or, when there is no such folder, from the Hugging Face hub. Blocks.
    ///
    /// A model needs `tokenizer.json` and either `onnx/model.onnx` or `model.onnx`, with its weights inside. Its
    /// `1_Pooling/config.json` and `sentence_bert_config.json` are honoured if it has them.
    ///
    /// `revision` is a hub branch, tag or commit, and means nothing for a folder. A branch or tag stays at the commit
    /// first downloaded, so a cached model needs no network. Downloads honour `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT`
    /// and `HF_HUB_OFFLINE`, and tell `progress` the bytes done and their total.
    pub fn open(name_or_folder: &str, revision: Option<&str>, progress: &dyn Fn(u64, u64)) -> Result<Self, ModelError> {
        let folder = match Path::new(name_or_folder) {
            folder if folder.is_dir() => folder.to_owned(),
            _ => Hub::from_environment()?.snapshot(name_or_folder, revision, progress)?,
        };
        Self::load(name_or_folder, &folder)
    }

    fn load(name: &str, folder: &Path) -> Result<Self, ModelError> {
        let network_file = files::NETWORK.require(name, folder)?;
        let tokenizer_file = files::TOKENIZER.require(name, folder)?;
        let pooling = files::POOLING.read(folder)?.as_ref().map_or(Ok(Pooling::Mean), Pooling::from_config)?;
        let max_tokens = tokens::limit(files::SENTENCE_CONFIG.read(folder)?.as_ref())?;

        // By content, so that a moved folder keeps its vectors and an edited one does not.
        let (network_hash, tokenizer_hash) = (blake3::hash(&network_file.bytes), blake3::hash(&tokenizer_file.bytes));
        let recipe = format!("{RECIPE_VERSION} {network_hash} {tokenizer_hash} {pooling:?} {max_tokens}");
        Ok(Self {
            name: name.to_owned(),
            identity: format!("onnx:{:.32}", blake3::hash(recipe.as_bytes()).to_hex()),
            tokenizer: Tokenizer::load(&tokenizer_file, max_tokens)?,
            network: Network::load(network_file, pooling)?,
        })
    }
}

impl Encoder for LocalModel {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let tokens: Result<Vec<_>, _> = texts.iter().map(|text| self.tokenizer.ids(text)).collect();
        tokens
            .and_then(|tokens| batches::encode(&self.network, &tokens))
            .map_err(|cause| ModelError::Encoding { model: self.name.clone(), cause })
    }
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalModel").field(&self.name).field(&self.identity).finish()
    }
}
