//! Why a plan has the routes that it has.

use indexmap::IndexMap;
use schemarouter_contract::RouteId;
use serde::Serialize;

/// How the routes were chosen.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// The best routes, with what their scores are made of.
    pub candidates: Vec<Candidate>,
    /// Routes that supply a wanted concept and were passed over.
    pub rejected: Vec<Rejected>,
    /// What a decision backend said, and whether it was followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
}

/// A route that was ranked.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    /// The route.
    pub route: RouteId,
    /// The sum of its components.
    pub score: f32,
    /// Its share of the belief, among all ranked routes.
    pub probability: f32,
    /// What the score is made of.
    pub components: IndexMap<&'static str, f32>,
}

/// A route that was passed over.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rejected {
    /// The route.
    pub route: RouteId,
    /// Why.
    pub reason: String,
}
