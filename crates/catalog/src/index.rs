//! The inverted index: for each term, the routes that have it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::Place;
use crate::lexicon::{Lexicon, Sense};
use crate::words::Term;
use crate::{Part, Slot};

/// BM25's `k1`.
const SATURATION: f32 = 1.2;
/// BM25's `b`.
const LENGTH_WEIGHT: f32 = 0.6;
/// What a route counts towards a word's commonness when only its reply has the word.
const FIELD_ONLY: f32 = 0.5;
/// What one word says for one route.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// The route.
    pub slot: Slot,
    /// The word's BM25 weight in the route's text, before its rarity.
    pub text: f32,
    /// How telling the word's best place is, from 0 to 1.
    pub strength: f32,
    /// The share of the route's name that the word makes up, by rarity.
    pub name_share: f32,
    /// The word's best place.
    pub place: Place,
}

#[derive(Debug, Default)]
struct Postings {
    routes: Vec<Evidence>,
    rarity: f32,
}

#[derive(Debug)]
pub(crate) struct Index {
    postings: FxHashMap<Term, Postings>,
    routes: usize,
    pub lexicon: Lexicon,
}

impl Index {
    pub fn build(parts: &[Arc<Part>]) -> Self {
        let analysed: Vec<_> = parts.iter().flat_map(|part| &part.analysis().routes).collect();
        let lengths: Vec<f32> = analysed.iter().map(|route| route.iter().map(|found| found.frequency).sum()).collect();
        let mean_length = (lengths.iter().sum::<f32>() / analysed.len().max(1) as f32).max(1.0);

        // A word deep in many replies is still rare among names, so a route counts by the word's strength in it.
        let mut counts = FxHashMap::<Term, (usize, f32)>::default();
        for found in analysed.iter().copied().flatten() {
            let (routes, weight) = counts.entry(found.term).or_default();
            *routes += 1;
            *weight += if found.frequency > 0.0 { 1.0 } else { found.strength * FIELD_ONLY };
        }
        let reserve = |(term, (routes, weight))| {
            (term, Postings { routes: Vec::with_capacity(routes), rarity: rarity(analysed.len(), weight) })
        };
        let mut postings: FxHashMap<Term, Postings> = counts.into_iter().map(reserve).collect();

        for (slot, (route, length)) in analysed.iter().zip(lengths).enumerate() {
            let names = route.iter().filter(|found| found.names_route);
            let name_weight: f32 = names.filter_map(|found| postings.get(&found.term)).map(|list| list.rarity).sum();
            let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / mean_length);
            for found in *route {
                let list = postings.entry(found.term).or_default();
                list.routes.push(Evidence {
                    slot: Slot::new(slot),
                    text: found.frequency * (SATURATION + 1.0) / (found.frequency + damping),
                    strength: found.strength,
                    name_share: if found.names_route { list.rarity / name_weight } else { 0.0 },
                    place: found.place,
                });
            }
        }
        let lexicon = Lexicon::new(parts.iter().flat_map(|part| &part.analysis().spellings));
        Self { postings, routes: analysed.len(), lexicon }
    }

    pub fn rarity(&self, term: Term) -> Option<f32> {
        self.postings.get(&term).map(|list| list.rarity)
    }

    /// The rarity of a word that only one route has.
    pub fn greatest_rarity(&self) -> f32 {
        rarity(self.routes, 1.0)
    }

    /// The routes that have `term`, in the order of their slots.
    pub fn routes_with(&self, term: Term) -> &[Evidence] {
        self.postings.get(&term).map_or(&[], |list| &list.routes)
    }

    /// How much `sense` of a word weighs. A stand-in never counts as rarer than the word itself.
    pub fn weight(&self, word: Term, sense: Sense) -> f32 {
        let own = self.rarity(sense.term).unwrap_or_default();
        sense.likeness * own.min(self.rarity(word).unwrap_or(own))
    }
}

fn rarity(routes: usize, having_it: f32) -> f32 {
    let having_it = having_it.max(1.0);
    (1.0 + ((routes as f32 - having_it).max(0.0) + 0.5) / (having_it + 0.5)).ln()
}
