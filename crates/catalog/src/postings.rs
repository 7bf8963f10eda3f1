//! The routes that have one term. A search of a large catalogue reads millions of these, so each is eight bytes.

use std::ops::Range;

use crate::Slot;
use crate::analysis::{Place, STRENGTH_STEPS};

/// Weights, which are all under 4, are held in 16 bits.
const WEIGHT_STEPS: f32 = 16384.0;
/// The reward for a word's best place, beside its BM25 weight.
const PLACE: f32 = 0.4;

/// What one word says for one route.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// The route.
    pub slot: Slot,
    /// The word's best place.
    pub place: Place,
    /// How telling that place is, from 0 to 1.
    pub strength: f32,
    /// The word's BM25 weight in the route's text, before its rarity.
    pub text: f32,
}

/// The part of the evidence that ranks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Posting {
    pub slot: Slot,
    text_and_place: u16,
    name_share: u16,
}

/// What a posting's two parts are each worth.
#[derive(Clone, Copy)]
pub(crate) struct Weighing(f32, f32);

impl Weighing {
    pub fn new(text_and_place: f32, name_share: f32) -> Self {
        Self(text_and_place / WEIGHT_STEPS, name_share / WEIGHT_STEPS)
    }

    pub fn of(self, posting: &Posting) -> f32 {
        self.0 * f32::from(posting.text_and_place) + self.1 * f32::from(posting.name_share)
    }
}

/// In the order of their slots.
#[derive(Debug)]
pub(crate) struct Postings {
    pub routes: Vec<Posting>,
    /// Each route's place and strength.
    places: Vec<(Place, u8)>,
    pub rarity: f32,
}

impl Postings {
    pub fn new(capacity: usize, rarity: f32) -> Self {
        Self { routes: Vec::with_capacity(capacity), places: Vec::with_capacity(capacity), rarity }
    }

    /// `name_share` is the share of the route's name that the word makes up, by rarity.
    pub fn push(&mut self, Evidence { slot, place, strength, text }: Evidence, name_share: f32) {
        let steps = |weight: f32| (weight * WEIGHT_STEPS + 0.5) as u16;
        self.routes.push(Posting {
            slot,
            text_and_place: steps(text + PLACE * strength),
            name_share: steps(name_share),
        });
        self.places.push((place, (strength * STRENGTH_STEPS + 0.5) as u8));
    }

    pub fn evidence(&self) -> impl Iterator<Item = Evidence> {
        self.routes.iter().zip(&self.places).map(|(posting, &(place, strength))| {
            let strength = f32::from(strength) / STRENGTH_STEPS;
            let text = f32::from(posting.text_and_place) / WEIGHT_STEPS - PLACE * strength;
            // What rounding leaves is no evidence.
            Evidence { slot: posting.slot, place, strength, text: if text * WEIGHT_STEPS < 1.0 { 0.0 } else { text } }
        })
    }

    pub fn find(&self, slot: Slot) -> Option<(&Posting, Place)> {
        let at = self.routes.binary_search_by_key(&slot, |posting| posting.slot).ok()?;
        Some((&self.routes[at], self.places[at].0))
    }

    /// Those whose slots are at these positions.
    pub fn within(&self, positions: &Range<usize>) -> &[Posting] {
        let before = |position: usize| match self.routes.last() {
            _ if position == 0 => 0,
            Some(last) if last.slot.position() < position => self.routes.len(),
            _ => self.routes.partition_point(|posting| posting.slot.position() < position),
        };
        &self.routes[before(positions.start)..before(positions.end)]
    }
}
