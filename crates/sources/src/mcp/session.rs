//! One session with a server, and its tools as they change.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rmcp::model::{ClientConfig, Implementation, PaginatedRequestParams, SubscriptionFilter};
use rmcp::service::{NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient};
use schemarouter_runtime::{CallError, Secrets, lock};
use serde_json::{Value, json};

use super::child::Process;
use super::errors;

const MAX_PAGES: usize = 1000;

pub(super) type Service = RunningService<RoleClient, Listener>;

pub(super) struct Session {
    pub service: Service,
    pub process: Option<Process>,
    pub broken: AtomicBool,
    secrets: Secrets,
}

/// Hears that the tools have changed.
#[derive(Clone)]
pub(super) struct Listener {
    /// The tools as last listed, unless they have changed since.
    tools: Arc<Mutex<Option<Arc<Vec<Value>>>>>,
    on_change: Arc<dyn Fn() + Send + Sync>,
}

impl Listener {
    pub fn new(on_change: Arc<dyn Fn() + Send + Sync>) -> Self {
        Self { tools: Arc::default(), on_change }
    }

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

impl Session {
    pub fn new(service: Service, process: Option<Process>, secrets: Secrets) -> Self {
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
        Self { service, process, broken: AtomicBool::new(false), secrets }
    }

    pub fn is_live(&self) -> bool {
        !self.broken.load(Ordering::Relaxed) && !self.service.is_transport_closed()
    }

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
            let page = page.inspect_err(|error| {
                self.broken.fetch_or(error.is_unavailability(), Ordering::Relaxed);
            })?;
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
