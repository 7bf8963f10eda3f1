//! What a request demands that its fields declare.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemarouter::Evidence;
use schemarouter::catalog::Snapshot;
use schemarouter::contract::{Contract, FieldPath, text};
use schemarouter::plan::{PlannedCall, PlannedField, Role};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Demands {
    pub of_all: Evidence,
    /// By concept, or by path where a field has no concept.
    pub by_field: BTreeMap<String, Evidence>,
}

impl Demands {
    /// What the answer of `call` would fail to declare.
    pub fn unmet_by(&self, call: &PlannedCall, snapshot: &Snapshot) -> Option<String> {
        let contract = snapshot.contract(snapshot.slot_of(&call.route).ok()?);
        let answers: Vec<_> = call.fields.iter().filter(|field| field.role == Role::Answer).cloned().collect();
        let of_field = |(name, evidence): (&String, &Evidence)| {
            let planned = call.fields.iter().find(|field| text::same_words(&field.name, name)).cloned();
            let in_whole_reply = || {
                let path = path_of(name, contract).filter(|_| call.fields.is_empty())?;
                Some(PlannedField::at(contract, path, &snapshot.vocabulary().units))
            };
            let lacking = evidence.unmet_by(&[planned.or_else(in_whole_reply)?], contract)?;
            Some(format!("{lacking} for `{name}`"))
        };
        let lacking = self.of_all.unmet_by(&answers, contract).or_else(|| self.by_field.iter().find_map(of_field))?;
        Some(format!("`{}` {lacking}", call.route))
    }

    /// The names that are no route's field: a slip in one must not drop its demand.
    pub fn unknown_to(&self, snapshot: &Snapshot) -> Vec<String> {
        let has = |contract: &Arc<Contract>, name: &str| path_of(name, contract).is_some();
        let unknown = self.by_field.keys().filter(|name| !snapshot.contracts().iter().any(|it| has(it, name)));
        unknown.cloned().collect()
    }
}

fn path_of(name: &str, contract: &Contract) -> Option<FieldPath> {
    if let Some(field) = contract.fields.iter().find(|field| text::same_words(&field.concept, name)) {
        return Some(contract.records.join(&field.path));
    }
    let path = FieldPath::parse(name);
    let is_mapped = contract.fields.iter().any(|field| contract.records.join(&field.path) == path);
    contract.output()?.at(&path).filter(|_| !is_mapped).map(|_| path)
}
