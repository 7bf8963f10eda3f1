//! One word of a query, and what it adds to the routes that have it. It counts once for a route, in its best sense.

use crate::Slot;
use crate::analysis::Place;
use crate::index::{Evidence, Index, Weighing};
use crate::lexicon::Sense;
use crate::words::Term;

/// The reward for naming the whole of a route's name.
const NAME_SHARE: f32 = 0.6;
/// The reward for a word's best place, beside its BM25 weight.
const PLACE: f32 = 0.4;
/// About how many postings can be read in the time that it takes to look one up.
const LOOKUP_COST: usize = 24;

pub(super) struct Word<'a> {
    pub term: Term,
    /// Less than 1 for a word that is probably part of a value.
    pub weight: f32,
    /// A bit for each clause that has it.
    pub clauses: u8,
    /// The one that most routes have comes last.
    senses: Vec<(Weighing, &'a [Evidence])>,
}

/// A few routes, in order, and where each of them stands.
pub(super) struct Seats {
    slots: Vec<Slot>,
    by_slot: Vec<Option<u8>>,
}

impl Seats {
    pub fn new(slots: Vec<Slot>, routes: usize) -> Self {
        let mut by_slot = vec![None; routes];
        slots.iter().zip(0..=u8::MAX).for_each(|(slot, seat)| by_slot[slot.position()] = Some(seat));
        Self { slots, by_slot }
    }
}

impl<'a> Word<'a> {
    pub fn new(word: &str, stem: &str, weight: f32, clauses: u8, index: &'a Index) -> Self {
        let term = Term::verbatim(stem);
        let own_rarity = index.postings(term).map_or(f32::MAX, |postings| postings.rarity);
        let weigh = |Sense { term, likeness }| {
            let postings = index.postings(term)?;
            // A stand-in never counts as rarer than the word itself.
            let text = likeness * postings.rarity.min(own_rarity);
            Some((Weighing::new(text, text * PLACE, likeness * index.greatest_rarity * NAME_SHARE), &*postings.routes))
        };
        let mut senses: Vec<_> = index.lexicon.senses(word, stem).into_iter().filter_map(weigh).collect();
        if let Some(longest) = (0..senses.len()).max_by_key(|at| senses[*at].1.len()) {
            senses[longest..].rotate_left(1);
        }
        Self { term, weight, clauses, senses }
    }

    /// Adds its points to every route's score. `best` is all zeros, before and after.
    pub fn score(&self, scores: &mut [f32], best: &mut [f32]) {
        let Some(((weighing, most), others)) = self.senses.split_last() else { return };
        for (weighing, routes) in others {
            for found in *routes {
                let best = &mut best[found.slot.position()];
                *best = best.max(weighing.of(found));
            }
        }
        for found in *most {
            let at = found.slot.position();
            scores[at] += self.weight * weighing.of(found).max(std::mem::take(&mut best[at]));
        }
        for found in others.iter().flat_map(|(_, routes)| *routes) {
            let at = found.slot.position();
            scores[at] += self.weight * std::mem::take(&mut best[at]);
        }
    }

    /// Its points for one route, and where that has it.
    pub fn in_route(&self, slot: Slot) -> Option<(f32, Place)> {
        let in_sense = |(weighing, routes): &(Weighing, &[Evidence])| {
            find(routes, slot).map(|found| (self.weight * weighing.of(found), found.place))
        };
        self.senses.iter().filter_map(in_sense).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Its points for each of a few routes.
    pub fn among(&self, seats: &Seats) -> Vec<f32> {
        let mut points = vec![0.0_f32; seats.slots.len()];
        for (weighing, routes) in &self.senses {
            let mut offer = |seat: usize, found| points[seat] = points[seat].max(self.weight * weighing.of(found));
            if routes.len() < seats.slots.len() * LOOKUP_COST {
                let seated = routes.iter().filter_map(|found| Some((seats.by_slot[found.slot.position()]?, found)));
                seated.for_each(|(seat, found)| offer(seat.into(), found));
            } else {
                let seated =
                    seats.slots.iter().enumerate().filter_map(|(seat, slot)| Some((seat, find(routes, *slot)?)));
                seated.for_each(|(seat, found)| offer(seat, found));
            }
        }
        points
    }
}

fn find(routes: &[Evidence], slot: Slot) -> Option<&Evidence> {
    routes.get(routes.binary_search_by_key(&slot, |found| found.slot).ok()?)
}
