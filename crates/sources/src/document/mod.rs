//! Reading a JSON or YAML document from a file or a URL, within stated limits.

mod bundle;
mod lazy;
mod overlay;
mod yaml;

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use schemarouter_contract::{Problem, ProblemKind, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

pub(crate) use lazy::Lazy;

use crate::Settings;
use crate::http::{self, Http, Request};

/// The largest document or script, after decompression.
pub const MAX_DOCUMENT_BYTES: u64 = 256 << 20;

const CODE: &[&str] = &[include_str!("lazy.rs"), include_str!("overlay.rs"), include_str!("yaml.rs")];

/// Where a document is.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    /// In a file.
    File(PathBuf),
    /// On a server.
    Url(Url),
    /// In the program itself, by name and text.
    Shipped(&'static str, &'static str),
}

impl Location {
    /// A URL if `written` is one, or else a path from `folder`.
    pub fn parse(written: &str, folder: &Path) -> Self {
        let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map_or_else(|| Self::File(folder.join(written)), Self::Url)
    }

    pub(crate) fn url(&self) -> Option<&Url> {
        if let Self::Url(url) = self { Some(url) } else { None }
    }

    pub(crate) fn problem(&self, cause: impl fmt::Display) -> Problem {
        ProblemKind::Source.because(format!("{self}: {cause}"))
    }

    /// The text as it is. Credentials go along only if the document is on the origin of `base_url`.
    pub async fn read(&self, settings: &Settings) -> Result<String, Problem> {
        decoded(&self.bytes(settings).await?).map(Cow::into_owned).map_err(|cause| self.problem(cause))
    }

    async fn bytes(&self, settings: &Settings) -> Result<Vec<u8>, Problem> {
        match self {
            Self::File(path) => read_bytes(path, MAX_DOCUMENT_BYTES).map_err(|cause| self.problem(cause)),
            Self::Shipped(_, text) => Ok(text.as_bytes().to_vec()),
            Self::Url(url) => {
                let http = Http::new(settings, settings.base_url.as_ref())?;
                let fetch = async {
                    let response = http
                        .send(
                            Request::get(url.clone(), "application/json, application/yaml, */*;q=0.5"),
                            MAX_DOCUMENT_BYTES,
                        )
                        .await?;
                    Ok(response.text()?.into_owned())
                };
                settings.describe(&self.to_string(), fetch).await.map(String::into_bytes).map_err(|mut problem| {
                    if settings.base_url.is_none()
                        && (problem.message.contains("answered 401") || problem.message.contains("answered 403"))
                    {
                        problem
                            .message
                            .push_str("; to send credentials with it, set `base_url` to an address on the same origin");
                    }
                    problem
                })
            }
        }
    }

    /// The document's text as JSON, whether it is written in JSON or YAML.
    fn as_json<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, Problem> {
        let is_yaml_file = matches!(self, Self::File(path) if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")));
        match text.trim_start().chars().next() {
            None => Err(self.problem("the document is empty")),
            Some('<') => Err(self.problem("this is HTML or XML; give the address of the JSON or YAML document itself")),
            Some('{' | '[') if !is_yaml_file => Ok(text.into()),
            Some(_) => yaml::to_json(text).map(Cow::Owned).map_err(|cause| self.problem(cause)),
        }
    }

    pub(crate) async fn read_value(&self, settings: &Settings) -> Result<Value, Problem> {
        serde_json::from_str(&self.as_json(&self.read(settings).await?)?).map_err(|error| self.problem(syntax(&error)))
    }

    /// What `make` makes of the document as JSON text, with its overlays applied and the files that it refers to taken
    /// in. The result is cached for as long as the document, its overlays, `code` and `context` stay the same.
    pub(crate) async fn digest<T: Serialize + DeserializeOwned>(
        &self,
        settings: &Settings,
        code: &[&str],
        context: &str,
        make: impl FnOnce(&str) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let bytes = self.bytes(settings).await?;
        let text = decoded(&bytes).map_err(|cause| self.problem(cause))?;
        let mut overlays = Vec::new();
        for location in &settings.overlays {
            overlays.push(location.read_value(settings).await?);
        }
        let (name, context) = (format!("{} {self}", settings.source.name), format!("{context} {overlays:?}"));
        let input = [&*text, &context];
        let entry = settings.cache.entry(&name, &[CODE, code].concat(), &input);
        if let Some(made) = entry.recall() {
            return Ok(made);
        }
        let json = self.as_json(&text)?;
        if overlays.is_empty() && !bundle::refers_outside(&json) {
            return make(&json).inspect(|made| entry.keep(made));
        }
        let mut document = serde_json::from_str(&json).map_err(|error| self.problem(syntax(&error)))?;
        for (location, overlay) in settings.overlays.iter().zip(&overlays) {
            overlay::apply(overlay, &mut document).map_err(|cause| location.problem(cause))?;
        }
        // The other files can change while this one does not.
        let is_alone = bundle::take_in(&mut document, self, settings).await == 0;
        let made = make(&document.to_string())?;
        if is_alone {
            entry.keep(&made);
        }
        Ok(made)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Url(url) => http::shown(url).fmt(f),
            Self::Shipped(name, _) => name.fmt(f),
        }
    }
}

/// The text of a file of at most `limit` bytes, or the cause and the cure.
pub fn read_file(path: &Path, limit: u64) -> Result<String, String> {
    decoded(&read_bytes(path, limit)?).map(Cow::into_owned)
}

fn decoded(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    text::decode(bytes).ok_or_else(|| "is not UTF-8 text; save it as UTF-8".to_owned())
}

fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let unreadable = |error: std::io::Error| format!("cannot be read: {error}; check the path");
    let too_large = || format!("is over the limit of {} MB; split it", limit >> 20);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    let mut bytes = Vec::with_capacity(Some(size).filter(|size| *size <= limit).ok_or_else(too_large)? as usize);
    if file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > limit {
        return Err(too_large());
    }
    Ok(bytes)
}

pub(crate) fn syntax(error: &serde_json::Error) -> String {
    match error.to_string() {
        cause if cause.starts_with("recursion limit") => {
            format!("nesting is over the limit of 128 levels at line {}; use `$ref` for deep parts", error.line())
        }
        cause if error.is_data() => cause,
        cause => format!("not valid JSON: {cause}; mend it there"),
    }
}
