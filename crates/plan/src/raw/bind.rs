//! Placing a question's values in one route's parameters. Only what the question states is bound.

use std::ops::Range;

use schemarouter_catalog::words;
use schemarouter_contract::{Arguments, Comparison, Condition, Contract, FieldPath, Filtering, Unit, Units};
use serde_json::{Value, json};

use super::convert::Target;
use super::parameter::{ParameterProfile, Purpose};
use super::profile::Profile;
use super::stated::{MAX_VALUES, Stated, follows_preposition};
use super::wording::{Word, Wording};
use crate::argument;
use crate::question::{Edge, Kind, Question, is_determiner};

/// The cue that an optional parameter needs.
const ENOUGH: f32 = 0.3;

/// What one route makes of a question's values.
#[derive(Default)]
pub(super) struct Bound {
    pub arguments: Arguments,
    pub conditions: Vec<Condition>,
    /// The tokens that became values.
    pub spent: Vec<Range<usize>>,
    /// Positions among the stated values of the firm ones that have no place.
    pub unused: Vec<usize>,
    /// Words that narrow the answer and cannot be bound.
    pub refused: Vec<usize>,
    /// The caller's own arguments that the route has no parameter for.
    pub unknown: Vec<String>,
    /// The sum of the cues of the firm values that are placed.
    pub cues: f32,
    /// The same for bare words and the catalogue's own names.
    pub weak_cues: f32,
    pub placed: usize,
    /// Values placed in a required parameter with no cue at all.
    pub guessed: usize,
    /// The sum of the likenesses of the enum values and flags that are set.
    pub options: f32,
}

impl Bound {
    pub fn has_spent(&self, token: usize) -> bool {
        self.spent.iter().any(|tokens| tokens.contains(&token))
    }
}

/// One way to place one value.
struct Offer {
    value: usize,
    cue: f32,
    settings: Vec<(usize, Value)>,
    conditions: Vec<Condition>,
}

pub(super) struct Binder<'a> {
    pub question: &'a Question<'a>,
    pub wording: &'a Wording,
    pub values: &'a [Stated],
    pub contract: &'a Contract,
    pub profile: &'a Profile,
    pub units: &'a Units,
}

impl Binder<'_> {
    /// `given` are the caller's own arguments, which win.
    pub fn bind(&self, given: &Arguments) -> Bound {
        let mut bound = Bound::default();
        let mut offers: Vec<Offer> = Vec::new();
        for (value, stated) in self.values.iter().enumerate().take(MAX_VALUES).filter(|(_, stated)| !stated.negated) {
            offers.extend((0..self.profile.parameters.len()).filter_map(|at| self.offer(value, stated, at)));
        }
        offers.sort_by(|a, b| b.cue.total_cmp(&a.cue));
        self.take_given(given, &mut bound);

        let mut placed = vec![false; self.values.len()];
        for offer in offers {
            let stated = &self.values[offer.value];
            let name = |at: usize| &self.contract.parameters[at].name;
            let is_open = |(at, value): &(usize, Value)| match bound.arguments.get(name(*at)) {
                None => true,
                // The two ends of a range share one object, and several values one list.
                Some(Value::Object(known)) => {
                    value.as_object().is_some_and(|more| more.keys().all(|key| !known.contains_key(key)))
                }
                Some(known) => {
                    known.is_array()
                        && stated.firm
                        && !given.contains_key(name(*at))
                        && matches!(self.question.before(stated.tokens.start, 1), "," | "and" | "or")
                }
            };
            if placed[offer.value]
                || stated.tokens.clone().any(|token| bound.has_spent(token)) && offer.conditions.is_empty()
            {
                continue;
            }
            let overridden = offer.settings.iter().any(|(at, _)| given.contains_key(name(*at))) && stated.firm;
            if !overridden && !offer.settings.iter().all(is_open) {
                continue;
            }
            for (at, value) in offer.settings.into_iter().filter(|(at, _)| !given.contains_key(name(*at))) {
                match (bound.arguments.get_mut(name(at)), value) {
                    (Some(Value::Object(known)), Value::Object(more)) => known.extend(more),
                    (Some(Value::Array(known)), Value::Array(more)) => known.extend(more),
                    (_, value) => drop(bound.arguments.insert(name(at).clone(), value)),
                }
            }
            placed[offer.value] = true;
            bound.conditions.extend(offer.conditions);
            bound.spent.push(stated.tokens.clone());
            let is_foreign = self.wording.at(stated.tokens.start).any(Word::is_foreign);
            *if stated.firm || (is_foreign && offer.cue >= ENOUGH) { &mut bound.cues } else { &mut bound.weak_cues } +=
                offer.cue;
            bound.placed += usize::from(stated.firm);
            bound.guessed += usize::from(offer.cue < ENOUGH);
        }
        self.take_fellows(&mut bound);
        self.set_options(&mut bound);
        self.refuse_unplaced_filters(&mut bound);
        let is_given =
            |stated: &Stated| given.values().any(|value| schemarouter_contract::text::plain(value) == stated.text);
        let has_no_place = |(at, stated): &(usize, &Stated)| {
            stated.firm
                && !placed[*at]
                && !stated.tokens.clone().all(|token| bound.has_spent(token))
                && !is_given(stated)
        };
        bound.unused = self.values.iter().enumerate().filter(has_no_place).map(|(at, _)| at).collect();
        for (parameter, profile) in self.contract.parameters.iter().zip(&self.profile.parameters) {
            if let ([(only, _)], true) = (profile.choices.as_slice(), parameter.required) {
                let only = if profile.is_list { json!([only]) } else { only.clone() };
                bound.arguments.entry(&parameter.name).or_insert(only);
            }
        }
        bound
    }

    /// In "the north and south branches" the first word is a value because the second is.
    fn take_fellows(&self, bound: &mut Bound) {
        for fellow in self.values.iter().rev().filter(|stated| {
            stated.kind.is_none() && matches!(self.question.word(stated.tokens.end), "and" | "or" | ",")
        }) {
            let next = self.values.iter().find(|next| {
                next.kind.is_none() && next.tokens.start == fellow.tokens.end + 1 && bound.has_spent(next.tokens.start)
            });
            let is_before_label = next.is_some_and(|next| words::is_plural(self.question.word(next.tokens.end)));
            let list = next.and_then(|next| {
                bound
                    .arguments
                    .values_mut()
                    .filter_map(Value::as_array_mut)
                    .find(|list| list.iter().any(|item| *item == *next.text))
            });
            if let Some(list) = list.filter(|_| is_before_label) {
                list.insert(0, fellow.text.as_str().into());
                bound.spent.push(fellow.tokens.clone());
            }
        }
    }

    /// A table says nothing of its values, so "shipped orders" cannot be placed, and must not get every order.
    fn refuse_unplaced_filters(&self, bound: &mut Bound) {
        let narrows = |word: &&Word| {
            let is_predicate = matches!(self.question.before(word.token, 1), "are" | "were" | "not")
                && self.wording.at(word.token + 1).next().is_none();
            let is_modifier =
                !is_determiner(&word.folded) && self.wording.at(word.token + 1).any(|next| self.is_subject(next));
            let is_stated = self.question.mention_at(word.token).is_some() || bound.has_spent(word.token);
            (is_predicate || is_modifier) && !word.known && !word.is_filler && !is_stated && !self.is_subject(word)
        };
        if self.contract.filtering != Filtering::None {
            let unplaced: Vec<_> = self.wording.words.iter().filter(narrows).map(|word| word.token).collect();
            bound.refused.extend(unplaced);
        }
    }

    fn take_given(&self, given: &Arguments, bound: &mut Bound) {
        for (name, value) in given {
            let input = self.contract.input(name);
            let value = input.and_then(|input| argument::spelled(value, input)).unwrap_or_else(|| value.clone());
            match self.contract.parameter(input.map_or(name, |input| &input.parameter)) {
                Some(parameter) => {
                    let typed = argument::typed(&value, parameter.schema.shape());
                    bound.arguments.insert(parameter.name.clone(), typed.unwrap_or(value));
                    bound.placed += 1;
                    bound.cues += 1.0;
                }
                None => bound.unknown.push(name.clone()),
            }
        }
    }

    fn target(&self, at: usize) -> Target<'_> {
        let shape = self.contract.parameters[at].schema.shape();
        Target { profile: &self.profile.parameters[at], shape, unit: self.unit_of(at), units: self.units }
    }

    fn unit_of(&self, at: usize) -> Option<Unit> {
        let parameter = &self.contract.parameters[at];
        let numeric = self.profile.parameters[at].types.iter().any(|json_type| json_type.is_numeric());
        let mapped = || {
            self.contract.fields.iter().find(|field| field.path.as_property() == Some(&parameter.name))?.unit.clone()
        };
        numeric
            .then(|| mapped().or_else(|| Some(self.units.unit(self.profile.parameters[at].unit.as_ref()?))))
            .flatten()
    }

    fn offer(&self, value: usize, stated: &Stated, at: usize) -> Option<Offer> {
        let parameter = &self.profile.parameters[at];
        let is_option =
            matches!(parameter.purpose, Purpose::Plumbing | Purpose::Flag | Purpose::Sort | Purpose::Direction);
        if is_option && parameter.partner.is_none() && self.contract.filtering == Filtering::None {
            return None;
        }
        let before = self.question.before(stated.tokens.start, 1);
        let by_label = self.label_cue(stated, parameter);
        let plain = |cue: f32, settings| Some(Offer { value, cue, settings, conditions: Vec::new() });
        if stated.kind.is_none() || !stated.firm && stated.kind == Some(Kind::Name) {
            let cue =
                self.bare_cue(stated, parameter, by_label).or_else(|| self.is_recognised(stated, at).then_some(1.0));
            let coded = matches!(parameter.purpose, Purpose::Country | Purpose::Language) && stated.kind.is_some();
            let cue = cue.or(coded.then_some(0.0))?;
            let (converted, by_form) = self.target(at).convert(stated, before)?;
            return plain(cue.max(if coded { by_form } else { 0.0 }), vec![(at, self.spelled(converted, at)?)])
                .filter(|offer| offer.cue > 0.0);
        }
        if let (Some(Kind::Pair), Some(partner), Some((left, right))) =
            (&stated.kind, parameter.partner, stated.text.split_once('/'))
        {
            return plain(1.05, vec![(at, left.into()), (partner, right.into())]);
        }
        if let Some(offer) = self.condition(value, stated, at, by_label) {
            return Some(offer);
        }
        let (converted, by_form) = self.target(at).convert(stated, before)?;
        let mut settings = vec![(at, self.spelled(converted, at)?)];
        if let (Some(Kind::Period(period)), Purpose::Time(edge @ (Edge::From | Edge::Until))) =
            (&stated.kind, parameter.purpose)
            && period.edge == Edge::During
        {
            // A whole period needs both ends, unless it runs up to today.
            let is_other_end = |other: &ParameterProfile| {
                other.purpose == Purpose::Time(Edge::Until)
                    && other.words.len() == parameter.words.len()
                    && other.words.iter().zip(&parameter.words).filter(|(a, b)| a != b).count() == 1
            };
            match self.profile.parameters.iter().position(is_other_end).filter(|_| edge == Edge::From) {
                Some(end) => settings.push((end, self.target(end).convert(stated, before)?.0)),
                None if edge == Edge::From && period.length.is_some() => {}
                None => return None,
            }
        }
        let by_preposition = if parameter.words.first().is_some_and(|word| word == before) && parameter.words.len() == 1
        {
            1.0
        } else {
            0.0
        };
        let by_concept = if self.is_recognised(stated, at) { 1.0 } else { 0.0 };
        let mut cue = [by_label, by_form, by_preposition, by_concept].into_iter().fold(0.0, f32::max)
            + 0.2 * by_label.min(by_form);
        if matches!(parameter.purpose, Purpose::Time(_)) && by_label == 0.0 {
            // With no label, the plainest of several time parameters is meant.
            let plain_words = [
                "date", "time", "created", "start", "end", "begin", "from", "to", "since", "until", "before", "after",
                "min", "max", "at",
            ];
            cue -= 0.1 * parameter.words.iter().filter(|word| !plain_words.contains(&word.as_str())).count() as f32;
        }
        if cue < ENOUGH && stated.kind == Some(Kind::Name) && parameter.purpose == Purpose::Identifier {
            return None;
        }
        if cue < ENOUGH && parameter.required {
            let names_something_else =
                stated.labels.iter().any(|(label, closeness)| *closeness == 1.0 && self.wording.words[*label].known);
            // Values tend to be said from the innermost outwards.
            cue = if names_something_else { 0.14 } else { 0.15 }
                + parameter.position.unwrap_or(0) as f32 * 1e-3 / (2.0 + value as f32);
        }
        plain(cue + if parameter.required { 0.02 } else { 0.0 }, settings)
            .filter(|_| parameter.required || cue >= ENOUGH)
    }

    /// A compared number or a period, on a route that takes conditions.
    fn condition(&self, value: usize, stated: &Stated, at: usize, by_label: f32) -> Option<Offer> {
        if self.contract.filtering == Filtering::None {
            return None;
        }
        let target = self.target(at);
        let on = |op, value| Condition { field: FieldPath::property(&self.contract.parameters[at].name), op, value };
        let (conditions, by_form) = match stated.kind.as_ref()? {
            Kind::Amount { value, unit, op }
                if *op != Comparison::Equal && target.profile.types.iter().any(|t| t.is_numeric()) =>
            {
                let (converted, by_form) = target
                    .amount(value, unit.as_ref())
                    .or_else(|| Some((value.clone().into(), 0.0)).filter(|_| unit.is_none()))?;
                (vec![on(*op, converted)], by_form)
            }
            Kind::Period(period) if matches!(target.profile.purpose, Purpose::Time(_)) => {
                let after_last = crate::question::Period { first: period.last.tomorrow().ok()?, ..period.clone() };
                let excludes_day = matches!(self.question.before(stated.tokens.start, 1), "before" | "after");
                let day = |period| target.day(period);
                let bounds = match period.edge {
                    Edge::From if excludes_day && period.first == period.last => {
                        vec![on(Comparison::AtLeast, day(&after_last)?)]
                    }
                    Edge::From => vec![on(Comparison::AtLeast, day(period)?)],
                    Edge::Until => vec![on(Comparison::Less, day(if excludes_day { period } else { &after_last })?)],
                    Edge::During => {
                        vec![on(Comparison::AtLeast, day(period)?), on(Comparison::Less, day(&after_last)?)]
                    }
                };
                (bounds, 0.6)
            }
            _ => return None,
        };
        // The upper end of "between 1 and 2" shares the label of the lower.
        let lower_end =
            self.values.iter().find(|other| other.tokens.end == stated.tokens.start && other.text == stated.text);
        let by_label = lower_end.map_or(by_label, |lower_end| self.label_cue(lower_end, target.profile));
        let cue = by_label.max(by_form) + 0.2 * by_label.min(by_form);
        (cue >= ENOUGH).then(|| Offer { value, cue, settings: Vec::new(), conditions })
    }

    fn label_cue(&self, stated: &Stated, parameter: &ParameterProfile) -> f32 {
        let cue = |(label, closeness): &(usize, f32)| {
            let word = &self.wording.words[*label];
            let is_whole_name = parameter.words.first() == Some(&word.folded) && parameter.name.is_empty();
            let by_name = word
                .best_of(&parameter.name)
                .max(0.95 * word.best_of(&parameter.collection))
                .max(if is_whole_name { 0.7 } else { 0.0 });
            let by_description = 0.45 * word.best_of(&parameter.description);
            let is_described = by_description > by_name && !word.is_filler && !self.is_subject(word);
            closeness * if is_described { by_description } else { by_name }
        };
        let best = stated.labels.iter().map(cue).fold(0.0, f32::max);
        if best == 0.0 {
            return best;
        }
        let said = |term: &&words::Term| {
            stated.labels.iter().any(|(label, _)| self.wording.words[*label].likeness(**term) > 0.0)
        };
        let unsaid = parameter.name.len() - parameter.name.iter().filter(said).count();
        best * (1.0 - 0.12 * unsaid.min(3) as f32)
    }

    /// A bare word is a value only where the grammar or a label says so, and the route has no other use for it.
    fn bare_cue(&self, stated: &Stated, parameter: &ParameterProfile, by_label: f32) -> Option<f32> {
        let (question, start) = (self.question, stated.tokens.start);
        let is_free_text =
            parameter.choices.is_empty() && !matches!(parameter.purpose, Purpose::Country | Purpose::Language);
        if stated.hint == Some(Purpose::Query) && parameter.purpose == Purpose::Query {
            return Some(0.8);
        }
        if !is_free_text || (by_label < ENOUGH && !parameter.required) {
            return None;
        }
        let is_own_word = |word: &Word| {
            let in_fields = self.profile.top_fields.iter().any(|field| field.terms.contains(&word.term));
            in_fields
                || self.profile.summary.contains(&word.term)
                || self.profile.segments.iter().any(|s| s.terms.contains(&word.term))
                || parameter.name.contains(&word.term)
        };
        let is_adjective = || {
            self.wording.at(start + 1).any(|next| self.is_subject(next))
                && ["est", "ed", "ing"].iter().any(|ending| question.word(start).ends_with(ending))
        };
        let foreign =
            self.wording.at(start).any(Word::is_foreign) && !words::is_plural(question.word(start)) && !is_adjective();
        if by_label < ENOUGH && !foreign && !question.is_possessive(start) {
            return None;
        }
        let label_first = stated.labels.first().is_some_and(|(label, _)| {
            self.wording.words[*label].token < start
                && self.wording.words[*label].best_of(&[&parameter.name[..], &parameter.collection].concat()) > 0.5
        });
        let in_phrase = match label_first {
            true => {
                follows_preposition(question, start.saturating_sub(1)) && !question.word(start).ends_with("ed")
                    || question.before(start, 1).ends_with("ed")
                    || question.before(start, 2).ends_with("ed")
                    || matches!(question.before(start, 1), "is" | "=" | "named" | "called")
            }
            false => {
                // "What is the default branch" asks for a value; "is the main branch protected" states one.
                let is_asked_for =
                    matches!(question.before(start, 3), "what" | "which" | "who") && question.before(start, 2) == "is";
                matches!(question.before(start, 1), "the" | "my")
                    && ((follows_preposition(question, start - 1) && !is_asked_for) || foreign)
            }
        };
        // "On branch develop", where only the parameter's description speaks of branches.
        let is_introduced = start > 1
            && stated.labels.first().is_some_and(|(label, _)| {
                self.wording.words[*label].token + 1 == start && !words::is_plural(&self.wording.words[*label].folded)
            })
            && crate::question::is_preposition(question.before(start, 2))
            && self.wording.at(start + 1).next().is_none()
            && !words::is_plural(question.word(start));
        let is_column_value = self.contract.filtering != Filtering::None
            && label_first
            && question.before(start, 2) != "and"
            && self.wording.at(stated.tokens.end).next().is_none();
        if !foreign && self.wording.at(start).any(is_own_word) {
            None
        } else if (by_label >= 0.45 && (foreign || in_phrase))
            || (by_label >= 0.7 && (is_column_value || stated.kind.is_some()))
            || (by_label >= 0.3 && is_introduced)
        {
            Some(by_label * if foreign { 0.9 } else { 0.6 })
        } else {
            let stands_alone = (follows_preposition(question, start) && !question.word(start).ends_with("ing"))
                || stated.kind.is_some();
            let takes_names =
                parameter.purpose != Purpose::Identifier || parameter.words.iter().any(|word| word == "slug");
            (((foreign && stands_alone) || question.is_possessive(start)) && parameter.required && takes_names)
                .then_some(0.25)
        }
    }

    /// Whether the parameter's concept knows this value by its pattern, list or type.
    fn is_recognised(&self, stated: &Stated, at: usize) -> bool {
        self.contract.input_through(&self.contract.parameters[at].name).is_some_and(|input| {
            let (concept, written) = (&input.concept, stated.text.as_str());
            concept.values.contains_key(concept.canonical(written))
                || concept.pattern.as_ref().is_some_and(|pattern| pattern.is_match(written))
                || concept.value_type.as_ref().is_some_and(|kind| kind.recognises(written))
        })
    }

    fn spelled(&self, value: Value, at: usize) -> Option<Value> {
        match self.contract.input_through(&self.contract.parameters[at].name) {
            Some(input) => argument::spelled(&value, input),
            None => Some(value),
        }
    }

    /// Whether the route's last segment is this word.
    pub fn is_subject(&self, word: &Word) -> bool {
        self.profile.segments.last().is_some_and(|segment| word.best_of(&segment.terms) > 0.5)
    }
}
