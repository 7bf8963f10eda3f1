//! What can go wrong with a model.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// A failure to load or ask a model. Each message is complete (cause, place and cure) and holds no secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The model is named by something that is neither a folder nor a hub name.
    #[error("`{name}` is neither a folder nor a hub name; give an existing folder or a name like `owner/model`")]
    InvalidName {
        /// The name as given.
        name: String,
    },
    /// The revision cannot be a branch, tag or commit.
    #[error("`{revision}` is not a revision; give a branch, a tag or a full commit hash")]
    InvalidRevision {
        /// The revision as given.
        revision: String,
    },
    /// An environment variable or an endpoint setting cannot be used.
    #[error("cannot use `{setting}`; {cure}")]
    InvalidSetting {
        /// The setting's name; its value may be secret.
        setting: &'static str,
        /// What to set it to.
        cure: &'static str,
    },
    /// The model lacks a file that is needed to run it.
    #[error("found no `{file}` for model `{model}`; check the name and revision, or choose a model that has this file")]
    MissingFile {
        /// The folder or hub name.
        model: String,
        /// The file's path within the model.
        file: &'static str,
    },
    /// The model must be downloaded, and downloads are switched off.
    #[error("model `{model}` is not cached and `HF_HUB_OFFLINE` is set; unset it for one run, or give a folder")]
    Offline {
        /// The hub name.
        model: String,
    },
    /// The hub did not deliver.
    #[error(
        "cannot download model `{model}` from `{url}`: {cause}; check the name, revision and network, or give a folder"
    )]
    Download {
        /// The hub name.
        model: String,
        /// What was requested, without credentials.
        url: String,
        /// What went wrong.
        cause: String,
    },
    /// A model's file cannot be read or written.
    #[error("cannot access `{}`: {cause}; check its permissions and the free space", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A model's file is damaged or describes something that cannot be run.
    #[error("cannot load `{}`: {cause}; replace it (delete it if downloaded) or use another model", path.display())]
    Unusable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A loaded model failed on some texts.
    #[error("model `{model}` cannot encode: {cause}; choose a sentence-embedding model")]
    Encoding {
        /// The model's name or identity.
        model: String,
        /// What went wrong.
        cause: String,
    },
    /// Another model now answers to the same identity. Its predecessor's cached vectors have been discarded.
    #[error("model `{model}` now gives vectors of {now} numbers instead of {before}; index again to rebuild them")]
    DimensionsChanged {
        /// The model's identity.
        model: String,
        /// The length of the cached vectors.
        before: usize,
        /// The length of the new ones.
        now: usize,
    },
    /// The system cannot provide an HTTP client.
    #[error("cannot start an http client: {cause}; check the system's root certificates and resource limits")]
    Client {
        /// What went wrong.
        cause: String,
    },
    /// No complete reply came from an endpoint.
    #[error("cannot reach `{url}`: {cause}; check `base_url` and that the server is running")]
    Unreachable {
        /// What was requested, without credentials.
        url: String,
        /// What went wrong.
        cause: String,
    },
    /// An endpoint took too long.
    #[error("`{url}` did not answer within {timeout:?}; raise `timeout` or use a faster model")]
    TimedOut {
        /// What was requested, without credentials.
        url: String,
        /// The time allowed.
        timeout: Duration,
    },
    /// An endpoint answered with a status other than success.
    #[error("`{url}` answered {status} `{excerpt}`; {}", cure_for_status(*status))]
    Refused {
        /// What was requested, without credentials.
        url: String,
        /// The HTTP status.
        status: u16,
        /// The start of the reply, with secrets removed.
        excerpt: String,
    },
    /// An endpoint's reply is not what was asked for.
    #[error("cannot use the reply from `{url}`: {cause}; check that the server and the model support this request")]
    BadReply {
        /// What was requested, without credentials.
        url: String,
        /// What is wrong with the reply.
        cause: String,
    },
}

fn cure_for_status(status: u16) -> &'static str {
    match status {
        300..=399 => "redirects are not followed, so set `base_url` to the final address",
        401 | 403 => "check the api key",
        404 => "check `model` and `base_url`, which usually ends in `/v1`",
        408 | 429 | 500.. => "try again later",
        _ => "check that `model` supports this request",
    }
}
