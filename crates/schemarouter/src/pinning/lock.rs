//! `schemarouter.lock`: the contracts that someone has reviewed. Any other is quarantined.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemarouter_catalog::Part;
use schemarouter_contract::{Effect, Fingerprint, Problem, ProblemKind, RouteId, Status};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::compare::{self, Change, Severity};
use super::stored::StoredSource;
use crate::loading::Catalogue;
use crate::{Config, Router, read_text, write_atomically};

/// The name of the lock file, beside the configuration.
pub const LOCK_FILE: &str = "schemarouter.lock";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct LockFile<S> {
    format: u32,
    sources: BTreeMap<String, S>,
}

#[derive(Deserialize)]
struct PinnedSource {
    routes: BTreeMap<String, Pin>,
}

#[derive(Deserialize)]
struct Pin {
    fingerprint: Fingerprint,
}

/// The fingerprints in a lock file.
pub(crate) struct Pins(BTreeMap<String, PinnedSource>);

fn path_beside(config: &Config) -> Option<PathBuf> {
    config.path().map(|_| config.folder().join(LOCK_FILE))
}

fn read<S: DeserializeOwned>(path: &Path) -> Result<BTreeMap<String, S>, Problem> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let text = read_text(path)?;
    let refuse = |cause: String| ProblemKind::Config.because(format!("{}: {cause}", path.display()));
    match serde_json::from_str::<LockFile<S>>(&text) {
        Ok(file) if file.format == FORMAT => Ok(file.sources),
        parsed => Err(match serde_json::from_str::<Version>(&text) {
            Ok(Version { format }) if format > FORMAT => refuse(format!(
                "it has format {format}, newer than the {FORMAT} that this version reads; upgrade schemarouter"
            )),
            _ => refuse(format!(
                "it is damaged ({}); restore it from version control, or review the sources and run `schemarouter lock`",
                parsed.err().map(|error| error.to_string()).unwrap_or_default()
            )),
        }),
    }
}

impl Pins {
    pub fn beside(config: &Config) -> Result<Option<Arc<Self>>, Problem> {
        path_beside(config)
            .filter(|path| path.exists())
            .map(|path| read(&path).map(|sources| Arc::new(Self(sources))))
            .transpose()
    }

    /// The routes of `part` that are not as pinned, each with how.
    pub fn quarantine<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = (RouteId, String)> + 'a {
        let pinned = self.0.get(&part.source().name);
        part.contracts().iter().filter_map(move |contract| {
            let how = match pinned.and_then(|source| source.routes.get(contract.id.endpoint())) {
                Some(pin) if pin.fingerprint == contract.fingerprint() => return None,
                Some(_) => "its contract differs from the one in",
                None => "it is not in",
            };
            Some((contract.id.clone(), format!("{how} {LOCK_FILE}")))
        })
    }
}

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

impl Router {
    /// Explains each difference from the lock file.
    pub fn diff(&self) -> Result<Drift, Problem> {
        let catalogue = crate::lock(&self.shared.catalogue).clone();
        let missing = || {
            ProblemKind::Usage
                .because(format!("there is no {LOCK_FILE} to compare with; make one with `schemarouter lock`"))
        };
        let pinned = read(&path_beside(&catalogue.config).filter(|path| path.exists()).ok_or_else(missing)?)?;
        drift(&pinned, &catalogue)
    }

    /// Pins every current contract, lifts the quarantine, and says what was accepted.
    pub fn lock(&self) -> Result<Drift, Problem> {
        let catalogue = crate::lock(&self.shared.catalogue).clone();
        let path = path_beside(&catalogue.config).ok_or_else(|| {
            ProblemKind::Usage.because("a lock file lives beside a configuration file; use `-c` in place of `--source`")
        })?;
        let earlier: Option<BTreeMap<String, StoredSource>> = read(&path).ok();
        let mut accepted = drift(earlier.as_ref().unwrap_or(&BTreeMap::new()), &catalogue)?;
        accepted.drift.retain(|_| earlier.is_some());
        let mut sources = earlier.unwrap_or_default();
        sources.retain(|name, _| catalogue.sources.contains_key(name));
        sources.extend(current(&catalogue).map(|part| (part.source().name.clone(), StoredSource::of(part))));
        // Sorted and one value to a line, so that a change to a contract is a small diff.
        let mut file = json!(LockFile { format: FORMAT, sources });
        self.engine().secrets().redact_value(&mut file);
        file.sort_all_objects();
        write_atomically(&path, format!("{file:#}\n").as_bytes(), false)?;
        self.repin(Pins::beside(&catalogue.config)?);
        Ok(Drift { status: if accepted.unread.is_empty() { Status::Ok } else { Status::Partial }, ..accepted })
    }
}

/// The configured sources that could be read just now.
fn current(catalogue: &Catalogue) -> impl Iterator<Item = &Arc<Part>> {
    catalogue
        .sources
        .values()
        .filter(|source| source.identity.is_some() && source.has_contracts() && source.problem().is_none())
        .map(|source| &source.part)
}

fn drift(pinned: &BTreeMap<String, StoredSource>, catalogue: &Catalogue) -> Result<Drift, Problem> {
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
        let target = contract.http.as_ref().map(|http| format!("{} {}", http.method, http.path));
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
