//! Units, converted by dimension in exact rational arithmetic.
//!
//! A number is read as the decimal that it is written as, so 1420 meV is 1.42 eV and 26.85 °C is
//! 300 K with no float noise. Text that is not a known unit is a label, equal only to itself.

mod measure;
mod parse;
mod table;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use num_rational::BigRational;
use num_traits::{One, Signed, Zero};
use serde::{Serialize, Serializer};
use serde_json::Number;

pub use measure::Dimension;
use measure::Measure;

use crate::exact;

/// Why a unit cannot be defined or converted.
#[derive(Debug, thiserror::Error)]
pub enum UnitError {
    /// The two units measure different things.
    #[error("`{from}` ({}) cannot be converted to `{to}` ({})", from.describe(), to.describe())]
    Incompatible {
        /// The unit that the value has.
        from: Unit,
        /// The unit that was asked for.
        to: Unit,
    },
    /// A definition is not a positive amount of a known unit.
    #[error("`{0}` is not a positive amount of a known unit; write something like `1 cm^3/min`")]
    BadDefinition(String),
}

/// The built-in units, and any that configuration adds.
#[derive(Clone, Debug, Default)]
pub struct Units {
    defined: BTreeMap<String, Measure>,
}

impl Units {
    /// Adds `name`, defined as an amount of known units, such as `1 cm^3/min`.
    pub fn define(&mut self, name: &str, definition: &str) -> Result<(), UnitError> {
        let measure = self.measure(definition).filter(|measure| measure.scale.is_positive());
        self.defined.insert(name.to_owned(), measure.ok_or_else(|| UnitError::BadDefinition(definition.to_owned()))?);
        Ok(())
    }

    /// The unit or label that `symbol` spells.
    pub fn unit(&self, symbol: &str) -> Unit {
        Unit { symbol: symbol.trim().into(), measure: self.measure(symbol).map(Arc::new) }
    }

    /// Reads a number followed by a unit that is not a label, such as `26.85 °C`.
    pub fn quantity(&self, text: &str) -> Option<Quantity> {
        let (digits, symbol) = text.trim().split_at(parse::number_length(text.trim()));
        let (value, unit) = (exact::nearest(&exact::rational(digits)?)?, self.unit(symbol));
        (!unit.is_label()).then_some(Quantity { value, unit })
    }

    fn measure(&self, text: &str) -> Option<Measure> {
        parse::expression(text.trim(), &|symbol| self.defined.get(symbol).cloned().or_else(|| table::find(symbol)))
    }
}

/// A unit as it was written, with what it measures. Equality is by spelling.
#[derive(Clone, Debug)]
pub struct Unit {
    symbol: Arc<str>,
    measure: Option<Arc<Measure>>,
}

impl Unit {
    /// As it was written.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// Whether it is only a name, such as `USD`.
    pub fn is_label(&self) -> bool {
        self.measure.is_none()
    }

    /// What it measures; a label has no dimension.
    pub fn dimension(&self) -> Option<Dimension> {
        self.measure.as_ref().map(|measure| measure.dimension)
    }

    /// Whether a value in this unit can be given in `other`.
    pub fn converts_to(&self, other: &Self) -> bool {
        self.dimension() == other.dimension() && (!self.is_label() || self == other)
    }

    /// How to give a value in this unit in `to`.
    pub fn conversion_to(&self, to: &Self) -> Result<Conversion, UnitError> {
        match (&self.measure, &to.measure) {
            _ if !self.converts_to(to) => Err(UnitError::Incompatible { from: self.clone(), to: to.clone() }),
            (Some(from), Some(to)) => {
                Ok(Conversion { scale: &from.scale / &to.scale, offset: (&from.offset - &to.offset) / &to.scale })
            }
            _ => Ok(Conversion { scale: BigRational::one(), offset: BigRational::zero() }),
        }
    }

    fn describe(&self) -> String {
        self.dimension().map_or_else(|| "a label, equal only to itself".to_owned(), |dimension| dimension.to_string())
    }
}

impl PartialEq for Unit {
    fn eq(&self, other: &Self) -> bool {
        self.symbol == other.symbol
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.symbol.fmt(f)
    }
}

impl Serialize for Unit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.symbol)
    }
}

/// The way from one unit to another.
#[derive(Clone, Debug)]
pub struct Conversion {
    scale: BigRational,
    offset: BigRational,
}

impl Conversion {
    /// Whether values stay as they are.
    pub fn is_identity(&self) -> bool {
        self.scale.is_one() && self.offset.is_zero()
    }

    /// The number nearest to the exact result for the decimal `value`. `None` if it is not a
    /// decimal, or the result is beyond a double's range.
    pub fn apply(&self, value: &str) -> Option<Number> {
        exact::nearest(&self.exactly(value)?)
    }

    fn exactly(&self, value: &str) -> Option<BigRational> {
        Some(exact::rational(value)? * &self.scale + &self.offset)
    }
}

/// A number with its unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    /// How many.
    pub value: Number,
    /// Of what.
    pub unit: Unit,
}

impl Quantity {
    /// The same amount, counted in `unit`.
    pub fn value_in(&self, unit: &Unit) -> Option<Number> {
        self.unit.conversion_to(unit).ok()?.apply(&self.value.to_string())
    }

    /// Their exact order, if they measure the same thing.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let converted = self.unit.conversion_to(&other.unit).ok()?.exactly(&self.value.to_string())?;
        Some(converted.cmp(&exact::rational(&other.value.to_string())?))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.value, self.unit)
    }
}
