//! Local policy: ordered rules, then a default for each effect.

use std::collections::BTreeMap;
use std::time::Duration;

use schemarouter_contract::{Effect, Problem, ProblemKind, Route, display_as_serialized};
use serde::{Deserialize, Serialize};

use super::{Allowance, Budget, Caller, Proposal, Rule, Visibility};

/// What policy says of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// It may go.
    Allow,
    /// It may go once a person or the host approves it.
    Approve,
    /// It may not.
    #[default]
    Deny,
}

display_as_serialized!(Decision);

/// Who may call what. By default reads are allowed and all else is denied.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The default for writes.
    pub writes: Decision,
    /// The default for destructive calls.
    pub destructive: Decision,
    /// The default for calls whose effect nothing trusted states.
    pub unclassified: Decision,
    /// The first that matches wins over the defaults.
    pub rules: Vec<Rule>,
    /// What only certain roles can see.
    pub visibility: Vec<Visibility>,
    /// The known callers, by name.
    pub callers: BTreeMap<String, Caller>,
    /// What one request may spend.
    pub run_budget: Budget,
    /// What each caller without an allowance of its own may spend over time.
    pub allowance: Option<Allowance>,
    /// How long to wait for an approval, and how long one then stays good.
    pub approval_timeout: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        let (writes, destructive, unclassified, rules, visibility, callers, run_budget) = Default::default();
        let approval_timeout = Duration::from_secs(120);
        Self {
            writes,
            destructive,
            unclassified,
            rules,
            visibility,
            callers,
            run_budget,
            allowance: None,
            approval_timeout,
        }
    }
}

impl Policy {
    /// Whether some call of `route` by `caller` could be let through.
    pub fn can_permit(&self, route: &Route, caller: &Caller) -> bool {
        let rules = self.rules.iter().filter(|rule| rule.covers(route) && rule.concerns(caller));
        let deciding = rules.into_iter().find(|rule| rule.decision != Decision::Deny || rule.arguments.is_empty());
        deciding.map_or(self.default_for(route.effect).1, |rule| rule.decision) != Decision::Deny
    }

    /// Whether anything but a read could be let through for `caller`, whatever the routes turn out to be.
    pub fn may_permit_writes(&self, caller: &Caller) -> bool {
        let rules = self.rules.iter().filter(|rule| rule.concerns(caller) && rule.effects != [Effect::Read]);
        rules
            .map(|rule| rule.decision)
            .chain([self.writes, self.destructive, self.unclassified])
            .any(|decision| decision != Decision::Deny)
    }

    /// Whether some of a source's routes may be hidden from `caller`, who should then not hear of it while it is down.
    pub fn hides_source(&self, source: &str, caller: &Caller) -> bool {
        let globs = self
            .visibility
            .iter()
            .filter(|rule| rule.fields.is_empty() && !rule.admits(caller))
            .flat_map(|rule| &rule.routes);
        globs.into_iter().any(|glob| wildmatch::WildMatch::new(glob.split('.').next().unwrap_or(glob)).matches(source))
    }

    /// Whether any call can need an approval.
    pub fn asks_for_approval(&self) -> bool {
        let defaults = [self.writes, self.destructive, self.unclassified];
        self.rules.iter().map(|rule| rule.decision).chain(defaults).any(|decision| decision == Decision::Approve)
    }

    fn default_for(&self, effect: Effect) -> (&'static str, Decision) {
        match effect {
            Effect::Read => ("reads", Decision::Allow),
            Effect::Write => ("writes", self.writes),
            Effect::Destructive => ("destructive", self.destructive),
            Effect::Unclassified => ("unclassified", self.unclassified),
        }
    }

    /// Allow or approve, with the part of the policy that says so; or the refusal.
    pub(super) fn decide(&self, proposal: &Proposal<'_>) -> Result<(Decision, String), Problem> {
        let (route, effect) = (&proposal.contract.id, proposal.contract.effect);
        let own_rule =
            || format!("a `[[policy.rules]]` with `routes = {:?}` and `decision = \"allow\"`", route.to_string());
        for rule in &self.rules {
            let label = &rule.label;
            let cause = match rule.matches(proposal) {
                Ok(false) => continue,
                Ok(true) if rule.decision != Decision::Deny => {
                    return Ok((rule.decision, format!("{} by {label}", rule.decision)));
                }
                Ok(true) => String::new(),
                Err(doubt) => format!(", which cannot be evaluated because {doubt}"),
            };
            return Err(ProblemKind::Policy.because(format!(
                "`{route}` is denied by {label}{cause}; to permit it, put {} above that rule",
                own_rule()
            )));
        }
        match self.default_for(effect) {
            (_, Decision::Allow) if effect == Effect::Read => Ok((Decision::Allow, "allow, as a read".to_owned())),
            (key, Decision::Deny) => {
                let classify = if effect == Effect::Unclassified {
                    format!("; if it only reads, set `effect = \"read\"` under `[routes.{:?}]`", route.to_string())
                } else {
                    String::new()
                };
                let message = format!(
                    "`{route}` is denied by `{key} = \"deny\"`, as its effect is {effect}; to permit it, set `{key} = \"allow\"` (or \"approve\") under `[policy]`, or add {}{classify}",
                    own_rule()
                );
                Err(ProblemKind::Policy.because(message))
            }
            (key, decision) => Ok((decision, format!("{decision} by `{key} = \"{decision}\"`"))),
        }
    }
}
