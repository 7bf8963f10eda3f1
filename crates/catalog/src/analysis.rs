//! Which terms a route has, and where.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use schemarouter_contract::{Contract, JsonType, Shape};
use serde::Serialize;

use crate::words::{self, Term};

/// How many levels of a reply are indexed.
const FIELD_LEVELS: u8 = 3;
/// Envelopes cost no level, so they need a bound of their own.
const MAX_DEPTH: u8 = 8;
/// What a field's words keep of their strength for each level down.
const LEVEL_DISCOUNT: f32 = 0.45;
/// Descriptions go on to paging rules and scopes, which say little about what a route is for.
const DESCRIPTION_BYTES: usize = 1200;
const DETAIL_BYTES: usize = 160;
const MAX_CHOICES: usize = 60;

/// Where in a contract a word stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// Its name, summary or aliases.
    Name,
    /// Its HTTP path.
    Path,
    /// Its description or tags.
    Description,
    /// Its parameters.
    Parameters,
    /// Its reply's fields.
    Fields,
}

/// How one term occurs in one route.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occurrence {
    pub term: Term,
    /// How often, weighted by place.
    pub frequency: f32,
    /// How telling its best place is, from 0 to 1.
    pub strength: f32,
    pub place: Place,
    /// Whether it is part of what the route is called.
    pub names_route: bool,
}

/// A word as first seen, by its stem.
#[derive(Clone, Debug)]
pub(crate) struct Spelling {
    pub stem: Box<str>,
    pub word: Box<str>,
    /// Whether some route, parameter or field is named with it.
    pub in_a_name: bool,
}

/// Whether a property only wraps the real reply, and so costs no level.
pub fn is_envelope(name: &str, shape: Shape<'_>) -> bool {
    const WRAPPERS: [&str; 13] = [
        "data",
        "items",
        "results",
        "result",
        "value",
        "values",
        "records",
        "entries",
        "nodes",
        "edges",
        "node",
        "attributes",
        "response",
    ];
    WRAPPERS.iter().any(|wrapper| wrapper.eq_ignore_ascii_case(name)) && shape.element().get("properties").is_some()
}

type Strengths = Rc<[(Term, f32)]>;

/// Analyses the routes of one source, doing each distinct word and each shared schema once.
#[derive(Default)]
pub(crate) struct Analyser<'a> {
    terms: FxHashMap<&'a str, Option<Term>>,
    shapes: FxHashMap<(usize, u8), Strengths>,
    found: FxHashMap<Term, Occurrence>,
    depth: u8,
    pub spellings: FxHashMap<Term, Spelling>,
}

impl<'a> Analyser<'a> {
    pub fn analyse(&mut self, contract: &'a Contract) -> Vec<Occurrence> {
        match &contract.http {
            Some(http) => {
                let has_own_name = !contract.id.endpoint().ends_with(&http.path);
                let name = if has_own_name { contract.id.endpoint() } else { "" };
                self.add(name, Place::Name, 1.0, 0.8, contract.summary.is_empty());
                for (at, piece) in http.path.split(['{', '}']).enumerate() {
                    let literal = at % 2 == 0;
                    self.add(
                        piece,
                        Place::Path,
                        if literal { 1.5 } else { 0.0 },
                        if literal { 1.0 } else { 0.6 },
                        literal,
                    );
                }
            }
            None => self.add(contract.id.endpoint(), Place::Name, 2.0, 1.0, true),
        }
        self.add(head(&contract.summary, DETAIL_BYTES), Place::Name, 1.5, 1.0, true);
        contract.aliases.iter().for_each(|alias| self.add(alias, Place::Name, 3.0, 1.0, false));
        contract.tags.iter().for_each(|tag| self.add(tag, Place::Description, 0.5, 0.6, false));
        self.add(&contract.source.provider, Place::Description, 0.1, 0.4, false);
        self.add(head(&contract.description, DESCRIPTION_BYTES), Place::Description, 1.0, 0.5, false);
        for parameter in &contract.parameters {
            let shape = parameter.schema.shape();
            self.add(&parameter.name, Place::Parameters, 0.7, 0.6, false);
            self.add(head(shape.text("description"), DETAIL_BYTES), Place::Parameters, 0.4, 0.3, false);
            for choice in shape.element().choices().into_iter().take(MAX_CHOICES).filter_map(|choice| choice.as_str()) {
                self.add(choice, Place::Parameters, 0.6, 0.6, false);
            }
        }
        for field in &contract.fields {
            let names = [&field.name, &field.concept].into_iter().chain(&field.aliases);
            names.for_each(|name| self.add(name, Place::Fields, 1.0, 1.0, false));
        }
        for &(term, strength) in
            contract.output().map(|output| self.fields(output, FIELD_LEVELS)).iter().flat_map(|s| &**s)
        {
            self.record(Occurrence { term, frequency: 0.0, strength, place: Place::Fields, names_route: false });
        }
        self.found.drain().map(|(_, occurrence)| occurrence).collect()
    }

    fn add(&mut self, text: &'a str, place: Place, frequency: f32, strength: f32, names_route: bool) {
        words::for_each_word(text, |word| {
            if let Some(term) = self.term(word, strength >= 0.6) {
                self.record(Occurrence { term, frequency, strength, place, names_route });
            }
        });
    }

    fn record(&mut self, new: Occurrence) {
        let known = self.found.entry(new.term).or_insert(Occurrence { frequency: 0.0, ..new });
        known.frequency += new.frequency;
        known.names_route |= new.names_route;
        if new.strength > known.strength {
            (known.strength, known.place) = (new.strength, new.place);
        }
    }

    fn term(&mut self, written: &'a str, in_a_name: bool) -> Option<Term> {
        let term = *self.terms.entry(written).or_insert_with(|| {
            let word = words::fold(written);
            let stem = Some(words::stem(&word)).filter(|_| !words::is_stop_word(&word))?;
            let term = Term::verbatim(&stem);
            let spelling = || Spelling { stem: (*stem).into(), word: (*word).into(), in_a_name: false };
            self.spellings.entry(term).or_insert_with(spelling);
            Some(term)
        });
        if let Some(spelling) = term.filter(|_| in_a_name).and_then(|term| self.spellings.get_mut(&term)) {
            spelling.in_a_name = true;
        }
        term
    }

    /// The terms of the fields of `shape`, `levels` deep, each at its greatest strength.
    fn fields(&mut self, shape: Shape<'a>, levels: u8) -> Strengths {
        let shape = shape.element();
        let key = (shape.identity(), levels);
        if let Some(known) = self.shapes.get(&key) {
            return Rc::clone(known);
        }
        let properties = shape.properties();
        if properties.is_empty() {
            return Rc::default();
        }
        // An envelope may hold itself; this entry ends that cycle.
        self.shapes.insert(key, Rc::default());
        let mut strengths = FxHashMap::<Term, f32>::default();
        let mut keep = |term: Term, strength: f32| {
            let known = strengths.entry(term).or_default();
            *known = known.max(strength);
        };
        let wraps_one_thing = properties.len() <= 4 && levels == FIELD_LEVELS;
        for (name, inner) in properties {
            // `comments_url` points at comments and holds none.
            let strength = if name.ends_with("_url") || name.ends_with("Url") { 0.45 } else { 0.9 };
            words::for_each_word(name, |word| self.term(word, true).into_iter().for_each(|term| keep(term, strength)));
            if levels == FIELD_LEVELS {
                let description = head(inner.text("description"), DETAIL_BYTES);
                words::for_each_word(description, |word| {
                    self.term(word, false).into_iter().for_each(|term| keep(term, 0.45))
                });
            }
            let (cost, discount) = if is_envelope(name, inner) {
                (0, 1.0)
            } else if wraps_one_thing {
                (1, 0.9)
            } else if inner.get("anyOf").is_some() && inner.types().contains(&JsonType::String) {
                // An id that is only expanded on request.
                (2, LEVEL_DISCOUNT * LEVEL_DISCOUNT)
            } else {
                (1, LEVEL_DISCOUNT)
            };
            if levels > cost && self.depth < MAX_DEPTH {
                self.depth += 1;
                self.fields(inner, levels - cost).iter().for_each(|&(term, strength)| keep(term, strength * discount));
                self.depth -= 1;
            }
        }
        let strengths: Strengths = strengths.into_iter().collect();
        self.shapes.insert(key, Rc::clone(&strengths));
        strengths
    }
}

fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
