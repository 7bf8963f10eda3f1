//! The three requests made of the hub. They carry no token and say nothing about the user or the machine.

use std::time::Duration;

use reqwest::header::CONTENT_LENGTH;
use reqwest::{Client, Method, Response, StatusCode};
use serde::Deserialize;
use url::Url;

use super::Sink;
use super::repository::Commit;
use crate::background::Background;
use crate::{ModelError, http};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Bounds silence and not the whole download, which may be slow. A mirror can be silent while it fetches a file.
const READ_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_DESCRIPTION_BYTES: usize = 8 * 1024 * 1024;

/// A blocking client for one model.
pub(super) struct HubClient {
    endpoint: Url,
    model: String,
    client: Client,
    background: Background,
}

#[derive(Deserialize)]
struct Description {
    sha: String,
}

impl HubClient {
    pub(super) fn new(endpoint: &Url, model: &str) -> Result<Self, ModelError> {
        // Redirects are followed, since large files live on another host. Compression would hide their sizes.
        let builder = Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT).no_gzip();
        let client = http::client_for(endpoint, builder)?;
        Ok(Self { endpoint: endpoint.clone(), model: model.to_owned(), client, background: Background::start()? })
    }

    pub(super) fn model(&self) -> &str {
        &self.model
    }

    /// The commit that a branch or tag points to now.
    pub(super) fn resolve(&self, revision: &str) -> Result<Commit, ModelError> {
        let path = ["api", "models"].into_iter().chain(self.model.split('/')).chain(["revision", revision]);
        let url = http::below(&self.endpoint, path);
        let response = self.successful(&url, self.send(Method::GET, &url)?)?;
        let body = self.wait_for(&url, http::read_past(MAX_DESCRIPTION_BYTES, response))?;
        let commit = serde_json::from_slice(&body).ok().and_then(|Description { sha }| Commit::parse(&sha));
        commit.ok_or_else(|| self.failure(&url, "the reply names no commit".to_owned()))
    }

    /// The size of a file (zero when the hub does not say), or nothing if there is no such file.
    pub(super) fn size(&self, commit: &Commit, path: &str) -> Result<Option<u64>, ModelError> {
        let url = self.file_url(commit, path);
        let response = self.send(Method::HEAD, &url)?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let response = self.successful(&url, response)?;
        Ok(Some(response.headers().get(CONTENT_LENGTH).and_then(|size| size.to_str().ok()?.parse().ok()).unwrap_or(0)))
    }

    /// Streams a file. One that ends before its declared length is an error.
    pub(super) fn fetch(&self, commit: &Commit, path: &str, sink: Sink<'_>) -> Result<(), ModelError> {
        let url = self.file_url(commit, path);
        let mut response = self.successful(&url, self.send(Method::GET, &url)?)?;
        // Each chunk comes back to this thread, where the caller's progress callback must run.
        while let (Some(chunk), rest) = self.wait_for(&url, async move { Ok((response.chunk().await?, response)) })? {
            sink(&chunk)?;
            response = rest;
        }
        Ok(())
    }

    fn file_url(&self, commit: &Commit, path: &str) -> Url {
        http::below(&self.endpoint, self.model.split('/').chain(["resolve", commit.as_str()]).chain(path.split('/')))
    }

    fn send(&self, method: Method, url: &Url) -> Result<Response, ModelError> {
        let request = self.client.request(method, url.clone());
        self.wait_for(url, async move { request.send().await })
    }

    fn wait_for<T: Send + 'static>(
        &self,
        url: &Url,
        work: impl Future<Output = reqwest::Result<T>> + Send + 'static,
    ) -> Result<T, ModelError> {
        self.background
            .wait_for(async move { Ok(work.await) })?
            .map_err(|error| self.failure(url, http::root_cause(error)))
    }

    fn successful(&self, url: &Url, response: Response) -> Result<Response, ModelError> {
        match response.status() {
            StatusCode::OK => Ok(response),
            status => Err(self.failure(url, format!("the hub answered {}", status.to_string().to_lowercase()))),
        }
    }

    fn failure(&self, url: &Url, cause: String) -> ModelError {
        ModelError::Download { model: self.model.clone(), url: http::public_form(url), cause }
    }
}
