//! Traces as a file of JSON Lines.

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use schemarouter_contract::{Problem, ProblemKind};
use schemarouter_runtime::{Trace, TraceSink};
use serde_json::json;

/// Appends one line a request.
pub(crate) struct Lines(Mutex<std::fs::File>);

impl Lines {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let mut options = std::fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let unwritable = |error| {
            ProblemKind::Config
                .because(format!("the trace file {} cannot be written: {error}; check its folder", path.display()))
        };
        options.create(true).append(true).open(path).map(|file| Self(Mutex::new(file))).map_err(unwritable)
    }
}

impl TraceSink for Lines {
    fn record(&self, trace: &Trace) {
        if let Err(error) = crate::lock(&self.0).write_all(format!("{}\n", json!(trace)).as_bytes()) {
            eprintln!("a trace could not be written: {error}");
        }
    }
}
