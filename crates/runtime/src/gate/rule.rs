//! One policy rule, and whether it matches a call.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use schemarouter_contract::{Comparison, Effect, FieldPath, Route, exact, text};
use serde::Deserialize;
use serde_json::{Number, Value};
use wildmatch::WildMatch;

use super::{Decision, Proposal};

/// What an argument must be for a rule to match.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArgumentTest {
    /// One of these.
    pub one_of: Option<Vec<Value>>,
    /// At most this.
    pub at_most: Option<Number>,
    /// At least this.
    pub at_least: Option<Number>,
}

/// A decision for the calls that match all of its parts. A part that is empty matches any call.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// How a refusal refers to it, such as "rule 2 (schemarouter.toml, line 14)".
    pub label: String,
    /// Globs over route ids.
    pub routes: Vec<String>,
    /// Effects.
    pub effects: Vec<Effect>,
    /// Providers.
    pub providers: Vec<String>,
    /// Kinds of source, such as `openapi`, by which a host tells its own code from what is remote.
    pub kinds: Vec<String>,
    /// Callers' names.
    pub callers: Vec<String>,
    /// Roles, of which the caller must have one.
    pub roles: Vec<String>,
    /// Tests by parameter, concept, or dotted path into an argument.
    pub arguments: BTreeMap<String, ArgumentTest>,
    /// What to do.
    pub decision: Decision,
}

/// A route answers to `SOURCE.ENDPOINT` and to `SOURCE.METHOD /path`, so a glob may match either.
pub(super) fn matches_route(globs: &[String], route: &Route) -> bool {
    let by_path = route.http.as_ref().map(|http| format!("{}.{http}", route.id.source()));
    let names = [Some(route.id.to_string()), by_path];
    globs.iter().map(|glob| WildMatch::new(glob)).any(|glob| names.iter().flatten().any(|name| glob.matches(name)))
}

impl Rule {
    /// Whether the parts that do not depend on a call's arguments or caller match.
    pub fn covers(&self, route: &Route) -> bool {
        (self.effects.is_empty() || self.effects.contains(&route.effect))
            && (self.providers.is_empty()
                || self.providers.iter().any(|provider| text::same_words(provider, &route.source.provider)))
            && (self.kinds.is_empty() || self.kinds.contains(&route.source.kind))
            && (self.routes.is_empty() || matches_route(&self.routes, route))
    }

    pub(super) fn concerns(&self, caller: &super::Caller) -> bool {
        (self.callers.is_empty() || self.callers.contains(&caller.name))
            && (self.roles.is_empty() || caller.has_any(&self.roles))
    }

    /// Whether the rule matches, or why that cannot be told.
    pub(super) fn matches(&self, proposal: &Proposal<'_>) -> Result<bool, String> {
        if !self.concerns(proposal.caller) || !self.covers(proposal.contract) {
            return Ok(false);
        }
        self.arguments.iter().try_fold(true, |so_far, (name, test)| Ok(self.passes(name, test, proposal)? && so_far))
    }

    /// Doubt goes against the call: to be allowed every value must pass as written, while one
    /// value in any letter case is enough to be denied.
    fn passes(&self, name: &str, test: &ArgumentTest, proposal: &Proposal<'_>) -> Result<bool, String> {
        let input = proposal.contract.input(name).or_else(|| proposal.contract.input_through(name));
        let values = values_of(input.map_or(name, |input| &input.parameter), proposal);
        if values.is_empty() {
            return Err(format!("the call does not give `{name}`"));
        }
        let denies = self.decision == Decision::Deny;
        let is = |value: &Value, listed: &Value| match (value, listed) {
            (Value::String(a), Value::String(b)) => {
                a == b
                    || input.is_some_and(|input| input.concept.same_value(a, b))
                    || (denies && a.trim().to_lowercase() == b.to_lowercase())
            }
            _ => value == listed || exact::compare(value, listed) == Some(Ordering::Equal),
        };
        let passes = |value: &Value| {
            if value.is_null() || value.is_object() || value.is_array() {
                return Err(format!("`{name}` is not a plain value"));
            }
            let within = |limit: &Option<Number>, comparison: Comparison| match limit {
                Some(limit) => exact::compare(value, &limit.clone().into())
                    .map(|order| comparison.admits(order))
                    .ok_or_else(|| format!("`{name}` is not a number")),
                None => Ok(true),
            };
            let listed = test.one_of.as_ref().is_none_or(|options| options.iter().any(|option| is(value, option)));
            Ok(within(&test.at_most, Comparison::AtMost)? && within(&test.at_least, Comparison::AtLeast)? && listed)
        };
        let results: Vec<bool> = values.iter().map(passes).collect::<Result<_, _>>()?;
        Ok(if denies { results.contains(&true) } else { !results.contains(&false) })
    }
}

/// The values that a call gives `name`, as an argument or by a condition of equality.
fn values_of(name: &str, proposal: &Proposal<'_>) -> Vec<Value> {
    let arguments = &proposal.call.arguments;
    let nested = || {
        name.match_indices('.').find_map(|(at, _)| FieldPath::parse(&name[at + 1..]).read(arguments.get(&name[..at])?))
    };
    let mut values = match arguments.get(name).cloned().or_else(nested) {
        Some(Value::Array(items)) => items,
        other => other.into_iter().collect(),
    };
    // A body property that clashes with a parameter is a second way to give it.
    values.extend(arguments.get(&format!("body.{name}")).cloned());
    let pins = proposal.call.conditions.iter().filter(|condition| condition.field.as_property() == Some(name));
    values.extend(
        pins.filter(|condition| matches!(condition.op, Comparison::Equal | Comparison::In))
            .flat_map(|condition| condition.values())
            .cloned(),
    );
    values
}
