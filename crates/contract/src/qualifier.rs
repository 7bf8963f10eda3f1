//! Conditions that are part of a value's meaning.

use std::cmp::Ordering;
use std::fmt;

use serde::{Serialize, Serializer};

use crate::text::same_words;
use crate::{FieldPath, Quantity, Unit, Vocabulary};

/// A qualifier's value: `300 K`, or `experiment`.
#[derive(Clone, Debug, PartialEq)]
pub enum QualifierValue {
    /// Compared by dimension, so 26.85 °C is 300 K.
    Quantity(Quantity),
    /// Compared as words, in their canonical spelling.
    Word(String),
}

impl QualifierValue {
    /// Reads the value of the qualifier `name`.
    pub fn parse(name: &str, text: &str, vocabulary: &Vocabulary) -> Self {
        let canonical = vocabulary.spellings(name, text).swap_remove(0);
        vocabulary.units.quantity(&canonical).map_or(Self::Word(canonical), Self::Quantity)
    }

    /// Their order, if they can be compared. Words are only ever equal or not comparable.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Quantity(a), Self::Quantity(b)) => a.compare(b),
            (Self::Word(a), Self::Word(b)) => same_words(a, b).then_some(Ordering::Equal),
            _ => None,
        }
    }
}

impl fmt::Display for QualifierValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quantity(quantity) => quantity.fmt(f),
            Self::Word(word) => word.fmt(f),
        }
    }
}

impl Serialize for QualifierValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Where a field's qualifier comes from.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Qualifier {
    /// The same for every record.
    Fixed(QualifierValue),
    /// Read from another field of the record.
    Sibling {
        /// That field, from the record.
        path: FieldPath,
        /// Its unit; without one it holds words.
        #[serde(skip_serializing_if = "Option::is_none")]
        unit: Option<Unit>,
    },
}
