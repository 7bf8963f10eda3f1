//! The disposable cache. A damaged or outdated entry is as good as none, and no entry holds a secret.

use std::path::PathBuf;

use schemarouter_contract::Fingerprint;
use schemarouter_sources::LastKnown;

use crate::write_atomically;

const FORMAT: &str = "schemarouter-cache 1";

/// `SCHEMAROUTER_CACHE`, or else the user's cache folder.
pub(crate) fn default_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("SCHEMAROUTER_CACHE").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("schemarouter")))
}

/// What the sources of one configuration last said of themselves.
pub(crate) struct Descriptions {
    pub folder: PathBuf,
    /// Tells one project's sources from another's of the same name.
    pub project: String,
}

impl Descriptions {
    fn file(&self, key: &str) -> PathBuf {
        self.folder.join(Fingerprint::of_bytes(format!("{} {key}", self.project).as_bytes()).to_string())
    }
}

fn header(text: &str) -> String {
    format!("{FORMAT} {}", Fingerprint::of_bytes(text.as_bytes()))
}

impl LastKnown for Descriptions {
    fn recall(&self, key: &str) -> Option<String> {
        let entry = std::fs::read_to_string(self.file(key)).ok()?;
        entry.split_once('\n').filter(|(first, text)| *first == header(text)).map(|(_, text)| text.to_owned())
    }

    fn keep(&self, key: &str, text: &str) {
        if self.recall(key).as_deref() != Some(text) && std::fs::create_dir_all(&self.folder).is_ok() {
            // Without a cache everything still works while sources are up.
            let _ = write_atomically(&self.file(key), format!("{}\n{text}", header(text)).as_bytes(), true);
        }
    }
}
