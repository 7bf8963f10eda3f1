//! What `benches/fit.py` fits the weights on.

use schemarouter_catalog::Slot;
use schemarouter_contract::{FieldPath, Problem};
use serde::Serialize;

use super::rank::Ranked;

use super::{Raw, features, fields, verdict};

/// The features behind one plan, from which the weights are fitted.
#[derive(Debug, Serialize)]
pub struct Sample {
    route_features: &'static [&'static str],
    signal_names: &'static [&'static str],
    field_features: &'static [&'static str],
    routes: Vec<(String, Vec<f32>)>,
    signals: Option<Vec<f32>>,
    fields: Vec<(FieldPath, Vec<f32>)>,
}

impl Raw<'_> {
    pub fn sample(&self, route: Option<Slot>) -> Result<Sample, Problem> {
        let name = |route: &Ranked| {
            let contract = self.snapshot.contract(route.slot);
            contract.http.as_ref().map_or_else(|| contract.id.endpoint().to_owned(), ToString::to_string)
        };
        let scored =
            route.map(|slot| self.scored_fields(slot, &self.binder(slot).bind(&self.request.arguments))).transpose()?;
        Ok(Sample {
            route_features: &features::NAMES,
            signal_names: &verdict::NAMES,
            field_features: &fields::NAMES,
            routes: self
                .ranked
                .iter()
                .filter(|_| !self.is_an_order())
                .map(|route| (name(route), route.features.to_vec()))
                .collect(),
            signals: self
                .ranked
                .first()
                .map(|best| {
                    self.scored_fields(best.slot, &best.bound).map(|scored| self.signals_of(best, &scored).to_vec())
                })
                .transpose()?,
            fields: scored
                .into_iter()
                .flatten()
                .map(|field| (field.entry.path.clone(), field.features.to_vec()))
                .collect(),
        })
    }
}
