//! How the catalogue changes under running requests.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::join_all;
use schemarouter_contract::{Problem, ProblemKind, Route, Source};
use schemarouter_runtime::{Limits, Link};
use schemarouter_sources::Adapter;
use tokio::task::JoinHandle;

use crate::config::Prepared;
use crate::loading::{Catalogue, LoadedSource, Standing};
use crate::pinning::Pins;
use crate::router::blocking;
use crate::{Config, Router};

impl Router {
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
