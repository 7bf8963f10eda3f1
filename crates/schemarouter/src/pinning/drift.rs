//! How the catalogue differs from what is pinned, route by route.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemarouter_catalog::Part;
use schemarouter_contract::{Effect, Problem, ProblemKind, RouteId, Status};
use serde::Serialize;
use serde_json::json;

use super::LOCK_FILE;
use super::compare::{self, Change, Severity};
use super::stored::StoredSource;
use crate::loading::Catalogue;

/// How the catalogue differs from the lock file.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    /// `ok` if nothing differs and every source could be read; else `failed`.
    pub status: Status,
    /// How many routes the sources have now.
    pub routes: usize,
    /// The routes that differ.
    pub drift: Vec<RouteDrift>,
    /// Why a source could not be compared. Its pins stay as they are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
}

/// How one route differs.
#[derive(Clone, Debug, Serialize)]
pub struct RouteDrift {
    /// The route.
    pub route: RouteId,
    /// Its method and path, on HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// That of its gravest change.
    pub severity: Severity,
    /// Each change.
    pub changes: Vec<Change>,
}

/// The configured sources that could be read just now.
pub(super) fn current(catalogue: &Catalogue) -> impl Iterator<Item = &Arc<Part>> {
    catalogue
        .sources
        .values()
        .filter(|source| source.identity.is_some() && source.has_contracts() && source.problem().is_none())
        .map(|source| &source.part)
}

pub(super) fn drift(pinned: &BTreeMap<String, StoredSource>, catalogue: &Catalogue) -> Result<Drift, Problem> {
    let mut drift = Vec::new();
    let nothing = StoredSource::default();
    for part in current(catalogue) {
        drift.extend(source_drift(pinned.get(&part.source().name).unwrap_or(&nothing), part)?);
    }
    for (name, stored) in pinned.iter().filter(|(name, _)| !catalogue.sources.contains_key(*name)) {
        drift.extend(source_drift(
            stored,
            &Part::new(Arc::new(schemarouter_contract::Source::new(name, &stored.kind)), Vec::new()),
        )?);
    }
    let unread = catalogue.sources.iter().filter(|(_, source)| !source.has_contracts() || source.problem().is_some());
    let unread: Vec<_> = unread
        .map(|(name, source)| {
            source.problem().map_or_else(|| format!("the source `{name}` is unbound"), ToString::to_string)
        })
        .collect();
    let status = if drift.is_empty() && unread.is_empty() { Status::Ok } else { Status::Failed };
    Ok(Drift { status, routes: current(catalogue).map(|part| part.contracts().len()).sum(), drift, unread })
}

fn source_drift(pinned: &StoredSource, part: &Part) -> Result<Vec<RouteDrift>, Problem> {
    let (shared, mut drift) = (pinned.shared_definitions(), Vec::new());
    let target_of = |stored: &serde_json::Map<_, _>| {
        Some(format!("{} {}", stored.get("method")?.as_str()?, stored.get("path")?.as_str()?))
    };
    let mut gone: BTreeMap<_, _> = pinned.routes.iter().collect();
    for contract in part.contracts() {
        gone.remove(&contract.id.endpoint().to_owned());
    }
    let mut report = |route: RouteId, target, changes: Vec<Change>| {
        drift.extend(changes.iter().map(|change| change.severity).max().map(|severity| RouteDrift {
            route,
            target,
            severity,
            changes,
        }));
    };
    for contract in part.contracts() {
        let target = contract.http.as_ref().map(ToString::to_string);
        let renamed = || {
            gone.iter()
                .find(|(_, stored)| target.is_some() && target_of(stored) == target)
                .map(|(name, stored)| (*name, *stored))
        };
        let changes = match pinned.routes.get_key_value(contract.id.endpoint()).or_else(renamed) {
            Some((_, stored)) if stored.get("fingerprint") == Some(&json!(contract.fingerprint())) => continue,
            Some((name, stored)) => {
                gone.remove(name);
                let old = StoredSource::restore(stored, &shared, part.source(), name)
                    .map_err(|cause| ProblemKind::Config.because(format!("{LOCK_FILE}: {cause}")))?;
                compare::changes(stored, &old, contract)
            }
            None if contract.effect == Effect::Read => vec![Change::new("", Severity::Compatible, "a read was added")],
            None => vec![Change::new(
                "",
                Severity::SecurityReview,
                format!("a route was added whose effect is {}", contract.effect),
            )],
        };
        report(contract.id.clone(), target, changes);
    }
    for (name, stored) in gone {
        report(
            RouteId::new(&part.source().name, name),
            target_of(stored),
            vec![Change::new("", Severity::Breaking, "the route was removed")],
        );
    }
    Ok(drift)
}
