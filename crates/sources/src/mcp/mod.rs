//! MCP servers, over stdio and Streamable HTTP, in the revisions 2026-07-28 and 2025-11-25.

mod binding;
mod child;
mod connection;
mod errors;
mod login;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use async_trait::async_trait;
use schemarouter_contract::{Fingerprint, Problem, ProblemKind};
use schemarouter_runtime::{Link, lock};
use serde_json::{Value, json};

use crate::tools::Tools;
use crate::{Adapter, Loaded, Settings, http};
use binding::McpBinding;
use connection::Connection;

/// Reads an MCP server's tools. A server that is loaded again with the same settings keeps its process.
#[derive(Default)]
pub struct Mcp {
    connections: Mutex<HashMap<Fingerprint, Weak<Connection>>>,
}

impl Mcp {
    /// Runs MCP's OAuth flow for a remote server, and keeps the tokens where only the user can read them.
    pub async fn login(settings: &Settings, open: impl FnOnce(&str) + Send) -> Result<(), Problem> {
        login::run(settings, open).await
    }

    fn connection(&self, settings: &Settings) -> Result<Arc<Connection>, Problem> {
        let network = &settings.network;
        let key = Fingerprint::of(&json!([
            settings.source.name,
            settings.command,
            settings.env,
            settings.base_url.as_ref().map(url::Url::as_str),
            network.headers,
            network.query
        ]));
        let mut connections = lock(&self.connections);
        connections.retain(|_, connection| connection.strong_count() > 0);
        let kept = connections.get(&key).and_then(Weak::upgrade).filter(|_| !settings.command.is_empty());
        let connection = kept.map_or_else(|| Connection::new(settings).map(Arc::new), Ok)?;
        connections.insert(key, Arc::downgrade(&connection));
        Ok(connection)
    }
}

#[async_trait]
impl Adapter for Mcp {
    async fn load(&self, settings: &Settings) -> Result<Loaded, Problem> {
        let connection = self.connection(settings)?;
        let (place, target) = match &settings.base_url {
            Some(url) => (http::shown(url), json!({"server": http::shown(url)})),
            None => (format!("`{}`", settings.command.join(" ")), json!({"command": settings.command})),
        };
        let listed = settings
            .describe(&place, async { Ok(json!(*connection.session().await?.list().await?).to_string()) })
            .await;
        let listed = match listed {
            Err(problem) if problem.message.ends_with(errors::SIGN_IN) => {
                let cure =
                    format!("it needs sign-in; run `schemarouter login {}`, or set `headers`", settings.source.name);
                return Ok(Loaded {
                    routes: Vec::new(),
                    skipped: Vec::new(),
                    notes: Vec::new(),
                    link: Link::Unbound(cure),
                });
            }
            listed => listed?,
        };
        let tools: Vec<Value> =
            serde_json::from_str(&listed).map_err(|error| ProblemKind::Source.because(format!("{place}: {error}")))?;
        let Tools { routes, skipped, notes } = Tools::import(&tools, settings, &target);
        let bound =
            tools.into_iter().rev().filter_map(|tool| Some((tool["name"].as_str()?.to_owned(), tool))).collect();
        let binding = McpBinding { connection, bound, tells_fields: settings.source.kind == "plugin" };
        Ok(Loaded { routes, skipped, notes, link: Link::Bound(Arc::new(binding)) })
    }
}
