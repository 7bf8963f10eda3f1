//! Choosing the fewest routes that cover a need.
//!
//! Health plays no part here: what a question means never depends on who is up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemarouter_catalog::{Slot, Snapshot};
use schemarouter_contract::{Contract, text};

use super::fit::Fit;
use crate::{Request, Want};

/// How many partial covers are carried from one call to the next. Real needs have far fewer.
const BEAM: usize = 1024;

/// One call that could be made.
#[derive(Clone, Copy)]
struct Offer {
    slot: Slot,
    /// A bit for each want that it answers.
    answers: u32,
    merit: Merit,
}

/// Higher is better, in the order of the fields.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    complete: i64,
    preferred: i64,
    as_named: i64,
    priority: i64,
}

#[derive(Clone, Default)]
struct Cover {
    offers: Vec<Offer>,
    answers: u32,
}

impl Cover {
    fn rank(&self) -> impl Ord + use<> {
        let sum =
            |part: fn(&Merit) -> i64| self.offers.iter().map(|offer| part(&offer.merit)).fold(0, i64::saturating_add);
        let asked_first = self.answers.reverse_bits();
        (
            self.answers.count_ones(),
            sum(|m| m.complete),
            Reverse(self.offers.len()),
            asked_first,
            sum(|m| m.preferred),
            sum(|m| m.as_named),
            sum(|m| m.priority),
        )
    }
}

/// Whether the request prefers this route's source or provider.
pub(crate) fn is_preferred(contract: &Contract, request: &Request) -> bool {
    request
        .prefer
        .iter()
        .any(|name| text::same_words(name, &contract.source.name) || text::same_words(name, &contract.source.provider))
}

/// The routes to call, each with the positions in `need` that it answers. No two share one.
pub(super) fn choose(
    snapshot: &Snapshot,
    suppliers: &[Slot],
    need: &[Want],
    request: &Request,
) -> Vec<(Slot, Vec<usize>)> {
    let offers: Vec<_> = suppliers.iter().flat_map(|slot| offers_of(snapshot, *slot, need, request)).collect();
    let mut best = Cover::default();
    let mut frontier = vec![Cover::default()];
    for _ in 0..request.max_calls.min(need.len()) {
        let mut next = BTreeMap::<u32, Cover>::new();
        for (cover, offer) in frontier.iter().flat_map(|cover| offers.iter().map(move |offer| (cover, offer))) {
            if offer.answers & !cover.answers != 0 {
                let longer =
                    Cover { offers: [&cover.offers[..], &[*offer]].concat(), answers: cover.answers | offer.answers };
                if next.get(&longer.answers).is_none_or(|known| longer.rank() > known.rank()) {
                    next.insert(longer.answers, longer);
                }
            }
        }
        frontier = next.into_values().collect();
        frontier.sort_by_cached_key(|cover| Reverse(cover.rank()));
        frontier.truncate(BEAM);
        best = frontier.first().filter(|cover| cover.rank() > best.rank()).cloned().unwrap_or(best);
    }
    best.offers.sort_by_key(|offer| Reverse(offer.merit));
    let mut open = best.answers;
    let mut chosen: Vec<(Slot, Vec<usize>)> = Vec::new();
    for offer in best.offers {
        chosen.push((offer.slot, (0..need.len()).filter(|at| (offer.answers & open) >> at & 1 == 1).collect()));
        open &= !offer.answers;
    }
    chosen.sort_by_key(|(_, answers)| answers.first().copied());
    chosen
}

/// For each want that a route can answer, the call that answers it and as many others as it can.
fn offers_of(snapshot: &Snapshot, slot: Slot, need: &[Want], request: &Request) -> Vec<Offer> {
    let mut offers: Vec<Offer> = Vec::new();
    for (first, want) in need.iter().enumerate() {
        if offers.iter().any(|offer| offer.answers >> first & 1 == 1) {
            continue;
        }
        let Ok(mut fit) = Fit::of(snapshot, slot, &[want]) else { continue };
        let (mut wants, mut answers) = (vec![want], 1 << first);
        for (at, other) in need.iter().enumerate() {
            let together = [&wants[..], &[other]].concat();
            if wants.iter().all(|want| want.shares_records_with(other))
                && let Ok(wider) = Fit::of(snapshot, slot, &together)
            {
                (fit, wants, answers) = (wider, together, answers | 1 << at);
            }
        }
        // The field that the question named is better than another, and one with a unit than one without.
        let concept_unit = |want: &Want| {
            snapshot.vocabulary().concepts.get(&want.concept).is_some_and(|concept| concept.unit.is_some())
        };
        let faults = wants.iter().zip(&fit.fields).filter(|(want, field)| {
            want.field.as_ref().is_some_and(|name| *name != field.name) || (field.unit.is_none() && concept_unit(want))
        });
        let merit = Merit {
            complete: -i64::from(fit.missing() > 0),
            preferred: is_preferred(fit.contract, request).into(),
            as_named: -(faults.count() as i64),
            priority: fit.contract.source.priority,
        };
        offers.push(Offer { slot, answers, merit });
    }
    offers
}
