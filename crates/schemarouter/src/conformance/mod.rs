//! The one test that every adapter passes, built in or not.

mod described;
mod screen;

use std::sync::Arc;

use schemarouter_contract::{
    Contract, Effect, Fingerprint, JsonType, Problem, ProblemKind, Status, display_as_serialized,
};
use schemarouter_plan::Call;
use schemarouter_runtime::Link;
use schemarouter_sources::{Adapter, Settings};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Builder, Config, Router};
use screen::{Replay, Screen};

const MAX_DETAILS: usize = 20;
const OUTAGE: &str = "outage";
const NO_PROBE: &str =
    "set `probe = { endpoint = \"…\", arguments = { … } }` on the source, to name a read that may be called";

/// How a source did against what every adapter must do.
#[derive(Clone, Debug, Serialize)]
pub struct Conformance {
    /// `ok` unless some check failed.
    pub status: Status,
    /// In the order in which they are made.
    pub checks: Vec<Check>,
}

/// One thing that every adapter must do.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// `routes`, `fingerprints`, `schemas`, `secrets`, `arguments`, `policy`, `probe` or `outage`.
    pub name: &'static str,
    /// Whether it does.
    pub verdict: Verdict,
    /// The first faults, or why the check was not made.
    pub details: Vec<String>,
}

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No fault was found.
    Passed,
    /// Some fault was found.
    Failed,
    /// It needs something that was not given.
    NotRun,
}

display_as_serialized!(Verdict);

/// A source that [`Builder::check`] has tested, still connected so that an outage can be tested too.
pub struct Checked {
    settings: Settings,
    adapter: Arc<dyn Adapter>,
    router: Router,
    /// The read that may be called, or why there is none.
    probe: Result<Call, String>,
    checks: Vec<Check>,
}

impl Checked {
    pub(crate) async fn run(
        builder: Builder,
        config: &Config,
        mut settings: Settings,
        adapter: Arc<dyn Adapter>,
    ) -> Result<Self, Problem> {
        let name = settings.source.name.clone();
        plant_secret(&mut settings);
        let failed = |problem: Problem| {
            let message = settings.secrets.redact(&problem.message).into_owned();
            Problem { message, ..problem }.at(format!("the source `{name}`"))
        };
        // The first binding is dropped, so that a program is started anew.
        let first = adapter.load(&settings).await.map_err(failed)?.routes;
        let loaded = adapter.load(&settings).await.map_err(failed)?;
        let (routes, secrets) = (described::routes(&loaded, &settings), described::secrets(&loaded, &settings));
        let (fingerprints, mut policy) =
            (described::changes(first, &loaded.routes), described::claims(&loaded, &settings));

        let probe = match (&loaded.link, config.file.sources.get(&name).and_then(|source| source.probe.as_ref())) {
            (Link::Unbound(why), None) => Err(why.clone()),
            (_, None) => Err(NO_PROBE.to_owned()),
            (_, Some(probe)) => Ok(Call {
                arguments: probe.arguments.clone(),
                only_reads: true,
                ..Call::new(format!("{name}.{}", probe.endpoint))
            }),
        };
        let own_notes = loaded.notes.clone();
        let (replay, screen) = Replay::new(&name, loaded);
        let kinds = config.file.sources.values().map(|source| &source.kind);
        let router = kinds.fold(builder, |builder, kind| builder.adapter(kind, replay.clone())).build().await?;
        let report = router.inspect(false).await?.sources.into_iter().find(|source| source.name == name);
        if let Some(problem) = report.as_ref().and_then(|report| report.error.clone()) {
            return Err(problem);
        }
        // What the router notes of a plugin is the metadata that it would not take.
        let notes = report.into_iter().flat_map(|report| report.notes);
        policy.extend(notes.filter(|note| settings.source.kind == "plugin" && !own_notes.contains(note)));

        let published = router.engine().current();
        let (mut schemas, mut arguments) = (Vec::new(), Vec::new());
        for contract in published.snapshot().contracts().iter().filter(|contract| contract.id.source() == name) {
            let id = &contract.id;
            schemas.extend(published.check_schemas(contract).err().map(|cause| format!("`{id}`: {cause}")));
            let usual = probe.clone().ok().filter(|probe| probe.route == id.to_string());
            let usual = Call { only_reads: false, ..usual.unwrap_or_else(|| Call::new(id.to_string())) };
            for (fault, call) in invalid_calls(contract, &usual) {
                if screen.refusal(&router, call).await != Some(ProblemKind::Arguments) {
                    arguments
                        .push(format!("`{id}` is not refused with {fault}; check its `parameters` and `constraints`"));
                }
            }
            if contract.effect != Effect::Read && screen.refusal(&router, usual).await.is_none() {
                policy.push(format!("`{id}` is not a read, and the default policy lets it through"));
            }
        }
        let mut checked = Self { settings, adapter, router, probe, checks: Vec::new() };
        let found = [("routes", routes), ("fingerprints", fingerprints), ("schemas", schemas), ("secrets", secrets)];
        for (name, faults) in found.into_iter().chain([("arguments", arguments), ("policy", policy)]) {
            checked.record(name, Ok(faults));
        }
        checked.call_probe(&screen).await;
        Ok(checked)
    }

    async fn call_probe(&mut self, screen: &Screen) {
        screen.open();
        let outcome = self.probed().await.map(|problem| problem.iter().map(ToString::to_string).collect());
        self.record("probe", outcome);
        self.record(OUTAGE, Err(self.probe.clone().err().unwrap_or_else(|| "the source was not stopped".to_owned())));
    }

    /// What goes wrong when the probe is called, or why it cannot be.
    async fn probed(&self) -> Result<Option<Problem>, String> {
        Ok(self.router.call(self.probe.clone()?).await.error)
    }

    /// To be called once the source has been stopped. Only what is reported as unavailability leads to a fallback.
    pub async fn expect_outage(&mut self) {
        let mut outcome = self.probed().await.map(|problem| match problem {
            None => vec!["the probe still succeeds; stop the source first".to_owned()],
            Some(problem) if problem.kind == ProblemKind::Unavailable => Vec::new(),
            Some(problem) => {
                vec![format!(
                    "a call fails as `{}`: {problem}; give `CallError::Unreachable` or `Interrupted`",
                    problem.kind
                )]
            }
        });
        if let Ok(faults) = &mut outcome {
            let failure = self.adapter.load(&self.settings).await.err();
            faults.extend(failure.filter(|problem| problem.kind != ProblemKind::Unavailable).map(|problem| {
                format!("loading fails as `{}`: {problem}; give `ProblemKind::Unavailable`", problem.kind)
            }));
        }
        self.checks.retain(|check| check.name != OUTAGE);
        self.record(OUTAGE, outcome);
    }

    /// What was found.
    pub fn report(self) -> Conformance {
        let has_failed = self.checks.iter().any(|check| check.verdict == Verdict::Failed);
        Conformance { status: if has_failed { Status::Failed } else { Status::Ok }, checks: self.checks }
    }

    fn record(&mut self, name: &'static str, outcome: Result<Vec<String>, String>) {
        let (verdict, details) = match outcome {
            Ok(faults) => (if faults.is_empty() { Verdict::Passed } else { Verdict::Failed }, faults),
            Err(reason) => (Verdict::NotRun, vec![reason]),
        };
        let details = details.iter().take(MAX_DETAILS).map(|detail| self.settings.secrets.redact(detail).into_owned());
        self.checks.push(Check { name, verdict, details: details.collect() });
    }
}

/// Gives even a source without credentials one to leak: a variable in `env`, which no remote server is sent.
fn plant_secret(settings: &mut Settings) {
    let secret = Fingerprint::of_bytes(format!("planted in {}", settings.source.name).as_bytes()).to_string();
    settings.secrets.add(&secret);
    settings.env.insert("SCHEMAROUTER_CHECK_SECRET".to_owned(), secret);
}

/// Calls that differ from the `usual` one by a single fault, each with what that is.
fn invalid_calls(contract: &Contract, usual: &Call) -> Vec<(String, Call)> {
    let mut calls = Vec::new();
    for parameter in &contract.parameters {
        let (name, shape) = (&parameter.name, parameter.schema.shape());
        let types = shape.types();
        // A type that is only implied, or holds in one branch, refuses nothing.
        let is_typed = shape.get("type").is_some() && shape.get("anyOf").or(shape.get("oneOf")).is_none();
        let is_wrong = |value: &Value| is_typed && JsonType::of(value).is_some_and(|own| !types.contains(&own));
        if let Some(wrong) = [json!({"wrong": true}), json!(true)].into_iter().find(is_wrong) {
            calls.push((format!("`{name}` of the wrong type"), usual.clone().argument(name, wrong)));
        }
        if parameter.required {
            let mut call = usual.clone();
            call.arguments.shift_remove(name);
            calls.push((format!("`{name}` missing"), call));
        }
    }
    if contract.constraints.is_none() {
        calls.push(("an undeclared argument".to_owned(), usual.clone().argument("not a parameter", true)));
    }
    calls
}
