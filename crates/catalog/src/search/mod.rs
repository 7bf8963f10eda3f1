//! Ranking routes for a query.
//!
//! Every route gets a score from the query's words and, with a model, its meaning. Then the best
//! route for each clause is lifted, and so are the routes that supply what the leaders require.

mod query;

use std::cmp::Ordering;

use schemarouter_contract::{Effect, Problem};
use serde::Serialize;

use crate::analysis::Place;
use crate::index::Evidence;
use crate::lexicon::Sense;
use crate::{Slot, Snapshot};
use query::{Query, Word};

/// How many of the best routes are looked at again for clauses and dependencies.
const POOL: usize = 48;
/// Under this cosine a route that shares no word with the query is unrelated to it.
const RELATED: f32 = 0.2;
/// The reward for naming the whole of a route's name.
const NAME_SHARE: f32 = 0.6;
/// The reward for a word's best place, beside its BM25 weight.
const PLACE: f32 = 0.4;
/// How much of its gap to the leader a clause's best route makes up.
const CLAUSE_LIFT: f32 = 0.9;
/// How many of the best routes get their suppliers lifted.
const LEADERS: usize = 3;
/// A supplier's merit for searching by name when the query has one, and its cost for each input of its own.
const FINDS_NAME: f32 = 0.8;
const OPEN_INPUT: f32 = 0.4;
/// The merit that a supplier needs to be lifted to just under its leader.
const ENOUGH_MERIT: f32 = 1.5;
const UNDER_LEADER: f32 = 0.99;

/// What a score is made of. The parts add up to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Components {
    /// Words found in the route's name, summary or aliases.
    #[serde(skip_serializing_if = "is_zero")]
    pub name: f32,
    /// Words found in its path.
    #[serde(skip_serializing_if = "is_zero")]
    pub path: f32,
    /// Words found in its description or tags.
    #[serde(skip_serializing_if = "is_zero")]
    pub description: f32,
    /// Words found in its parameters.
    #[serde(skip_serializing_if = "is_zero")]
    pub parameters: f32,
    /// Words found in its reply's fields.
    #[serde(skip_serializing_if = "is_zero")]
    pub fields: f32,
    /// How near it is in meaning, by the embedding model.
    #[serde(skip_serializing_if = "is_zero")]
    pub meaning: f32,
    /// It answers one clause of the query best.
    #[serde(skip_serializing_if = "is_zero")]
    pub clause: f32,
    /// It supplies what a leading route requires.
    #[serde(skip_serializing_if = "is_zero")]
    pub dependency: f32,
    /// The query is its very name.
    #[serde(skip_serializing_if = "is_zero")]
    pub exact_name: f32,
}

fn is_zero(value: &f32) -> bool {
    *value == 0.0
}

/// One ranked route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The route.
    pub slot: Slot,
    /// Higher is better; always above zero.
    pub score: f32,
}

#[derive(Clone, Copy)]
enum Lift {
    Clause,
    Dependency,
    ExactName,
}

/// Every route's score for one query. The order does not depend on how many are taken.
pub struct Ranking<'a> {
    snapshot: &'a Snapshot,
    query: Query,
    scores: Vec<f32>,
    meanings: Vec<f32>,
    lifts: Vec<(Slot, Lift, f32)>,
}

impl Snapshot {
    /// Ranks every route for `text`. Only embedding the query can fail.
    pub fn search(&self, text: &str) -> Result<Ranking<'_>, Problem> {
        let query = Query::parse(text, self);
        let scores = vec![0.0; self.contracts().len()];
        let mut ranking = Ranking { snapshot: self, query, scores, meanings: Vec::new(), lifts: Vec::new() };
        ranking.score_words();
        if let Some(semantics) = self.semantics() {
            let vector = semantics.embedder().embed_question(&[text])?.pop().unwrap_or_default();
            ranking.score_meaning(semantics.route_cosines(&vector));
        }
        let pool = ranking.top(POOL);
        ranking.lift_clauses(&pool);
        ranking.lift_suppliers();
        for slot in self.named(text) {
            let as_written = text.trim().ends_with(self.contract(*slot).id.endpoint());
            let best = pool.first().map_or(0.0, |hit| hit.score);
            ranking.lift(*slot, Lift::ExactName, best * 2.0 + if as_written { 2.0 } else { 1.0 });
        }
        Ok(ranking)
    }
}

impl Ranking<'_> {
    /// How many routes match at all.
    pub fn matches(&self) -> usize {
        self.scores.iter().filter(|score| **score > 0.0).count()
    }

    /// The best `k` routes that match. On equal scores the safer effect goes first.
    pub fn top(&self, k: usize) -> Vec<Hit> {
        let order = |a: &Hit, b: &Hit| self.order(a, b);
        let (mut best, mut floor) = (Vec::new(), f32::MIN_POSITIVE);
        for (position, &score) in self.scores.iter().enumerate() {
            if score >= floor {
                best.push(Hit { slot: Slot::new(position), score });
                if best.len() > k.saturating_mul(2) {
                    floor = best.select_nth_unstable_by(k, order).1.score;
                    best.truncate(k);
                }
            }
        }
        best.sort_unstable_by(order);
        best.truncate(k);
        best
    }

    /// Why a route has its score.
    pub fn components(&self, slot: Slot) -> Components {
        let mut parts =
            Components { meaning: self.meanings.get(slot.position()).copied().unwrap_or(0.0), ..Components::default() };
        for (points, place) in self.query.words.iter().filter_map(|word| self.word_in(word, slot)) {
            *match place {
                Place::Name => &mut parts.name,
                Place::Path => &mut parts.path,
                Place::Description => &mut parts.description,
                Place::Parameters => &mut parts.parameters,
                Place::Fields => &mut parts.fields,
            } += points;
        }
        for (_, reason, points) in self.lifts.iter().filter(|(lifted, ..)| *lifted == slot) {
            *match reason {
                Lift::Clause => &mut parts.clause,
                Lift::Dependency => &mut parts.dependency,
                Lift::ExactName => &mut parts.exact_name,
            } += points;
        }
        parts
    }

    fn order(&self, a: &Hit, b: &Hit) -> Ordering {
        let preference = |hit: &Hit| {
            let contract = self.snapshot.contract(hit.slot);
            (contract.effect, std::cmp::Reverse(contract.source.priority), hit.slot)
        };
        b.score.total_cmp(&a.score).then_with(|| preference(a).cmp(&preference(b)))
    }

    /// What one sense of a word adds to each route that has it.
    fn points(&self, word: &Word, sense: Sense) -> impl Fn(&Evidence) -> f32 + use<> {
        let weight = word.weight * self.snapshot.index().weight(word.term, sense);
        let name = word.weight * sense.likeness * self.snapshot.index().greatest_rarity() * NAME_SHARE;
        let place = PLACE;
        move |found| weight * (found.text + place * found.strength) + name * found.name_share
    }

    /// Each word counts once for a route, in its best sense.
    fn score_words(&mut self) {
        let mut best = vec![0.0_f32; self.scores.len()];
        for word in &self.query.words {
            for sense in &word.senses {
                let points = self.points(word, *sense);
                for found in self.snapshot.routes_with(sense.term) {
                    let at = found.slot.position();
                    let points = points(found).max(best[at]);
                    self.scores[at] += points - best[at];
                    best[at] = points;
                }
            }
            for found in word.senses.iter().flat_map(|sense| self.snapshot.routes_with(sense.term)) {
                best[found.slot.position()] = 0.0;
            }
        }
    }

    fn word_in(&self, word: &Word, slot: Slot) -> Option<(f32, Place)> {
        let in_sense = |sense: &Sense| {
            let routes = self.snapshot.routes_with(sense.term);
            let found = routes.get(routes.binary_search_by_key(&slot, |found| found.slot).ok()?)?;
            Some((self.points(word, *sense)(found), found.place))
        };
        word.senses.iter().filter_map(in_sense).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Word scores grow with the query's length and cosines do not, so cosines are scaled to match.
    fn score_meaning(&mut self, mut cosines: Vec<f32>) {
        let best = self.scores.iter().copied().fold(0.0, f32::max);
        let scale = 2.0 * (best * 0.5 + 2.0 * self.snapshot.index().greatest_rarity());
        for (score, cosine) in self.scores.iter_mut().zip(&mut cosines) {
            *cosine = if *score > 0.0 || *cosine >= RELATED { scale * cosine.max(0.0) } else { 0.0 };
            *score += *cosine;
        }
        self.meanings = cosines;
    }

    /// A task of several steps needs a route for each, not five for its wordiest step.
    fn lift_clauses(&mut self, pool: &[Hit]) {
        let Some(leader) = pool.first().filter(|_| self.query.clauses > 1) else { return };
        let mut by_clause = vec![vec![0.0_f32; pool.len()]; self.query.clauses];
        for word in &self.query.words {
            for (at, hit) in pool.iter().enumerate() {
                let points = self.word_in(word, hit.slot).map_or(0.0, |(points, _)| points);
                let clauses = by_clause.iter_mut().enumerate().filter(|(clause, _)| word.clauses >> clause & 1 == 1);
                clauses.for_each(|(_, scores)| scores[at] += points);
            }
        }
        let strongest = by_clause.iter().flatten().copied().fold(f32::MIN_POSITIVE, f32::max);
        for scores in by_clause {
            let merit = |(hit, score): &(&Hit, f32)| score + 0.2 * hit.score;
            if let Some((hit, score)) = pool.iter().zip(scores).max_by(|a, b| merit(a).total_cmp(&merit(b))) {
                let gap = leader.score - self.scores[hit.slot.position()];
                self.lift(hit.slot, Lift::Clause, gap * CLAUSE_LIFT * (1.5 * score / strongest).min(1.0));
            }
        }
    }

    /// "Reviews of the film Heat" also needs the route that turns a title into an id.
    fn lift_suppliers(&mut self) {
        if self.query.has_id {
            return;
        }
        let leaders = self.top(LEADERS);
        let mut served = Vec::new();
        for leader in &leaders {
            for (_, key) in &self.snapshot.links(leader.slot).needs {
                let merit = |&(slot, directness): &(Slot, f32)| {
                    let links = self.snapshot.links(slot);
                    let finds_the_name = if links.looks_up == self.query.has_name { FINDS_NAME } else { 0.0 };
                    let open = links.needs.len() as f32 * OPEN_INPUT;
                    directness + finds_the_name - open + self.scores[slot.position()] / leader.score
                };
                let reads = self.snapshot.dependencies().suppliers(*key).iter();
                let reads = reads.filter(|(slot, _)| {
                    self.snapshot.contract(*slot).effect <= self.snapshot.contract(leader.slot).effect.max(Effect::Read)
                });
                let best = reads.map(|supplier| (supplier.0, merit(supplier))).max_by(|a, b| a.1.total_cmp(&b.1));
                if let Some((supplier, _)) = best.filter(|(_, merit)| *merit >= ENOUGH_MERIT && !served.contains(key)) {
                    served.push(*key);
                    let target = leader.score * UNDER_LEADER;
                    self.lift(supplier, Lift::Dependency, target - self.scores[supplier.position()]);
                }
            }
        }
    }

    fn lift(&mut self, slot: Slot, reason: Lift, points: f32) {
        if points > 0.0 {
            self.scores[slot.position()] += points;
            self.lifts.push((slot, reason, points));
        }
    }
}
