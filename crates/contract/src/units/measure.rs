//! Dimension algebra.

use std::fmt;

use num_rational::BigRational;
use num_traits::{One, Zero};

/// The base units. Information and angle are kept apart from plain numbers, so that bytes never become percent.
pub(super) const BASES: [&str; 9] = ["m", "g", "s", "A", "K", "mol", "cd", "bit", "rad"];
const BASE_NAMES: [&str; 9] =
    ["length", "mass", "time", "current", "temperature", "amount", "luminous intensity", "information", "angle"];
/// No real unit has a larger exponent or needs a larger scale, and the bounds keep arithmetic quick.
const MAX_EXPONENT: i8 = 24;
const MAX_SCALE_BITS: u64 = 2048;

/// What a unit measures: the exponent of each base dimension.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dimension([i8; BASES.len()]);

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let factors = BASE_NAMES.iter().zip(self.0).filter(|(_, exponent)| *exponent != 0);
        let factors: Vec<_> = factors
            .map(|(name, exponent)| if exponent == 1 { (*name).to_owned() } else { format!("{name}^{exponent}") })
            .collect();
        f.write_str(&if factors.is_empty() { "a plain number".to_owned() } else { factors.join("·") })
    }
}

/// A value `v` in this unit is `v × scale + offset` in base units.
#[derive(Clone, Debug)]
pub(super) struct Measure {
    pub dimension: Dimension,
    pub scale: BigRational,
    pub offset: BigRational,
}

impl Measure {
    pub fn number(scale: BigRational) -> Self {
        Self { dimension: Dimension::default(), scale, offset: BigRational::zero() }
    }

    pub fn base(position: usize) -> Self {
        let dimension = Dimension(std::array::from_fn(|at| i8::from(at == position)));
        Self { dimension, ..Self::number(BigRational::one()) }
    }

    /// `self × other^exponent`. A compound counts differences, so it has no offset: `J/°C` is `J/K`.
    pub fn times(&self, other: &Self, exponent: i8) -> Option<Self> {
        let mut dimension = self.dimension;
        for (own, theirs) in dimension.0.iter_mut().zip(other.dimension.0) {
            *own = own
                .checked_add(theirs.checked_mul(exponent)?)
                .filter(|sum| sum.unsigned_abs() <= MAX_EXPONENT as u8)?;
        }
        if other.scale.is_zero() || !(-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent) {
            return None;
        }
        let scale = &self.scale * other.scale.pow(exponent.into());
        (scale.numer().bits().max(scale.denom().bits()) <= MAX_SCALE_BITS)
            .then(|| Self { dimension, ..Self::number(scale) })
    }
}
