//! What a call passes to a route.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{FieldPath, exact, text};

/// Argument values by parameter name.
pub type Arguments = serde_json::Map<String, Value>;

/// How a field is compared with a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    /// Equal to the value.
    #[default]
    #[serde(rename = "=")]
    Equal,
    /// Different from the value.
    #[serde(rename = "!=")]
    NotEqual,
    /// Below the value.
    #[serde(rename = "<")]
    Less,
    /// At most the value.
    #[serde(rename = "<=")]
    AtMost,
    /// Above the value.
    #[serde(rename = ">")]
    Greater,
    /// At least the value.
    #[serde(rename = ">=")]
    AtLeast,
    /// Equal to one of an array of values.
    #[serde(rename = "in")]
    In,
    /// One of an array of words, whatever their letter case.
    #[serde(rename = "word")]
    Word,
}

display_as_serialized!(Comparison);

impl Comparison {
    /// Whether a field that stands in this order to the value passes.
    pub fn admits(self, order: Ordering) -> bool {
        match self {
            Self::Equal | Self::In | Self::Word => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}

/// A test on one field of each record, in the route's own unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// The field, from the record.
    pub field: FieldPath,
    /// The comparison.
    pub op: Comparison,
    /// What it is compared with.
    pub value: Value,
}

impl Condition {
    /// The values compared with: an array's items, or the one value.
    pub fn values(&self) -> &[Value] {
        match (self.op, &self.value) {
            (Comparison::In | Comparison::Word, Value::Array(values)) => values,
            (_, value) => std::slice::from_ref(value),
        }
    }

    /// Whether `record` passes. A null or absent field never does.
    pub fn holds_for(&self, record: &Value) -> bool {
        let passes = |found: &Value| {
            self.values().iter().any(|wanted| match (self.op, found, wanted) {
                (Comparison::Word, _, _) => text::same_words(&text::plain(found), &text::plain(wanted)),
                _ => exact::compare(found, wanted).is_some_and(|order| self.op.admits(order)),
            })
        };
        match self.field.read(record) {
            None | Some(Value::Null) => false,
            Some(Value::Array(items)) => items.iter().any(passes),
            Some(found) => passes(&found),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.field, self.op, self.value)
    }
}
