//! What all of one server's requests share, and keeping it current.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use arc_swap::ArcSwap;
use schemarouter::{Builder, Config, Problem, ProblemKind, Router};
use tokio::sync::watch;

use crate::approvals::Approvals;
use crate::observed::Observed;

const LOOK_FOR_EDITS: Duration = Duration::from_millis(300);

/// `[gateway]` and the callers' tokens, with their defaults.
pub(crate) struct Settings {
    pub max_reply_chars: usize,
    pub load_wait: Duration,
    pub probe_every: Duration,
    pub max_requests: usize,
    pub client_may_approve: bool,
    pub allow_hosts: Vec<String>,
    pub allow_origins: Vec<String>,
    /// Callers by the hash of their token, so that looking one up tells nothing by its timing.
    pub callers: HashMap<blake3::Hash, String>,
    pub operator: Option<blake3::Hash>,
}

impl Settings {
    fn of(config: &Config, router: &Router) -> Result<Self, Problem> {
        let written = config.gateway();
        let hash = |token: &str| {
            router.engine().secrets().add(token);
            blake3::hash(token.as_bytes())
        };
        let tokens = config.tokens()?;
        let operator = written
            .operator_token
            .as_deref()
            .map(|token| config.required(token, &["gateway", "operator_token"]))
            .transpose()?;
        let callers: HashMap<_, _> = tokens.iter().map(|(name, token)| (hash(token), name.clone())).collect();
        if callers.len() < tokens.len()
            || tokens.values().chain(&operator).any(String::is_empty)
            || operator.as_ref().is_some_and(|token| callers.contains_key(&hash(token)))
        {
            return Err(ProblemKind::Config
                .because("a token is empty or is used twice; give each caller, and the operator, one of its own"));
        }
        Ok(Self {
            max_reply_chars: written.max_reply_chars.map_or(40_000, usize::from),
            load_wait: written.load_wait.map_or(Duration::from_secs(20), |span| span.0),
            probe_every: written.probe_every.map_or(Duration::from_secs(30), |span| span.0.max(LOOK_FOR_EDITS)),
            max_requests: written.max_requests.map_or(512, usize::from),
            client_may_approve: written.client_may_approve,
            allow_hosts: written.allow_hosts.clone(),
            allow_origins: written.allow_origins.clone(),
            operator: operator.as_deref().map(hash),
            callers,
        })
    }
}

pub(crate) struct Gateway {
    pub router: Router,
    pub settings: ArcSwap<Settings>,
    pub approvals: Arc<Approvals>,
    pub observed: Arc<Observed>,
    /// Why the newest edit of the configuration is not in force.
    pub reload_error: Mutex<Option<Problem>>,
    /// Ticks when the sources have loaded, and after each reload.
    pub changes: watch::Sender<()>,
    loaded: AtomicBool,
}

impl Gateway {
    /// Ready at once: the sources load in the background.
    pub async fn start(builder: Builder) -> Result<Arc<Self>, Problem> {
        let (approvals, observed) = (Arc::new(Approvals::default()), Arc::new(Observed::default()));
        let router =
            builder.approver(Arc::clone(&approvals) as _).trace_sink(Arc::clone(&observed) as _).start().await?;
        approvals.keep_in(Arc::clone(router.engine().state()));
        let settings = ArcSwap::from_pointee(Settings::of(&router.config(), &router)?);
        let gateway = Arc::new(Self {
            router,
            settings,
            approvals,
            observed,
            reload_error: Mutex::default(),
            changes: watch::Sender::new(()),
            loaded: AtomicBool::new(false),
        });
        tokio::spawn(Arc::clone(&gateway).follow_edits());
        tokio::spawn(Arc::clone(&gateway).load_and_probe());
        Ok(gateway)
    }

    /// Waits, within `load_wait`, for the sources that are still loading, and names those that have not come.
    pub async fn missing_sources(&self) -> Vec<String> {
        if self.is_loaded() { Vec::new() } else { self.router.wait_for_sources(self.settings.load().load_wait).await }
    }

    pub fn is_loaded(&self) -> bool {
        self.loaded.load(Ordering::Relaxed)
    }

    async fn load_and_probe(self: Arc<Self>) {
        self.router.wait_for_sources(Duration::MAX).await;
        let inspection = async { self.router.warm().await.and(self.router.inspect(false).await) }.await;
        let problems = inspection.map_or_else(
            |problem| vec![problem],
            |inspection| inspection.sources.into_iter().filter_map(|source| source.error).collect(),
        );
        problems.iter().for_each(|problem| eprintln!("warning: {problem}"));
        self.warn_of_idle_rules();
        self.loaded.store(true, Ordering::Relaxed);
        self.changes.send_replace(());
        loop {
            tokio::time::sleep(self.settings.load().probe_every).await;
            self.router.probe().await;
        }
    }

    fn warn_of_idle_rules(&self) {
        self.router.idle_rules().iter().for_each(|warning| eprintln!("warning: {warning}"));
    }

    async fn follow_edits(self: Arc<Self>) {
        let Some(path) = self.router.config().path().map(ToOwned::to_owned) else { return };
        let stamps = |files: &[std::path::PathBuf]| -> Vec<Option<(SystemTime, u64)>> {
            files
                .iter()
                .map(|file| file.metadata().ok().and_then(|about| Some((about.modified().ok()?, about.len()))))
                .collect()
        };
        let mut files = self.router.config().watched_files();
        let (mut in_force, mut last_seen) = (stamps(&files), Vec::new());
        loop {
            tokio::time::sleep(LOOK_FOR_EDITS).await;
            let now = stamps(&files);
            // An editor may be half-way through saving, so a change counts once it has stood still.
            if now != in_force && now == last_seen {
                let outcome = self.reload(&path).await;
                eprintln!(
                    "{}",
                    outcome.as_ref().map_or_else(
                        |problem| format!("warning: the edit is not in force: {problem}"),
                        |()| "reloaded the configuration".to_owned()
                    )
                );
                *crate::lock(&self.reload_error) = outcome.err();
                let watched = self.router.config().watched_files();
                in_force = if watched == files { now.clone() } else { stamps(&watched) };
                files = watched;
            }
            last_seen = now;
        }
    }

    async fn reload(&self, path: &std::path::Path) -> Result<(), Problem> {
        let config = Config::open(path)?;
        let settings = Settings::of(&config, &self.router)?;
        self.router.reload(config).await?;
        self.settings.store(Arc::new(settings));
        self.warn_of_idle_rules();
        self.changes.send_replace(());
        self.router.warm().await
    }
}
