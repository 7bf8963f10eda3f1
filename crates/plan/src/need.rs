//! What a question asks for, before any route is chosen.

use std::collections::BTreeMap;
use std::fmt;

use schemarouter_contract::{Arguments, Comparison};
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use crate::Evidence;

/// One concept that a question asks for, with all that narrows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Want {
    /// The concept.
    pub concept: String,
    /// The field that the question named, where a route has several for the concept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The unit of the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// The qualifiers that the value must have.
    pub qualifiers: BTreeMap<String, String>,
    /// Whose value is wanted: for each concept, the values that the question gives it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub given: BTreeMap<String, Vec<Value>>,
    /// Bounds on concepts or qualifiers of the same record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Bound>,
    /// Arguments that the caller gave by a route's own parameter name.
    #[serde(skip_serializing_if = "Arguments::is_empty")]
    pub parameters: Arguments,
    /// The source or provider that the question says it must come from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// What the field must declare.
    #[serde(skip_serializing_if = "Evidence::is_empty")]
    pub evidence: Evidence,
}

impl Want {
    /// Whether both are about the same records, so that one call can answer them.
    pub(crate) fn shares_records_with(&self, other: &Self) -> bool {
        self.concept != other.concept && self.given == other.given && self.conditions == other.conditions
    }
}

/// A condition in the question's terms, such as `band_gap > 1 eV`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bound {
    /// A concept or a qualifier.
    pub on: String,
    /// The comparison.
    pub op: Comparison,
    /// The amount.
    pub value: Number,
    /// Its unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.on, self.op, self.value)?;
        self.unit.iter().try_for_each(|unit| write!(f, " {unit}"))
    }
}
