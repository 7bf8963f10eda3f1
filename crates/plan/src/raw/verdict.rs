//! Whether the best route is good enough: the signals behind `no_route`, and behind asking the caller to choose.

use super::features;
use super::rank::{Ranked, Raw};

/// The names of the signals, in order. The last ones are the route's own features.
pub(super) const NAMES: [&str; 19] = [
    "bias",
    "score",
    "probability",
    "foreign_words",
    "foreign_subject",
    "best_field",
    "nothing_stated",
    "explained",
    "unexplained_words",
    "values_unused",
    "values_guessed",
    "missing",
    "pointed_at",
    "unexplained_segments",
    "last_segment",
    "named_fields",
    "value_cues",
    "meaning",
    "words",
];
const OWN: usize = 7;

impl Raw<'_> {
    /// `probability` is the route's among the others, and `best_field` that of its likeliest field.
    pub(super) fn signals(&self, route: &Ranked, probability: f32, best_field: f32) -> [f32; NAMES.len()] {
        let is_value = |token: usize| {
            route.bound.has_spent(token)
                || self.values.iter().any(|value| value.firm && value.kind.is_some() && value.tokens.contains(&token))
        };
        let plain: Vec<_> =
            self.wording.words.iter().filter(|word| !word.is_filler && !word.aside && !is_value(word.token)).collect();
        let foreign = plain
            .iter()
            .filter(|word| !word.known)
            .map(|word| if word.senses.is_empty() { 1.0 } else { 0.4 })
            .sum::<f32>();
        // The noun after "the", "which" or "how many" is what is asked for.
        let is_asked_for = |token: usize| {
            (1..=2).any(|back| {
                matches!(self.question.before(token, back), "the" | "which" | "what" | "many" | "much" | "my")
            })
        };
        let foreign_subject = plain.iter().any(|word| word.senses.is_empty() && is_asked_for(word.token));
        let own = [
            1.0,
            route.score / 10.0,
            probability,
            foreign / plain.len().max(1) as f32,
            foreign_subject.into(),
            best_field,
            route.bound.arguments.is_empty().into(),
        ];
        let feature =
            |name: &str| features::NAMES.iter().position(|known| *known == name).map_or(0.0, |at| route.features[at]);
        std::array::from_fn(|at| if at < OWN { own[at] } else { feature(NAMES[at]) })
    }
}
