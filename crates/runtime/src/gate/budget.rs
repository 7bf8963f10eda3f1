//! What one request, and one caller over time, may spend. Retries and fallbacks count.

use std::time::Duration;

use schemarouter_contract::{Problem, ProblemKind};
use serde::{Deserialize, Serialize};

use crate::Run;
use crate::state::{millis, now};

/// A caller's spending is kept in this many steps, each forgotten once all of it has left the window.
const STEPS: u64 = 32;

/// Upper limits. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    /// Routes called, each fallback included.
    pub calls: Option<u64>,
    /// Attempts, each retry included.
    pub attempts: Option<u64>,
    /// The sum of the sources' `cost` over all attempts.
    pub cost: Option<u64>,
    /// Bytes of replies.
    pub bytes: Option<u64>,
    /// For a request, its whole time; for a caller, the time that its attempts took.
    pub elapsed: Option<Duration>,
}

/// A budget for any stretch of time of one length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// The limits.
    pub budget: Budget,
    /// The length.
    pub per: Duration,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub calls: u64,
    pub attempts: u64,
    pub cost: u64,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct Step {
    first: u64,
    last: u64,
    usage: Usage,
    millis: u64,
}

impl Usage {
    fn plus(self, more: Self) -> Self {
        Self {
            calls: self.calls.saturating_add(more.calls),
            attempts: self.attempts.saturating_add(more.attempts),
            cost: self.cost.saturating_add(more.cost),
            bytes: self.bytes.saturating_add(more.bytes),
        }
    }
}

impl Budget {
    /// The lower of each pair of limits.
    pub fn tightened(self, other: Self) -> Self {
        fn lower<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
            a.into_iter().chain(b).min()
        }
        Self {
            calls: lower(self.calls, other.calls),
            attempts: lower(self.attempts, other.attempts),
            cost: lower(self.cost, other.cost),
            bytes: lower(self.bytes, other.bytes),
            elapsed: lower(self.elapsed, other.elapsed),
        }
    }

    /// The bytes left after `more`, or the limit that it would pass.
    fn admit(&self, spent: Usage, more: Usage, elapsed: Duration) -> Result<u64, String> {
        let total = spent.plus(more);
        let starts_attempt = more.attempts > 0;
        // An attempt needs room for at least one byte of reply.
        let bytes = total.bytes.saturating_add(starts_attempt.into());
        let counts = [
            ("calls", self.calls, total.calls),
            ("attempts", self.attempts, total.attempts),
            ("cost", self.cost, total.cost),
            ("bytes", self.bytes, bytes),
        ];
        if let Some((name, Some(limit), _)) =
            counts.into_iter().find(|(_, limit, total)| limit.is_some_and(|limit| *total > limit))
        {
            return Err(format!("`{name} = {limit}`"));
        }
        match self.elapsed.filter(|limit| starts_attempt && elapsed >= *limit) {
            Some(limit) => Err(format!("`elapsed = \"{limit:?}\"`")),
            None => Ok(self.bytes.map_or(u64::MAX, |limit| limit - total.bytes)),
        }
    }
}

impl Run {
    /// Takes `more` from both budgets, and says how many bytes they have left.
    pub(crate) async fn spend(&self, more: Usage) -> Result<u64, Problem> {
        let of_run = {
            let mut spent = crate::lock(&self.spent);
            let left = self.budget.admit(*spent, more, self.started.elapsed());
            let left = left.map_err(|limit| {
                ProblemKind::Budget.because(format!(
                    "the request's budget of {limit} is spent; raise it under `[budget]`, or ask for less"
                ))
            })?;
            *spent = spent.plus(more);
            left
        };
        Ok(of_run.min(self.charge_caller(more, Duration::ZERO).await?))
    }

    /// Adds the time that an attempt took to the caller's account.
    pub(crate) async fn spend_time(&self, taken: Duration) {
        if self.allowance().is_some_and(|allowance| allowance.budget.elapsed.is_some()) {
            // The time is already gone, so there is nothing left to refuse.
            let _ = self.charge_caller(Usage::default(), taken).await;
        }
    }

    /// How much longer the request may take.
    pub(crate) fn time_left(&self) -> Duration {
        self.budget.elapsed.map_or(Duration::MAX, |limit| limit.saturating_sub(self.started.elapsed()))
    }

    fn allowance(&self) -> Option<Allowance> {
        self.caller.allowance.or(self.published.policy().allowance)
    }

    async fn charge_caller(&self, more: Usage, taken: Duration) -> Result<u64, Problem> {
        let Some(Allowance { budget, per }) = self.allowance() else { return Ok(u64::MAX) };
        let charge = |ledger: &mut Option<Vec<Step>>| {
            let (steps, now) = (ledger.get_or_insert_default(), now());
            steps.retain(|step| step.last.saturating_add(millis(per)) > now);
            let spent = steps.iter().fold(Usage::default(), |sum, step| sum.plus(step.usage));
            let left = budget.admit(spent, more, Duration::from_millis(steps.iter().map(|step| step.millis).sum()))?;
            match steps.last_mut().filter(|step| step.first + millis(per) / STEPS > now) {
                Some(step) => {
                    (step.last, step.usage, step.millis) = (now, step.usage.plus(more), step.millis + millis(taken))
                }
                None => steps.push(Step { first: now, last: now, usage: more, millis: millis(taken) }),
            }
            Ok::<_, String>(left)
        };
        let name = &self.caller.name;
        let charged = self.engine.state().update(&format!("budget:{name}"), per, charge).await;
        let charged = charged.map_err(|error| {
            ProblemKind::Budget
                .because(format!("the budget of `{name}` cannot be checked, since {error}; try again when it is back"))
        })?;
        charged.map_err(|limit| {
            ProblemKind::Budget.because(format!(
                "the budget of `{name}`, {limit} per {per:?}, is spent; wait, or raise it in the configuration"
            ))
        })
    }
}
