//! Pinned downloads from the Hugging Face hub.
//!
//! The hub's own client is not used: it would bring a second HTTP stack, and telemetry, to fetch four files.

mod client;
mod repository;
#[cfg(test)]
mod tests;

use std::env;
use std::path::PathBuf;

use url::Url;

use self::client::HubClient;
use self::repository::{Commit, Repository};
use super::files::{PARTS, Part};
use crate::{ModelError, http};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
/// The commits that this release was tested with.
const BUILT_IN_PINS: [(&str, &str); 1] = [("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")];

/// Where models come from and where they are kept.
pub(super) struct Hub {
    endpoint: Url,
    cache: PathBuf,
    offline: bool,
}

impl Hub {
    pub(super) fn from_environment() -> Result<Self, ModelError> {
        Self::from_variables(|name| env::var(name).ok())
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, ModelError> {
        let variable = |name| lookup(name).filter(|value| !value.is_empty());
        let folder = |name| variable(name).and_then(|path| expand_home(&path));
        let cache = folder("HF_HUB_CACHE")
            .or_else(|| Some(folder("HF_HOME")?.join("hub")))
            .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("huggingface/hub")))
            .or_else(|| expand_home("~/.cache/huggingface/hub"))
            .ok_or(ModelError::InvalidSetting { setting: "HF_HOME", cure: "set it to a folder for models" })?;
        let endpoint = Url::parse(variable("HF_ENDPOINT").as_deref().unwrap_or(DEFAULT_ENDPOINT))
            .ok()
            .filter(http::is_http)
            .ok_or(ModelError::InvalidSetting { setting: "HF_ENDPOINT", cure: "give an http or https address" })?;
        let offline =
            variable("HF_HUB_OFFLINE").is_some_and(|on| matches!(&*on.to_lowercase(), "1" | "on" | "true" | "yes"));
        Ok(Self { endpoint, cache, offline })
    }

    /// The folder that holds the model's files, downloaded first if need be.
    pub(super) fn snapshot(
        &self,
        name: &str,
        revision: Option<&str>,
        progress: &dyn Fn(u64, u64),
    ) -> Result<PathBuf, ModelError> {
        let built_in = BUILT_IN_PINS.iter().find(|(model, _)| model.eq_ignore_ascii_case(name)).map(|(_, pin)| *pin);
        let revision = revision.or(built_in).unwrap_or("main");
        let repository = Repository::new(&self.cache, name, revision)?;
        let pinned = repository.pinned_commit();
        if let Some(commit) = &pinned
            && PARTS.iter().all(|part| repository.is_settled(commit, part))
        {
            return Ok(repository.snapshot(commit));
        }
        if self.offline {
            return Err(ModelError::Offline { model: name.to_owned() });
        }
        let client = HubClient::new(&self.endpoint, name)?;
        let commit = pinned.map_or_else(|| client.resolve(revision), Ok)?;
        download(&client, &repository, &commit, progress)?;
        repository.pin(&commit)?;
        Ok(repository.snapshot(&commit))
    }
}

fn expand_home(path: &str) -> Option<PathBuf> {
    match path.strip_prefix("~/") {
        Some(below_home) => Some(dirs::home_dir()?.join(below_home)),
        None => Some(path.into()),
    }
}

/// Asks for every size first, so that progress has one total and an unsuitable model costs no download.
fn download(
    client: &HubClient,
    repository: &Repository,
    commit: &Commit,
    progress: &dyn Fn(u64, u64),
) -> Result<(), ModelError> {
    let mut wanted = Vec::new();
    for part in PARTS.iter().filter(|part| !repository.is_settled(commit, part)) {
        match locate(client, commit, part)? {
            Some(file) => wanted.push(file),
            None if part.required => return Err(part.missing_from(client.model())),
            None => repository.note_absence(commit, part)?,
        }
    }
    let total = wanted.iter().fold(0, |total: u64, (_, size)| total.saturating_add(*size));
    let mut done = 0;
    for (path, _) in wanted {
        repository.add_file(commit, path, |write| {
            client.fetch(commit, path, &mut |bytes| {
                done += bytes.len() as u64;
                progress(done, total.max(done));
                write(bytes)
            })
        })?;
    }
    Ok(())
}

/// The path and size of a part, if the model has it.
fn locate(client: &HubClient, commit: &Commit, part: &Part) -> Result<Option<(&'static str, u64)>, ModelError> {
    for path in part.paths() {
        if let Some(size) = client.size(commit, path)? {
            return Ok(Some((path, size)));
        }
    }
    Ok(None)
}

/// Takes a file's bytes, piece by piece.
type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<(), ModelError>;
