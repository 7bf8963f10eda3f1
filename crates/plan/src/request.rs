//! What a caller asks the planner for.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemarouter_contract::{Arguments, Contract, display_as_serialized};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::PlannedField;

/// Which routes may stand in for one that is unavailable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    /// None.
    Disabled,
    /// Another access path to the same provider.
    SameProvider,
    /// Any equivalent route, the same provider's first.
    #[default]
    CrossProvider,
}

display_as_serialized!(Fallback);

/// What a field must declare about itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Demand {
    /// Anything, so long as it is declared.
    Declared,
    /// This, letter case aside.
    #[serde(untagged)]
    Exactly(String),
}

/// What every field of the answer must declare.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    /// Its licence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<Demand>,
    /// How it came about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_type: Option<Demand>,
    /// Its unit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unit: bool,
}

impl Evidence {
    /// Whether nothing is demanded.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The demands of both, and where they differ those of `other`.
    pub fn and(self, other: Self) -> Self {
        let stricter = |own: Option<Demand>, other| match (own, other) {
            (own @ Some(_), None | Some(Demand::Declared)) => own,
            (_, other) => other,
        };
        Self {
            license: stricter(self.license, other.license),
            source_type: stricter(self.source_type, other.source_type),
            unit: self.unit || other.unit,
        }
    }

    /// What some of `fields`, or with none the source of `contract`, fails to declare.
    pub fn unmet_by(&self, fields: &[PlannedField], contract: &Contract) -> Option<String> {
        let unmet = |what: &str, demand: &Option<Demand>, declared: &Option<String>| match (demand.as_ref()?, declared)
        {
            (_, None) => Some(format!("declares no {what}")),
            (Demand::Exactly(wanted), Some(own)) if !own.eq_ignore_ascii_case(wanted) => {
                Some(format!("has the {what} `{own}`, not `{wanted}`"))
            }
            _ => None,
        };
        let of = |license, source_type| {
            unmet("licence", &self.license, license).or_else(|| unmet("source type", &self.source_type, source_type))
        };
        let of_source = || of(&contract.source.license, &contract.source.source_type).filter(|_| fields.is_empty());
        let no_unit =
            || (self.unit && fields.iter().all(|field| field.unit.is_none())).then(|| "declares no unit".to_owned());
        fields.iter().find_map(|field| of(&field.license, &field.source_type)).or_else(of_source).or_else(no_unit)
    }
}

/// A question, and the bounds within which to answer it.
#[derive(Clone, Debug)]
pub struct Request {
    /// The question.
    pub question: String,
    /// Values by concept or parameter. They win over the question's, and text is typed by its schema.
    pub arguments: Arguments,
    /// How many calls the answer may take. It is never raised.
    pub max_calls: usize,
    /// Which routes may stand in for one that is unavailable.
    pub fallback: Fallback,
    /// What every field of the answer must declare.
    pub evidence: Evidence,
    /// What the fields of some concepts must declare besides.
    pub concept_evidence: BTreeMap<String, Evidence>,
    /// Sources or providers to take first among those that can answer.
    pub prefer: Vec<String>,
    /// The clock that "last month" is counted from, in UTC. The router's own clock by default.
    pub now: Option<Timestamp>,
    /// Whether to keep the scores and the rejected alternatives.
    pub explain: bool,
}

impl Request {
    /// One call at most, with any equivalent route as a fallback.
    pub fn new(question: impl Into<String>) -> Self {
        Self {
            question: question.into(),
            arguments: Arguments::new(),
            max_calls: 1,
            fallback: Fallback::default(),
            evidence: Evidence::default(),
            concept_evidence: BTreeMap::new(),
            prefer: Vec::new(),
            now: None,
            explain: false,
        }
    }

    /// Gives the value of a concept or a parameter.
    pub fn argument(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.arguments.insert(name.into(), value.into());
        self
    }

    /// Allows up to `max_calls` calls.
    pub fn max_calls(mut self, max_calls: usize) -> Self {
        self.max_calls = max_calls;
        self
    }
}

impl From<&str> for Request {
    fn from(question: &str) -> Self {
        Self::new(question)
    }
}
