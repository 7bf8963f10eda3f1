//! Planning on documents that nobody has mapped: their own words are the vocabulary.
//!
//! Values are bound before routes are ranked, because a route that has a place for each of them is
//! far likelier than one that merely shares words. Routes and fields are then scored by small linear
//! models (`weights`), and a last one says whether the best route is good enough (`verdict`).

mod bind;
mod convert;
mod features;
mod fields;
mod options;
mod outline;
mod parameter;
mod profile;
mod rank;
mod stated;
mod verdict;
mod weights;
mod wording;

use schemarouter_catalog::words::Term;
use schemarouter_catalog::{Place, Slot, cosine};
use schemarouter_contract::{Contract, Effect, FieldPath, Health, Problem, ProblemKind, text};
use serde::Serialize;

pub(crate) use profile::Profiles;
pub(crate) use rank::Raw;

use crate::question::is_determiner;
use crate::{Candidate, Choice, Explanation, Menu, MenuItem, Missing, Plan, PlannedCall, PlannedField, argument};
use bind::Bound;
use fields::Scored;
use outline::Outline;
use rank::Ranked;

const SHOWN: usize = 5;
const MENU_FIELDS: usize = 24;
/// Embedding a field takes milliseconds, so only the shallowest are embedded.
const EMBEDDED_FIELDS: usize = 160;
/// Verbs that open an order to change something.
const ORDERS: &str = "add approve archive assign book buy cancel change close create delete destroy disable drop edit enable \
    erase invite make mark merge move pause pay post publish purge put reboot refund remove rename reopen replace reset restart \
    revoke send set start stop submit transfer update upload wipe write";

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
    pub fn plan(&self, health: &dyn Fn(&Contract) -> Health) -> Result<Plan, Problem> {
        let mut plan = match self.ranked.first() {
            _ if self.is_an_order() => Plan::no_route(
                "that asks for a change, and questions run reads only; find the route with `search` and `call` it",
            ),
            Some(best) => self.plan_if_sure(best, health)?,
            None => {
                Plan::no_route("there is no read to answer it; `inspect` shows each source's routes and their effects")
            }
        };
        plan.explanation = self.request.explain.then(|| self.explanation());
        Ok(plan)
    }

    fn plan_if_sure(&self, best: &Ranked, health: &dyn Fn(&Contract) -> Health) -> Result<Plan, Problem> {
        let scored = self.scored_fields(best.slot, &best.bound)?;
        let signals = self.signals_of(best, &scored);
        let has_evidence = best.features[0] > 0.0 || best.bound.cues > 0.0;
        if !has_evidence || weights::probability(&self.weights.answerable, &signals) < self.weights.decline {
            return Ok(Plan::no_route("no route answers this question; `search` lists the nearest ones"));
        }
        let mut plan =
            self.plan_for(best, &best.bound, fields::choose(&scored, &self.binder(best.slot), self.weights), health);
        let is_tied = self
            .ranked
            .iter()
            .skip(1)
            .take(SHOWN)
            .any(|rival| rival.score == best.score && !self.outranks(best, rival));
        if !plan.calls.is_empty()
            && (is_tied || weights::probability(&self.weights.right, &signals) < self.weights.sure_of_route)
        {
            let rivals = self
                .ranked
                .iter()
                .take(3)
                .enumerate()
                .filter(|(at, rival)| *at < 2 || rival.probability > best.probability / 10.0);
            plan.choices = rivals.map(|(_, rival)| self.snapshot.contract(rival.slot).id.to_string()).collect();
        }
        Ok(plan.settled())
    }

    /// The belief in a route takes in that in the equal ones which priority or preference puts behind it.
    fn signals_of(&self, best: &Ranked, scored: &[Scored<'_>]) -> [f32; verdict::NAMES.len()] {
        let twins =
            self.ranked.iter().take(SHOWN).filter(|rival| rival.score == best.score && self.outranks(best, rival));
        self.signals(
            best,
            best.probability + twins.map(|twin| twin.probability).sum::<f32>(),
            scored.first().map_or(0.5, |field| field.probability),
        )
    }

    fn outranks(&self, route: &Ranked, rival: &Ranked) -> bool {
        let standing = |route: &Ranked| {
            let contract = self.snapshot.contract(route.slot);
            (crate::mapped::is_preferred(contract, self.request), contract.source.priority)
        };
        standing(route) > standing(rival)
    }

    /// "Delete issue 5" must not be answered with issue 5.
    fn is_an_order(&self) -> bool {
        let Some(verb) =
            self.wording.words.first().filter(|word| ORDERS.split_whitespace().any(|order| order == word.folded))
        else {
            return false;
        };
        let opens = (0..verb.token).all(|at| {
            matches!(
                self.question.word(at),
                "please" | "can" | "could" | "would" | "you" | "i" | "want" | "need" | "to" | ","
            )
        });
        let next = self.question.word(verb.token + 1);
        let names_it = |effect: fn(Effect) -> bool, term: Term| {
            self.snapshot
                .routes_with(term)
                .iter()
                .any(|found| found.place <= Place::Path && effect(self.snapshot.contract(found.slot).effect))
        };
        let names_a_field = self.ranked.first().is_some_and(|best| {
            let fields = &self.profiles.of(self.snapshot, best.slot).top_fields;
            fields.iter().any(|field| {
                field.terms.len() > 1 && field.terms.contains(&verb.term) && self.wording.covers(&field.terms) > 0.9
            })
        });
        let is_noun =
            matches!(next, "of" | "for" | "and" | "," | "date" | "time" | "status" | "id" | "me") || names_a_field;
        let takes_object =
            is_determiner(next) || self.question.tokens.get(verb.token + 1).is_some_and(|token| token.quoted);
        let labels_value =
            self.question.mention_at(verb.token + 1).is_some() && names_it(|effect| effect == Effect::Read, verb.term);
        opens
            && (takes_object
                || (!is_noun
                    && !labels_value
                    && (names_it(|effect| effect != Effect::Read, verb.term)
                        || !names_it(|effect| effect == Effect::Read, verb.term))))
    }

    fn plan_for(
        &self,
        route: &Ranked,
        bound: &Bound,
        mut paths: Vec<FieldPath>,
        health: &dyn Fn(&Contract) -> Health,
    ) -> Plan {
        let contract = self.snapshot.contract(route.slot);
        let mut warnings = Vec::new();
        if paths.is_empty() {
            warnings
                .extend(contract.output().map(|_| "it is unclear which fields are meant, so all are kept".to_owned()));
        } else {
            let identifiers =
                contract.fields.iter().filter(|field| field.identifier).map(|field| contract.records.join(&field.path));
            let identifiers: Vec<_> = identifiers.filter(|path| !paths.contains(path)).collect();
            paths.splice(0..0, identifiers);
        }
        let units = &self.snapshot.vocabulary().units;
        let mut fields: Vec<_> = paths.into_iter().map(|path| PlannedField::at(contract, path, units)).collect();
        let mut unused: Vec<String> =
            bound.unused.iter().map(|at| self.values[*at].text.clone()).chain(bound.unknown.iter().cloned()).collect();
        unused.extend(bound.refused.iter().map(|token| {
            self.question.text_of(self.question.negation_of(*token).unwrap_or(*token)..token + 1).to_owned()
        }));
        unused.dedup();
        for (tokens, unit) in &self.question.units {
            let mut convertible = fields
                .iter_mut()
                .filter(|field| field.source_unit.as_ref().is_some_and(|own| own.converts_to(unit)))
                .peekable();
            let is_in_a_name = || {
                self.profiles
                    .of(self.snapshot, route.slot)
                    .top_fields
                    .iter()
                    .any(|field| field.terms.contains(&Term::of(&unit.symbol().to_lowercase())))
            };
            if convertible.peek().is_none() && !is_in_a_name() {
                unused.push(self.question.text_of(tokens.clone()).to_owned());
            }
            convertible.for_each(|field| field.unit = Some(unit.clone()));
        }
        let call = PlannedCall {
            health: health(contract),
            conditions: bound.conditions.clone(),
            fields,
            ..PlannedCall::in_snapshot(self.snapshot, route.slot, bound.arguments.clone())
        };
        if let Some(lacking) = self.request.evidence.unmet_by(&call.fields, contract) {
            return Plan::no_route(format!("`{}` {lacking}", contract.id));
        }
        Plan {
            missing: Missing::of(self.snapshot, route.slot, &call.arguments),
            unused,
            warnings,
            ..Plan::of(vec![call])
        }
    }

    fn scored_fields(&self, slot: Slot, bound: &Bound) -> Result<Vec<Scored<'_>>, Problem> {
        let binder = self.binder(slot);
        let outline = binder.profile.outline.get_or_init(|| Outline::of(binder.contract, binder.profile));
        let mut cosines = Vec::new();
        if let Some((semantics, vector)) = self.snapshot.semantics().zip(self.vector.as_ref()) {
            let prose: Vec<_> = outline.0.iter().take(EMBEDDED_FIELDS).map(|entry| entry.prose.as_str()).collect();
            cosines.extend(semantics.embedder().embed_catalogue(&prose)?.iter().map(|field| cosine(field, vector)));
            let usual = cosines.iter().sum::<f32>() / cosines.len().max(1) as f32;
            cosines.resize(outline.0.len(), usual);
        }
        Ok(fields::score(outline, &binder, bound, &cosines, self.weights))
    }

    pub fn likeliest_fields(&self, slot: Slot, count: usize) -> Vec<FieldPath> {
        let scored = self.scored_fields(slot, &Bound::default()).unwrap_or_default();
        scored.iter().take(count).map(|field| field.entry.path.clone()).collect()
    }

    fn explanation(&self) -> Explanation {
        let candidate = |route: &Ranked| {
            let parts = features::NAMES
                .into_iter()
                .zip(route.features.iter().zip(self.weights.route).map(|(feature, weight)| feature * weight));
            Candidate {
                route: self.snapshot.contract(route.slot).id.clone(),
                score: route.score,
                probability: route.probability,
                components: parts.filter(|(_, points)| *points != 0.0).collect(),
            }
        };
        Explanation { candidates: self.ranked.iter().take(SHOWN).map(candidate).collect(), ..Explanation::default() }
    }

    pub fn menu(&self) -> Result<Menu, Problem> {
        let item = |route: &Ranked| {
            let contract = self.snapshot.contract(route.slot);
            let said = if contract.summary.is_empty() { &contract.description } else { &contract.summary };
            Ok(MenuItem {
                route: contract.id.clone(),
                summary: text::clip(said, 200).into_owned(),
                parameters: contract.parameters.iter().map(|parameter| parameter.name.clone()).collect(),
                fields: self
                    .scored_fields(route.slot, &route.bound)?
                    .iter()
                    .take(MENU_FIELDS)
                    .map(|field| field.entry.path.to_string())
                    .collect(),
            })
        };
        Ok(Menu {
            question: self.question.text.to_owned(),
            routes: self
                .ranked
                .iter()
                .take(if self.is_an_order() { 0 } else { SHOWN })
                .map(item)
                .collect::<Result<_, Problem>>()?,
            spans: self.values.iter().take(stated::MAX_VALUES).map(|value| value.text.clone()).collect(),
        })
    }

    pub fn plan_as_chosen(&self, choice: &Choice, health: &dyn Fn(&Contract) -> Health) -> Result<Plan, Problem> {
        let off_menu = |what| ProblemKind::Model.because(format!("the backend's {what} is not one of those offered"));
        let menu = self.menu()?;
        let item = menu.admit(choice).map_err(off_menu)?;
        let route = self
            .ranked
            .iter()
            .find(|route| self.snapshot.contract(route.slot).id == item.route)
            .ok_or_else(|| off_menu("route"))?;
        let mut arguments = self.request.arguments.clone();
        for (name, span) in &choice.arguments {
            let shape = self.snapshot.contract(route.slot).parameter(name).map(|parameter| parameter.schema.shape());
            let value = shape
                .and_then(|shape| argument::typed(&span.as_str().into(), shape))
                .ok_or_else(|| off_menu("argument"))?;
            arguments.entry(name).or_insert(value);
        }
        let binder = self.binder(route.slot);
        let bound = binder.bind(&arguments);
        let paths = match choice.fields.as_slice() {
            [] => fields::choose(&self.scored_fields(route.slot, &bound)?, &binder, self.weights),
            chosen => chosen.iter().map(|field| FieldPath::parse(field)).collect(),
        };
        let mut plan = self.plan_for(route, &bound, paths, health).settled();
        plan.explanation = self.request.explain.then(|| self.explanation());
        Ok(plan)
    }

    pub fn sample(&self, route: Option<Slot>) -> Result<Sample, Problem> {
        let name = |route: &Ranked| {
            let contract = self.snapshot.contract(route.slot);
            contract
                .http
                .as_ref()
                .map_or_else(|| contract.id.endpoint().to_owned(), |http| format!("{} {}", http.method, http.path))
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
