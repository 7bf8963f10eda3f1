//! One model's place in the hub cache, laid out as the hub's own tools do, so that downloads are shared with them.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::Sink;
use crate::ModelError;
use crate::local::files::Part;

/// A full commit hash, and therefore safe in a path.
#[derive(Clone)]
pub(super) struct Commit(String);

impl Commit {
    pub(super) fn parse(text: &str) -> Option<Self> {
        (text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Self(text.to_lowercase()))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

/// The cached files of one model, as seen through one revision.
pub(super) struct Repository {
    folder: PathBuf,
    revision: String,
}

impl Repository {
    pub(super) fn new(cache: &Path, name: &str, revision: &str) -> Result<Self, ModelError> {
        let Some((owner, model)) = name.split_once('/').filter(|(owner, model)| is_plain(owner) && is_plain(model))
        else {
            return Err(ModelError::InvalidName { name: name.to_owned() });
        };
        if !revision.split('/').all(is_plain) {
            return Err(ModelError::InvalidRevision { revision: revision.to_owned() });
        }
        Ok(Self { folder: cache.join(format!("models--{owner}--{model}")), revision: revision.to_owned() })
    }

    pub(super) fn snapshot(&self, commit: &Commit) -> PathBuf {
        self.folder.join("snapshots").join(commit.as_str())
    }

    pub(super) fn pinned_commit(&self) -> Option<Commit> {
        Commit::parse(&self.revision).or_else(|| Commit::parse(fs::read_to_string(self.pin_file()).ok()?.trim()))
    }

    pub(super) fn pin(&self, commit: &Commit) -> Result<(), ModelError> {
        match self.pinned_commit() {
            Some(_) => Ok(()),
            None => write_atomically(&self.pin_file(), |write| write(commit.as_str().as_bytes())),
        }
    }

    /// Whether the part is here or is known not to exist.
    pub(super) fn is_settled(&self, commit: &Commit, part: &Part) -> bool {
        part.find(&self.snapshot(commit)).is_some() || (!part.required && part.find(&self.absences(commit)).is_some())
    }

    pub(super) fn note_absence(&self, commit: &Commit, part: &Part) -> Result<(), ModelError> {
        part.paths().try_for_each(|path| write_atomically(&self.absences(commit).join(path), |_| Ok(())))
    }

    pub(super) fn add_file(
        &self,
        commit: &Commit,
        path: &str,
        fill: impl FnOnce(Sink<'_>) -> Result<(), ModelError>,
    ) -> Result<(), ModelError> {
        write_atomically(&self.snapshot(commit).join(path), fill)
    }

    /// A reference of our own, because other tools move `refs/main` whenever the model is updated.
    fn pin_file(&self) -> PathBuf {
        self.folder.join("refs/schemarouter").join(&self.revision)
    }

    fn absences(&self, commit: &Commit) -> PathBuf {
        self.folder.join(".no_exist").join(commit.as_str())
    }
}

/// Whether a piece of a name means only itself in a path and in an address.
fn is_plain(segment: &str) -> bool {
    !segment.is_empty()
        && !segment.starts_with('.')
        && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn write_atomically(path: &Path, fill: impl FnOnce(Sink<'_>) -> Result<(), ModelError>) -> Result<(), ModelError> {
    let failed = |cause| ModelError::File { path: path.to_owned(), cause };
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(failed)?;
    // Not the private mode of a usual temporary file: an image's models are often read by another user.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(failed)?;
    fill(&mut |bytes| file.write_all(bytes).map_err(failed))?;
    file.as_file().sync_all().map_err(failed)?;
    file.persist(path).map(drop).map_err(|error| failed(error.error))
}
