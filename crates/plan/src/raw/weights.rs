//! The fitted constants. They are the same for every catalogue; `benches/fit.py` writes them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{features, fields, verdict};

#[derive(Default, Deserialize)]
struct Named {
    route: BTreeMap<String, f32>,
    answerable: BTreeMap<String, f32>,
    right: BTreeMap<String, f32>,
    field: BTreeMap<String, f32>,
    thresholds: BTreeMap<String, f32>,
}

pub(super) struct Weights {
    pub route: [f32; features::NAMES.len()],
    pub answerable: [f32; verdict::NAMES.len()],
    pub right: [f32; verdict::NAMES.len()],
    pub field: [f32; fields::NAMES.len()],
    /// Under this belief that some route fits, the answer is `no_route`.
    pub decline: f32,
    /// Under this belief in the best route, the caller is asked to choose.
    pub sure_of_route: f32,
    /// Under this probability of the best field, the whole reply is kept.
    pub sure_of_field: f32,
    /// Under this probability a further field is left out.
    pub worth_keeping: f32,
}

impl Weights {
    /// The weights for search with or without an embedding model.
    pub fn get(with_model: bool) -> &'static Self {
        static LEXICAL: LazyLock<Weights> = LazyLock::new(|| Weights::parse(include_str!("lexical.json")));
        static HYBRID: LazyLock<Weights> = LazyLock::new(|| Weights::parse(include_str!("hybrid.json")));
        if with_model { &HYBRID } else { &LEXICAL }
    }

    fn parse(json: &str) -> Self {
        let named: Named = serde_json::from_str(json).unwrap_or_default();
        let of = |table: &BTreeMap<String, f32>, name: &str| table.get(name).copied().unwrap_or(0.0);
        Self {
            route: features::NAMES.map(|name| of(&named.route, name)),
            answerable: verdict::NAMES.map(|name| of(&named.answerable, name)),
            right: verdict::NAMES.map(|name| of(&named.right, name)),
            field: fields::NAMES.map(|name| of(&named.field, name)),
            decline: of(&named.thresholds, "decline"),
            sure_of_route: of(&named.thresholds, "sure_of_route"),
            sure_of_field: of(&named.thresholds, "sure_of_field"),
            worth_keeping: of(&named.thresholds, "worth_keeping"),
        }
    }
}

pub(super) fn probability(weights: &[f32], features: &[f32]) -> f32 {
    1.0 / (1.0 + (-dot(weights, features)).exp())
}

pub(super) fn dot(weights: &[f32], features: &[f32]) -> f32 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_feature_has_a_fitted_weight() {
        for json in [include_str!("lexical.json"), include_str!("hybrid.json")] {
            let named: Named = serde_json::from_str(json).unwrap();
            for (table, names) in [
                (&named.route, &features::NAMES[..]),
                (&named.answerable, &verdict::NAMES),
                (&named.right, &verdict::NAMES),
                (&named.field, &fields::NAMES),
                (&named.thresholds, &["decline", "sure_of_route", "sure_of_field", "worth_keeping"]),
            ] {
                let unfitted: Vec<_> = names.iter().filter(|name| !table.contains_key(**name)).collect();
                assert!(unfitted.is_empty(), "run benches/fit.py for {unfitted:?}");
            }
        }
    }
}
