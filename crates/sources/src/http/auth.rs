//! Signing in: where configured credentials go, and OAuth 2 tokens for client credentials.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use schemarouter_runtime::{CallError, Secrets};
use serde::Deserialize;
use tokio::sync::Mutex;
use url::Url;

const MAX_TOKEN_REPLY_BYTES: u64 = 1 << 20;

/// A source's credentials. Where they go is for its document's security schemes to say.
#[derive(Clone)]
pub enum Auth {
    /// Calls go without credentials, whatever the document asks for.
    None,
    /// A key, in a header, the query or a cookie.
    ApiKey(String),
    /// A bearer token.
    Bearer(String),
    /// HTTP basic authentication.
    Basic {
        /// The user.
        username: String,
        /// The password.
        password: String,
    },
    /// OAuth 2 client credentials. Tokens are fetched and renewed as needed.
    Client {
        /// The client's id.
        id: String,
        /// The client's secret.
        secret: String,
        /// Where tokens come from, in place of what the document says.
        token_url: Option<Url>,
        /// The scopes to ask for.
        scopes: Vec<String>,
    },
}

/// One way of signing in that a document declares.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scheme {
    Header(String),
    Query(String),
    Cookie(String),
    Basic,
    Bearer,
    /// With the token URL for client credentials, if the document may be trusted with it.
    OAuth(Option<Url>),
}

impl Scheme {
    /// Whether the configuration has a credential for this.
    pub fn is_met_by(&self, network: &super::Network) -> bool {
        let has_header = |name: &str| network.headers.keys().any(|own| own.eq_ignore_ascii_case(name));
        match (self, &network.auth) {
            (Self::Header(_) | Self::Query(_) | Self::Cookie(_), Some(Auth::ApiKey(_)))
            | (Self::Basic, Some(Auth::Basic { .. })) => true,
            (Self::Bearer | Self::OAuth(_), Some(Auth::Bearer(_) | Auth::Client { token_url: Some(_), .. })) => true,
            (Self::OAuth(Some(_)), Some(Auth::Client { .. })) => true,
            (Self::Header(name), _) => has_header(name),
            (Self::Query(name), _) => network.query.contains_key(name),
            (Self::Cookie(_), _) => has_header("cookie"),
            (Self::Basic | Self::Bearer | Self::OAuth(_), _) => has_header("authorization"),
        }
    }

    /// The line of configuration that would meet it.
    pub fn cure(&self) -> &'static str {
        match self {
            Self::Header(_) | Self::Query(_) | Self::Cookie(_) => r#"`auth = { api_key = "${KEY}" }`"#,
            Self::Basic => r#"`auth = { username = "…", password = "${PASSWORD}" }`"#,
            Self::Bearer => r#"`auth = { bearer = "${TOKEN}" }`"#,
            Self::OAuth(Some(_)) => r#"`auth = { client_id = "…", client_secret = "${SECRET}" }`"#,
            Self::OAuth(None) => {
                r#"`auth = { bearer = "${TOKEN}" }`, or `auth = { client_id = "…", client_secret = "${SECRET}", token_url = "…" }`"#
            }
        }
    }
}

pub(crate) struct SignIn {
    auth: Option<Auth>,
    secrets: Secrets,
    /// With the moment when it is due for renewal.
    token: Mutex<Option<(String, Instant)>>,
}

impl SignIn {
    pub fn new(auth: Option<Auth>, secrets: &Secrets) -> Self {
        match &auth {
            Some(Auth::ApiKey(secret) | Auth::Bearer(secret)) => secrets.add(secret),
            Some(Auth::Basic { username, password } | Auth::Client { id: username, secret: password, .. }) => {
                secrets.add(password);
                secrets.add(&format!("{username}:{password}"));
            }
            Some(Auth::None) | None => {}
        }
        Self { auth, secrets: secrets.clone(), token: Mutex::default() }
    }

    pub async fn has_token(&self) -> bool {
        matches!(self.auth, Some(Auth::Client { .. })) && self.token.lock().await.is_some()
    }

    pub async fn forget_token(&self) {
        *self.token.lock().await = None;
    }

    /// Adds the credentials that `schemes` ask for.
    pub async fn apply(
        &self,
        client: &reqwest::Client,
        schemes: Option<&[Scheme]>,
        headers: &mut HeaderMap,
        query: &mut BTreeMap<String, String>,
    ) -> Result<(), CallError> {
        let schemes = schemes.unwrap_or_default();
        let mut set = |name: &str, value: String| {
            let invalid = || {
                CallError::Unsendable(format!("the credential for `{name}` has a character that HTTP does not allow"))
            };
            let mut value = HeaderValue::from_str(&value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            merge(headers, HeaderMap::from_iter([(HeaderName::try_from(name).map_err(|_| invalid())?, value)]));
            Ok(())
        };
        match &self.auth {
            None | Some(Auth::None) => Ok(()),
            Some(Auth::Bearer(token)) => set("authorization", format!("Bearer {token}")),
            Some(Auth::Basic { username, password }) => {
                set("authorization", format!("Basic {}", STANDARD.encode(format!("{username}:{password}"))))
            }
            Some(Auth::ApiKey(key)) => match schemes
                .iter()
                .find(|scheme| matches!(scheme, Scheme::Header(_) | Scheme::Query(_) | Scheme::Cookie(_)))
            {
                Some(Scheme::Header(name)) => set(name, key.clone()),
                Some(Scheme::Cookie(name)) => set("cookie", format!("{name}={key}")),
                other => {
                    query.extend(other.into_iter().filter_map(|scheme| {
                        if let Scheme::Query(name) = scheme { Some((name.clone(), key.clone())) } else { None }
                    }));
                    Ok(())
                }
            },
            Some(Auth::Client { id, secret, token_url, scopes }) => {
                let declared =
                    schemes.iter().find_map(|scheme| if let Scheme::OAuth(url) = scheme { url.as_ref() } else { None });
                match token_url.as_ref().or(declared) {
                    Some(url) => {
                        set("authorization", format!("Bearer {}", self.token(client, url, (id, secret), scopes).await?))
                    }
                    None => Ok(()),
                }
            }
        }
    }

    /// Holding the lock while fetching means that many calls at once fetch one token.
    async fn token(
        &self,
        client: &reqwest::Client,
        url: &Url,
        (id, secret): (&str, &str),
        scopes: &[String],
    ) -> Result<String, CallError> {
        #[derive(Deserialize)]
        struct Granted {
            access_token: String,
            expires_in: Option<serde_json::Value>,
        }
        let mut kept = self.token.lock().await;
        if let Some((token, _)) = kept.as_ref().filter(|(_, due)| *due > Instant::now()) {
            return Ok(token.clone());
        }
        let scope = scopes.join(" ");
        let form: Vec<_> = [("grant_type", "client_credentials"), ("scope", &scope)]
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let request = client
            .post(url.clone())
            .header(header::ACCEPT, "application/json")
            .basic_auth(super::escape(id), Some(super::escape(secret)))
            .form(&form);
        // The call itself has not been sent, whatever becomes of this one.
        let failed = |error: CallError| match error.is_unavailability() {
            true => CallError::Unreachable(format!("no token from {}: {error}", super::shown(url))),
            false => CallError::Reported(format!("no token from {}: {error}; check `auth`", super::shown(url))),
        };
        let response = request.send().await.map_err(|error| failed(super::transport_error(error, url)))?;
        let body = super::read(response, MAX_TOKEN_REPLY_BYTES).await.map_err(failed)?.body;
        let granted: Granted = serde_json::from_slice(&body)
            .map_err(|_| failed(CallError::Invalid("it has no `access_token`".to_owned())))?;
        self.secrets.add(&granted.access_token);
        let seconds = granted
            .expires_in
            .and_then(|seconds| schemarouter_contract::text::plain(&seconds).parse::<u32>().ok())
            .unwrap_or(3600);
        *kept = Some((granted.access_token.clone(), Instant::now() + Duration::from_secs(seconds.into()).mul_f32(0.9)));
        Ok(granted.access_token)
    }
}

/// Credentials replace headers of the same name, except that cookies add up.
pub(super) fn merge(headers: &mut HeaderMap, credentials: HeaderMap) {
    for (name, value) in credentials.into_iter().filter_map(|(name, value)| Some((name?, value))) {
        let with_earlier = headers
            .get(&name)
            .filter(|_| name == header::COOKIE)
            .and_then(|earlier| HeaderValue::from_bytes(&[value.as_bytes(), b"; ", earlier.as_bytes()].concat()).ok());
        headers.insert(name, with_earlier.unwrap_or(value));
    }
}
