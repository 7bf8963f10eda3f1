//! The live session with one server, started on demand and again, with backoff, after it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rmcp::model::{ClientConfig, Implementation, PaginatedRequestParams, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, RoleClient};
use schemarouter_contract::Problem;
use schemarouter_runtime::{CallError, MAX_REPLY_BYTES, Secrets, lock};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use url::Url;

use super::child::{Process, Program};
use super::errors;
use super::login::Tokens;
use crate::Settings;
use crate::http::Http;

const MAX_PAGES: usize = 1000;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// A server that lasted this long was not failing to start.
const SETTLED: Duration = Duration::from_secs(10);

enum Way {
    Program(Program),
    Remote(Box<Http>, Url, Option<Tokens>),
}

pub(super) struct Connection {
    way: Way,
    on_change: Arc<dyn Fn() + Send + Sync>,
    secrets: Secrets,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<Arc<Session>>,
    /// When it was last started, and how many quick failures came before that.
    last_start: Option<(Instant, u32)>,
}

pub(super) struct Session {
    pub service: RunningService<RoleClient, Listener>,
    pub process: Option<Process>,
    pub broken: AtomicBool,
    secrets: Secrets,
}

/// Hears that the tools have changed.
#[derive(Clone)]
pub(super) struct Listener {
    /// The tools as last listed, unless they have changed since.
    tools: Arc<std::sync::Mutex<Option<Arc<Vec<Value>>>>>,
    on_change: Arc<dyn Fn() + Send + Sync>,
}

impl Listener {
    pub fn changed(&self) {
        *lock(&self.tools) = None;
        (self.on_change)();
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("schemarouter", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed();
    }
}

impl Connection {
    pub fn new(settings: &Settings) -> Result<Self, Problem> {
        let way = match &settings.base_url {
            Some(url) => Way::Remote(Box::new(Http::new(settings, Some(url))?), url.clone(), Tokens::of(settings)),
            None => Way::Program(Program {
                command: settings.command.clone(),
                env: settings.env.clone(),
                folder: settings.folder.clone(),
            }),
        };
        Ok(Self {
            way,
            on_change: Arc::clone(&settings.on_change),
            secrets: settings.secrets.clone(),
            state: Mutex::default(),
        })
    }

    pub async fn session(&self) -> Result<Arc<Session>, CallError> {
        let mut state = self.state.lock().await;
        if let Some(session) = state
            .session
            .as_ref()
            .filter(|session| !session.broken.load(Ordering::Relaxed) && !session.service.is_transport_closed())
        {
            return Ok(Arc::clone(session));
        }
        state.session = None;
        let recent = state.last_start.filter(|(started, _)| started.elapsed() < SETTLED + LONGEST_BACKOFF);
        if let Some((started, failures)) = recent {
            tokio::time::sleep_until(
                (started + FIRST_BACKOFF.saturating_mul(1 << failures.min(10)).min(LONGEST_BACKOFF)).into(),
            )
            .await;
        }
        state.last_start = Some((Instant::now(), recent.map_or(0, |(_, failures)| failures + 1)));
        let modern = || vec![ProtocolVersion::V_2026_07_28];
        let session = match self
            .open(ClientLifecycleMode::Auto {
                preferred_versions: modern(),
                legacy_version: Some(ProtocolVersion::V_2025_11_25),
            })
            .await
        {
            // A server that is slow to start has seen the new handshake by the time that the old one is tried, and refuses that.
            Err(CallError::Reported(cause)) if cause.contains("-32022") => {
                self.open(ClientLifecycleMode::Discover { preferred_versions: modern() }).await
            }
            // Some old servers end, or answer with an error, at a request that they do not know.
            Err(first)
                if matches!(self.way, Way::Program(_))
                    || matches!(&first, CallError::Reported(cause) if cause != errors::SIGN_IN) =>
            {
                self.open(ClientLifecycleMode::Initialize).await.map_err(|_| first)
            }
            other => other,
        };
        Ok(Arc::clone(state.session.insert(Arc::new(session?))))
    }

    async fn open(&self, lifecycle: ClientLifecycleMode) -> Result<Session, CallError> {
        let listener = Listener { tools: Arc::default(), on_change: Arc::clone(&self.on_change) };
        let (started, process): (Result<_, ClientInitializeError>, _) = match &self.way {
            Way::Program(program) => {
                let (process, stdout, stdin) = program.start()?;
                let transport =
                    AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_REPLY_BYTES as usize);
                (listener.serve_with_lifecycle(transport, lifecycle).await, Some(process))
            }
            Way::Remote(http, url, tokens) => {
                let (client, url, headers) = http.signed(url).await?;
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .max_json_response_size(MAX_REPLY_BYTES as usize)
                    .max_sse_event_size(MAX_REPLY_BYTES as usize);
                let config =
                    config.custom_headers(headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect());
                match tokens.as_ref().filter(|tokens| tokens.exist()) {
                    Some(tokens) => (
                        listener
                            .serve_with_lifecycle(
                                StreamableHttpClientTransport::with_client(tokens.client(client).await?, config),
                                lifecycle,
                            )
                            .await,
                        None,
                    ),
                    None => (
                        listener
                            .serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), lifecycle)
                            .await,
                        None,
                    ),
                }
            }
        };
        let service = match started {
            Ok(service) => service,
            Err(error) => return Err(with_last_words(errors::of_start(&error), process.as_ref()).await),
        };
        // In 2026 a change is only announced to those who ask. An older server refuses, and announces it anyway.
        let (peer, listener) = (service.peer().clone(), service.service().clone());
        if peer
            .peer_info()
            .is_some_and(|info| json!(*info)["protocolVersion"].as_str().is_some_and(|version| version >= "2026"))
        {
            tokio::spawn(async move {
                let mut filter = SubscriptionFilter::default();
                filter.tools_list_changed = Some(true);
                let Ok(mut subscription) = peer.listen(filter).await else { return };
                while let Ok(Some(_)) = subscription.next().await {
                    listener.changed();
                }
            });
        }
        Ok(Session { service, process, broken: AtomicBool::new(false), secrets: self.secrets.clone() })
    }
}

pub(super) async fn with_last_words(error: CallError, process: Option<&Process>) -> CallError {
    let Some(process) = process.filter(|_| error.is_unavailability()) else { return error };
    // Its standard error is read by another task, which may be a moment behind.
    tokio::time::sleep(Duration::from_millis(30)).await;
    match error {
        CallError::Unreachable(cause) => CallError::Unreachable(cause + &process.last_words()),
        CallError::Interrupted(cause) => CallError::Interrupted(cause + &process.last_words()),
        other => other,
    }
}

impl Session {
    /// The tools as they are now, from every page.
    pub async fn list(&self) -> Result<Arc<Vec<Value>>, CallError> {
        let (mut tools, mut cursor) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let mut page = PaginatedRequestParams::default();
            page.cursor = cursor;
            let page = self
                .service
                .peer()
                .list_tools(Some(page))
                .await
                .map_err(|error| errors::before_sending(errors::of_call(&error)));
            let page = page.inspect_err(|error| self.broken.store(error.is_unavailability(), Ordering::Relaxed))?;
            tools.extend(page.tools.iter().map(|tool| json!(tool)));
            cursor = page.next_cursor;
            if cursor.as_deref().is_none_or(str::is_empty) {
                tools.iter_mut().for_each(|tool| self.secrets.redact_value(tool));
                return Ok(Arc::clone(lock(&self.service.service().tools).insert(Arc::new(tools))));
            }
        }
        Err(CallError::Invalid(format!("its list of tools goes on for more than {MAX_PAGES} pages")))
    }

    /// The tools as last listed, or as they are now if they have changed since.
    pub async fn tools(&self) -> Result<Arc<Vec<Value>>, CallError> {
        let known = lock(&self.service.service().tools).clone();
        match known {
            Some(tools) => Ok(tools),
            None => self.list().await,
        }
    }
}
