//! MCP's OAuth flow, and the file that keeps its tokens.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationManager, AuthorizationRequest, CredentialStore, OAuthState, StoredCredentials,
};
use schemarouter_contract::{Fingerprint, Problem, ProblemKind};
use schemarouter_runtime::{CallError, Secrets};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use url::Url;

use crate::{Auth, Settings};

const PATIENCE: Duration = Duration::from_secs(300);

/// One server's tokens. The file is named for the server's address, so they go to no other.
#[derive(Clone)]
pub(super) struct Tokens {
    url: Url,
    file: PathBuf,
    secrets: Secrets,
}

impl Tokens {
    pub fn of(settings: &Settings) -> Option<Self> {
        let url = settings.base_url.clone()?;
        let file =
            settings.token_folder.as_ref()?.join(format!("{}.json", Fingerprint::of_bytes(url.as_str().as_bytes())));
        Some(Self { url, file, secrets: settings.secrets.clone() })
    }

    pub fn exist(&self) -> bool {
        self.file.is_file()
    }

    /// A client that sends the access token, and renews it when it is due.
    pub async fn client(&self, client: reqwest::Client) -> Result<AuthClient<reqwest::Client>, CallError> {
        let signed_in = async {
            let mut manager = self.manager(client.clone()).await?;
            manager.initialize_from_store().await.map(|_| AuthClient::new(client, manager))
        };
        signed_in.await.map_err(|error| CallError::Unreachable(format!("its sign-in cannot be used: {error}")))
    }

    async fn manager(&self, client: reqwest::Client) -> Result<AuthorizationManager, AuthError> {
        let mut manager = AuthorizationManager::new(self.url.clone()).await?;
        manager.with_client(client)?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    fn note_secrets(&self, credentials: &StoredCredentials) {
        let granted = &json!(credentials)["token_response"];
        ["access_token", "refresh_token"]
            .iter()
            .filter_map(|key| granted[key].as_str())
            .for_each(|token| self.secrets.add(token));
    }
}

#[async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let stored =
            std::fs::read(&self.file).ok().and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
        let credentials = stored
            .filter(|stored| stored["format"] == 1)
            .and_then(|mut stored| serde_json::from_value(stored["credentials"].take()).ok());
        Ok(credentials.inspect(|credentials| self.note_secrets(credentials)))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.note_secrets(&credentials);
        let write = || {
            let folder = self.file.parent().unwrap_or(&self.file);
            std::fs::create_dir_all(folder)?;
            // A temporary file is its owner's alone from the start.
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(json!({"format": 1, "credentials": credentials}).to_string().as_bytes())?;
            draft.persist(&self.file).map(drop).map_err(|error| error.error)
        };
        write().map_err(|error: std::io::Error| {
            AuthError::CredentialStoreError(format!("{}: {error}", self.file.display()))
        })
    }

    async fn clear(&self) -> Result<(), AuthError> {
        let _ = std::fs::remove_file(&self.file);
        Ok(())
    }
}

pub(super) async fn run(settings: &Settings, open: impl FnOnce(&str) + Send) -> Result<(), Problem> {
    let name = &settings.source.name;
    let not_remote = || {
        ProblemKind::Usage.because(format!(
            "`{name}` is not an MCP server with a `url`; other sources sign in by `auth` or `headers`"
        ))
    };
    let tokens = Tokens::of(settings)
        .filter(|_| matches!(settings.source.kind.as_str(), "mcp" | "plugin"))
        .ok_or_else(not_remote)?;
    let flow = async {
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(|error| error.to_string())?;
        let home = format!("http://{}", listener.local_addr().map_err(|error| error.to_string())?);
        let mut request = AuthorizationRequest::new(format!("{home}/callback")).with_client_name("SchemaRouter");
        if let Some(Auth::Client { id, secret, scopes, .. }) = &settings.network.auth {
            request = request.with_preregistered_client(id).with_client_secret(secret).with_scopes(scopes);
        }
        let mut state = OAuthState::Unauthorized(
            tokens.manager(settings.network.client()?).await.map_err(|error| error.to_string())?,
        );
        state.start_authorization(request).await.map_err(|error| error.to_string())?;
        open(&state.get_authorization_url().await.map_err(|error| error.to_string())?);
        let target = callback(&listener).await.map_err(|error| error.to_string())?;
        state.handle_callback_url(&format!("{home}{target}")).await.map_err(|error| error.to_string())
    };
    let outcome = tokio::time::timeout(PATIENCE, flow)
        .await
        .unwrap_or_else(|_| Err(format!("the browser did not come back within {PATIENCE:?}")));
    outcome.map_err(|cause| {
        ProblemKind::Upstream
            .because(format!("signing in to `{name}` failed: {}; try again", settings.secrets.redact(&cause)))
    })
}

/// The path and query with which the browser comes back.
async fn callback(listener: &TcpListener) -> std::io::Result<String> {
    loop {
        let (mut stream, _) = listener.accept().await?;
        let mut line = String::new();
        // A browser may open a connection and send nothing on it.
        let _ = tokio::time::timeout(
            Duration::from_secs(2),
            BufReader::new((&mut stream).take(16 << 10)).read_line(&mut line),
        )
        .await;
        if let Some(target) = line.split(' ').nth(1).filter(|target| target.starts_with("/callback?")) {
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 31\r\nConnection: close\r\n\r\nYou can return to the terminal.").await?;
            return Ok(target.to_owned());
        }
    }
}
