//! The router, and how its catalogue changes under running requests.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use schemarouter_contract::{Problem, ProblemKind, Route, Source, text};
use schemarouter_runtime::{Budget, Caller, Engine, Limits, Link, Policy, Run};
use schemarouter_sources::Adapter;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::config::Prepared;
use crate::loading::{Catalogue, LoadedSource, Loader, Standing};
use crate::pinning::Pins;
use crate::traces::Collector;
use crate::{Config, DecisionBackend, Progress};

/// How long a request waits for a source that is being tried again.
const PATIENCE_FOR_REVIVAL: Duration = Duration::from_secs(2);

pub(crate) struct Shared {
    pub engine: Arc<Engine>,
    pub loader: Loader,
    pub catalogue: Mutex<Catalogue>,
    /// Whether a request must look at the catalogue: it has changed, or a source is out.
    pub unsettled: AtomicBool,
    pub changes: watch::Sender<()>,
    pub publishing: tokio::sync::Mutex<()>,
    pub reloading: tokio::sync::Mutex<()>,
    pub own_policy: Option<Arc<Policy>>,
    pub own_backend: Option<Arc<dyn DecisionBackend>>,
    pub progress: Arc<dyn Progress>,
    pub cache: Option<PathBuf>,
    pub collector: Option<Arc<Collector>>,
}

/// The one face of SchemaRouter. Clones share the catalogue, and each has its own caller and budget.
#[derive(Clone)]
pub struct Router {
    pub(crate) shared: Arc<Shared>,
    identity: Identity,
    budget: Budget,
    only_healthy: bool,
}

#[derive(Clone)]
enum Identity {
    /// Its roles are whatever the current configuration gives the name.
    Named(Arc<str>),
    /// The host vouches for it.
    Given(Arc<Caller>),
}

impl Router {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, identity: Identity::Named(Caller::LOCAL.into()), budget: Budget::default(), only_healthy: false }
    }

    /// The router as one of `[callers]` sees it.
    pub fn for_caller(&self, name: &str) -> Self {
        Self { identity: Identity::Named(name.into()), ..self.clone() }
    }

    /// The router as a caller sees it whom the host has identified by itself.
    pub fn on_behalf_of(&self, caller: Caller) -> Self {
        Self { identity: Identity::Given(Arc::new(caller)), ..self.clone() }
    }

    /// The router with a further limit on each request. It can only tighten `[budget]`.
    pub fn with_budget(&self, budget: Budget) -> Self {
        Self { budget: budget.tightened(self.budget), ..self.clone() }
    }

    /// The router without the routes that cannot be called now. Each of its requests indexes the rest anew.
    pub fn only_healthy(&self) -> Self {
        Self { only_healthy: true, ..self.clone() }
    }

    /// The configuration in force.
    pub fn config(&self) -> Config {
        crate::lock(&self.shared.catalogue).config.clone()
    }

    /// The engine under it, for front ends that keep state beside its own.
    pub fn engine(&self) -> &Arc<Engine> {
        &self.shared.engine
    }

    /// Starts a request on the newest catalogue.
    pub async fn begin(&self) -> Result<Run, Problem> {
        if self.shared.unsettled.load(Ordering::Acquire) {
            let due = crate::lock(&self.shared.catalogue).take_due();
            let _ =
                tokio::time::timeout(PATIENCE_FOR_REVIVAL, join_all(due.iter().map(|name| self.reload_source(name))))
                    .await;
            self.refresh().await?;
        }
        let engine = &self.shared.engine;
        let run = engine.begin(self.budget, |policy| match &self.identity {
            Identity::Given(caller) => Ok(Caller::clone(caller)),
            Identity::Named(name) => policy
                .callers
                .get(&**name)
                .cloned()
                .or_else(|| (**name == *Caller::LOCAL).then(Caller::default))
                .ok_or_else(|| {
                    ProblemKind::Usage.because(format!(
                        "there is no caller `{name}`; declare `[callers.{name}]`, or {}",
                        text::did_you_mean(name, policy.callers.keys())
                    ))
                }),
        })?;
        if self.only_healthy { blocking(move || run.only_healthy()).await } else { Ok(run) }
    }

    /// Adds a source that the program itself implements, or replaces one. It is published on the next request.
    pub fn register(&self, source: Arc<Source>, routes: Vec<Route>, link: Link, limits: Limits) {
        let name = source.name.clone();
        self.change(|catalogue| {
            catalogue.put(&name, LoadedSource::new(source, routes, link, limits, Standing::Loaded))
        });
    }

    /// Removes a source, and says whether there was one.
    pub fn unregister(&self, name: &str) -> bool {
        self.change(|catalogue| {
            catalogue.version += 1;
            catalogue.sources.shift_remove(name).is_some()
        })
    }

    /// Builds the next catalogue aside, and swaps it in. If that fails, the old one goes on serving.
    pub async fn reload(&self, config: Config) -> Result<(), Problem> {
        let shared = &self.shared;
        let _one_at_a_time = shared.reloading.lock().await;
        let earlier = crate::lock(&shared.catalogue).clone();
        let prepared =
            config.sources().map(|name| shared.loader.prepare(&config, name)).collect::<Result<Vec<_>, _>>()?;
        let pins = Pins::beside(&config)?;
        let backend = shared
            .own_backend
            .clone()
            .map_or_else(|| crate::decision::configured(&config, &shared.loader.secrets), |own| Ok(Some(own)))?;
        let loaded =
            join_all(prepared.into_iter().map(|(source, adapter)| shared.loader.load(&config, source, adapter))).await;

        let keeps_model = earlier.config.file.search == config.file.search;
        let policy = shared.own_policy.clone().unwrap_or_else(|| Arc::clone(&config.policy));
        let mut next = Catalogue {
            config,
            policy,
            pins,
            backend,
            embedder: earlier.embedder.clone().filter(|_| keeps_model),
            ..earlier.clone()
        };
        next.sources.retain(|name, source| source.identity.is_none() || next.config.file.sources.contains_key(name));
        for source in loaded {
            let name = source.part.source().name.clone();
            let was_whole = earlier.sources.get(&name).is_some_and(LoadedSource::has_contracts);
            match &source.standing {
                Standing::Failed(problem, _)
                    if problem.kind == ProblemKind::Config || (was_whole && problem.kind == ProblemKind::Source) =>
                {
                    return Err(problem.clone());
                }
                _ => next.put(&name, source),
            }
        }
        let _publishing = shared.publishing.lock().await;
        next.version = crate::lock(&shared.catalogue).version.max(next.version) + 1;
        let (mut next, published) = self.built(next).await?;
        self.change(|catalogue| {
            // What the program registered meanwhile is kept, and published on the next request.
            let registered = |source: &LoadedSource| source.identity.is_none();
            if catalogue.version != earlier.version {
                next.sources.retain(|_, source| !registered(source));
                next.sources.extend(catalogue.sources.drain(..).filter(|(_, source)| registered(source)));
                next.version = next.version.max(catalogue.version) + 1;
            }
            *catalogue = next;
            shared.engine.publish(published);
        });
        Ok(())
    }

    /// Reads one source again, as when its server says that its tools have changed.
    pub async fn reload_source(&self, name: &str) -> Result<(), Problem> {
        let (source, adapter) = self.shared.loader.prepare(&self.config(), name)?;
        self.load_in_background(source, adapter).await.map_err(|error| ProblemKind::Source.because(error))
    }

    /// Waits for the sources that are still loading, and names those that have not come within `patience`.
    pub async fn wait_for_sources(&self, patience: Duration) -> Vec<String> {
        self.wait_for(|_| true, patience).await
    }

    /// The same, for one source.
    pub async fn wait_for_source(&self, name: &str, patience: Duration) -> Vec<String> {
        self.wait_for(|pending| pending == name, patience).await
    }

    async fn wait_for(&self, matters: impl Fn(&str) -> bool, patience: Duration) -> Vec<String> {
        let mut changes = self.shared.changes.subscribe();
        let catalogue = || crate::lock(&self.shared.catalogue);
        let is_pending = || catalogue().pending().any(&matters);
        let _ =
            tokio::time::timeout(patience, async { while is_pending() && changes.changed().await.is_ok() {} }).await;
        catalogue().pending().filter(|name| matters(name)).map(str::to_owned).collect()
    }

    /// Builds the search index now, so that the first question does not wait for it.
    pub async fn warm(&self) -> Result<(), Problem> {
        let planner = Arc::clone(self.begin().await?.planner());
        blocking(move || {
            planner.warm();
            Ok(())
        })
        .await
    }

    /// Sends the traces that are still waiting. Call it before the program ends.
    pub async fn close(&self) {
        if let Some(collector) = &self.shared.collector {
            collector.flush().await;
        }
    }

    /// Loads a source again whenever it says that it has changed, for as long as the router lives.
    pub(crate) fn follow(&self, mut changes: tokio::sync::mpsc::UnboundedReceiver<String>) {
        let shared = Arc::downgrade(&self.shared);
        tokio::spawn(async move {
            let mut names = Vec::new();
            while changes.recv_many(&mut names, usize::MAX).await > 0
                && let Some(shared) = shared.upgrade()
            {
                let router = Self::new(shared);
                let changed: std::collections::BTreeSet<String> = names.drain(..).collect();
                join_all(changed.iter().map(|name| router.reload_source(name))).await;
                drop(router);
                // A server that never stops announcing changes must not keep a core busy.
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        });
    }

    pub(crate) fn load_in_background(&self, source: Prepared, adapter: Arc<dyn Adapter>) -> JoinHandle<()> {
        let (router, config) = (self.clone(), self.config());
        tokio::spawn(async move {
            let shared = &router.shared;
            let name = source.settings.source.name.clone();
            let loaded = shared.loader.load(&config, source, adapter).await;
            let cooldown = matches!(loaded.standing, Standing::Recalled(..)).then(|| loaded.access.limits().cooldown);
            let was_out =
                crate::lock(&shared.catalogue).sources.get(&name).is_some_and(|known| known.problem().is_some());
            if cooldown.is_some() || was_out {
                shared.engine.state().mark_source(&name, cooldown).await;
            }
            router.change(|catalogue| {
                // A reload may have overtaken this; and a source that goes down keeps the contracts that it had.
                let is_current = Arc::ptr_eq(&catalogue.config.file, &config.file);
                let has_better =
                    catalogue.sources.get(&name).is_some_and(|known| known.has_contracts() && !loaded.has_contracts());
                if is_current && !has_better {
                    catalogue.put(&name, loaded);
                }
                let total = catalogue.sources.len() as u64;
                shared.progress.advance("loading sources", total - catalogue.pending().count() as u64, total);
            });
        })
    }

    pub(crate) fn repin(&self, pins: Option<Arc<Pins>>) {
        self.change(|catalogue| (catalogue.pins, catalogue.version) = (pins, catalogue.version + 1));
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Catalogue) -> T) -> T {
        let outcome = {
            let mut catalogue = crate::lock(&self.shared.catalogue);
            self.shared.unsettled.store(true, Ordering::Release);
            edit(&mut catalogue)
        };
        self.shared.changes.send_replace(());
        outcome
    }

    /// Publishes the catalogue if it has changed.
    pub(crate) async fn refresh(&self) -> Result<(), Problem> {
        let shared = &self.shared;
        let _publishing = shared.publishing.lock().await;
        let changed = {
            let catalogue = crate::lock(&shared.catalogue);
            let is_published =
                shared.engine.current().snapshot().version() == catalogue.version && !catalogue.awaits_model();
            shared.unsettled.store(!is_published || catalogue.has_outage(), Ordering::Release);
            (!is_published).then(|| catalogue.clone())
        };
        if let Some(catalogue) = changed {
            let (catalogue, published) = self.built(catalogue).await?;
            crate::lock(&shared.catalogue).embedder = catalogue.embedder;
            shared.engine.publish(published);
        }
        Ok(())
    }

    /// A catalogue with its model opened, and its generation.
    async fn built(&self, mut catalogue: Catalogue) -> Result<(Catalogue, schemarouter_runtime::Published), Problem> {
        if catalogue.embedder.is_none() && !catalogue.awaits_model() {
            return catalogue.publish().map(|published| (catalogue, published));
        }
        let shared = Arc::clone(&self.shared);
        blocking(move || {
            if catalogue.awaits_model() {
                catalogue.embedder = crate::models::open(
                    &catalogue.config,
                    shared.cache.as_deref(),
                    &shared.loader.secrets,
                    &shared.progress,
                )?;
            }
            catalogue.publish().map(|published| (catalogue, published))
        })
        .await
    }
}

/// Runs work that may wait for a model off the async workers.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(ProblemKind::Model.because(error)))
}

/// Runs `work` on the request's planner: in place, unless it has a model to wait for.
pub(crate) async fn with_planner<T: Send + 'static>(
    run: &Arc<Run>,
    work: impl FnOnce(&Run) -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    if run.planner().snapshot().semantics().is_none() {
        return work(run);
    }
    let run = Arc::clone(run);
    blocking(move || work(&run)).await
}
