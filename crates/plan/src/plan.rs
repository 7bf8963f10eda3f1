//! The planner's answer.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemarouter_catalog::{Slot, Snapshot};
use schemarouter_contract::{
    Arguments, Condition, Contract, Field, FieldPath, Fingerprint, Health, JsonType, Qualifier, RouteId, Status, Unit,
    Units,
};
use serde::Serialize;
use serde_json::Value;

use crate::Want;

/// The version of a saved plan's format.
pub const PLAN_FORMAT: u32 = 1;

/// The calls that answer a question, or why there are none. A plan permits nothing.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// `ok`, `partial`, `needs_input` or `no_route`.
    pub status: Status,
    /// The version of this format.
    pub format: u32,
    /// Unless the status is `ok`: why, and what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The concepts asked for; empty when the route's own fields were the vocabulary.
    pub need: Vec<Want>,
    /// Independent calls. With `needs_input` they show the route that would be taken.
    pub calls: Vec<PlannedCall>,
    /// Required arguments that nobody gave.
    pub missing: Vec<Missing>,
    /// What was asked for and no call supplies.
    pub uncovered: Vec<String>,
    /// Values in the question that no call has a place for.
    pub unused: Vec<String>,
    /// Routes or concepts that the question does not tell apart.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// What the caller should know about how the question was read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Scores and rejected alternatives, when asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

impl Plan {
    /// A plan to make `calls`.
    pub fn of(calls: Vec<PlannedCall>) -> Self {
        let (need, missing, uncovered, unused, choices, warnings) = Default::default();
        let (status, format) = (Status::Ok, PLAN_FORMAT);
        Self {
            status,
            format,
            message: None,
            need,
            calls,
            missing,
            uncovered,
            unused,
            choices,
            warnings,
            explanation: None,
        }
    }

    /// Whether its calls may be attempted.
    pub fn is_runnable(&self) -> bool {
        matches!(self.status, Status::Ok | Status::Partial)
    }

    pub(crate) fn no_route(message: impl Into<String>) -> Self {
        Self { status: Status::NoRoute, message: Some(message.into()), ..Self::of(Vec::new()) }
    }

    /// Sets the status and the message from what is open.
    pub(crate) fn settled(mut self) -> Self {
        use schemarouter_contract::text::listed;
        let mut open = Vec::new();
        for missing in &self.missing {
            let of_type = missing.json_type.map(|json_type| format!(" ({json_type})")).unwrap_or_default();
            let supplied = if missing.suppliers.is_empty() {
                String::new()
            } else {
                format!(", which {} can supply", listed(&missing.suppliers))
            };
            open.push(format!("`{}` needs the argument `{}`{of_type}{supplied}", missing.route, missing.name));
        }
        if !self.unused.is_empty() {
            open.push(format!(
                "there is no place for {}: give it as a named argument, or leave it out",
                listed(&self.unused)
            ));
        }
        if let [only] = self.choices.as_slice() {
            open.push(format!("`{only}` is only a weak match: `call` it if it is the one, or ask in its own words"));
        } else if !self.choices.is_empty() {
            open.push(format!(
                "the question could mean {}: `call` the one that you want, or ask in its own words",
                listed(&self.choices)
            ));
        }
        if !open.is_empty() {
            (self.status, self.message) = (Status::NeedsInput, Some(open.join("; ")));
        } else if !self.uncovered.is_empty() {
            self.status = Status::Partial;
        }
        self
    }
}

/// One call, in the route's own terms.
#[derive(Clone, Debug, Serialize)]
pub struct PlannedCall {
    /// The route.
    pub route: RouteId,
    /// Its name within its source.
    pub endpoint: String,
    /// Its method, on HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// Its path, on HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Who owns the data.
    pub provider: String,
    /// How it is reached.
    pub access_mode: String,
    /// Its health when it was planned.
    pub health: Health,
    /// The contract that it was planned against.
    pub fingerprint: Fingerprint,
    /// All the contracts of its source. A direct call has no need of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_fingerprint: Option<Fingerprint>,
    /// The arguments.
    pub arguments: Arguments,
    /// Conditions that the upstream applies.
    pub conditions: Vec<Condition>,
    /// Conditions that are applied to the records that come back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<Condition>,
    /// What to keep of the reply. None means all of it.
    pub fields: Vec<PlannedField>,
    /// The positions in the plan's `need` that it answers. If any, its result is records keyed by concept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<usize>,
    /// Equivalent calls, to try in order while this one is unavailable.
    pub fallbacks: Vec<PlannedCall>,
}

impl PlannedCall {
    /// A call of `contract` for its whole reply, with its configured defaults filled in.
    pub fn new(contract: &Contract, mut arguments: Arguments) -> Self {
        for (name, value) in &contract.defaults {
            arguments.entry(name).or_insert_with(|| value.clone());
        }
        Self {
            route: contract.id.clone(),
            endpoint: contract.id.endpoint().to_owned(),
            method: contract.http.as_ref().map(|http| http.method.clone()),
            path: contract.http.as_ref().map(|http| http.path.clone()),
            provider: contract.source.provider.clone(),
            access_mode: contract.source.access_mode.clone(),
            health: Health::default(),
            fingerprint: contract.fingerprint(),
            source_fingerprint: None,
            arguments,
            conditions: Vec::new(),
            filters: Vec::new(),
            fields: Vec::new(),
            answers: Vec::new(),
            fallbacks: Vec::new(),
        }
    }

    pub(crate) fn in_snapshot(snapshot: &Snapshot, slot: Slot, arguments: Arguments) -> Self {
        let source_fingerprint = Some(snapshot.part_of(slot).fingerprint());
        Self { source_fingerprint, ..Self::new(snapshot.contract(slot), arguments) }
    }
}

/// Why a field is in the answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It was asked for.
    #[default]
    Answer,
    /// It tells records apart.
    Identifier,
    /// It is a qualifier that varies by record.
    Qualifier,
}

/// Where a field's value comes from.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The reply, from its root.
    Path(FieldPath),
    /// A constant, by which a fallback keeps the shape of the first route's answer.
    Value(Value),
}

/// One field of an answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlannedField {
    /// Its concept, or its own name.
    pub name: String,
    /// Where its value comes from.
    #[serde(flatten)]
    pub origin: Origin,
    /// Why it is there.
    pub role: Role,
    /// The unit of the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    /// The unit that the source reports it in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_unit: Option<Unit>,
    /// The qualifiers that every value has.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub qualifiers: BTreeMap<String, String>,
    /// The terms under which it is published.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    /// How it came about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_type: Option<String>,
}

impl PlannedField {
    /// The value at `path` of a reply of `contract`, in the unit that is declared for it.
    pub fn at(contract: &Contract, path: FieldPath, units: &Units) -> Self {
        let mapped = contract.fields.iter().find(|field| contract.records.join(&field.path) == path);
        mapped.map(|field| Self::mapped(contract, field)).unwrap_or_else(|| {
            let unit = contract.output().and_then(|output| output.at(&path)?.unit()).map(|symbol| units.unit(symbol));
            Self::described(contract, path, &Field { unit, ..Field::default() })
        })
    }

    pub(crate) fn mapped(contract: &Contract, field: &Field) -> Self {
        Self::described(contract, contract.records.join(&field.path), field)
    }

    fn described(contract: &Contract, path: FieldPath, field: &Field) -> Self {
        let fixed = field.qualifiers.iter().filter_map(|(name, qualifier)| match qualifier {
            Qualifier::Fixed(value) => Some((name.clone(), value.to_string())),
            Qualifier::Sibling { .. } => None,
        });
        Self {
            name: path.to_string(),
            origin: Origin::Path(path),
            role: Role::Answer,
            unit: field.unit.clone(),
            source_unit: field.unit.clone(),
            qualifiers: fixed.collect(),
            license: field.license.clone().or_else(|| contract.source.license.clone()),
            source_type: field.source_type.clone().or_else(|| contract.source.source_type.clone()),
        }
    }

    /// Its path from the reply's root, unless it is a constant.
    pub fn path(&self) -> Option<&FieldPath> {
        match &self.origin {
            Origin::Path(path) => Some(path),
            Origin::Value(_) => None,
        }
    }
}

/// A required argument that nobody gave.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Missing {
    /// The route that needs it.
    pub route: RouteId,
    /// The name to give it by: its concept, or else the parameter's own.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub json_type: Option<JsonType>,
    /// Routes whose outputs can supply it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suppliers: Vec<RouteId>,
}

impl Missing {
    /// The required parameters of a route that `arguments` leave open.
    pub(crate) fn of(snapshot: &Snapshot, slot: Slot, arguments: &Arguments) -> Vec<Self> {
        let contract = snapshot.contract(slot);
        let open = contract.parameters.iter().filter(|p| p.required && !arguments.contains_key(&p.name));
        open.map(|parameter| Self {
            route: contract.id.clone(),
            name: contract.input_through(&parameter.name).map_or(&parameter.name, |input| &input.concept.name).clone(),
            json_type: parameter.schema.shape().types().first().copied(),
            suppliers: snapshot
                .suppliers(slot, &parameter.name)
                .iter()
                .take(3)
                .map(|s| snapshot.contract(*s).id.clone())
                .collect(),
        })
        .collect()
    }
}

/// How the routes were chosen.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// The best routes, with what their scores are made of.
    pub candidates: Vec<Candidate>,
    /// Routes that supply a wanted concept and were passed over.
    pub rejected: Vec<Rejected>,
    /// What a decision backend said, and whether it was followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
}

/// A route that was ranked.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    /// The route.
    pub route: RouteId,
    /// The sum of its components.
    pub score: f32,
    /// Its share of the belief, among all ranked routes.
    pub probability: f32,
    /// What the score is made of.
    pub components: IndexMap<&'static str, f32>,
}

/// A route that was passed over.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rejected {
    /// The route.
    pub route: RouteId,
    /// Why.
    pub reason: String,
}
