//! What a failed attempt means for the caller and for the route, and the record of each attempt.

use std::time::{Duration, Instant};

use schemarouter_contract::{Effect, Problem, ProblemKind, Status, text};
use schemarouter_plan::PlannedCall;

use crate::execute::micros;
use crate::gate::Cleared;
use crate::state::Cooling;
use crate::{Attempt, CallError, Event, MAX_REPLY_BYTES, Outcome, Run};

const EXCERPT_CHARS: usize = 600;

/// Why an attempt has no result.
pub(crate) struct Setback {
    pub problem: Problem,
    pub sent: bool,
    /// What to cool down and for how long at least, if it was unavailability.
    pub cooling: Option<(Cooling, Option<Duration>)>,
}

impl From<Problem> for Setback {
    fn from(problem: Problem) -> Self {
        Self { problem, sent: false, cooling: None }
    }
}

impl Run {
    pub(crate) fn setback(&self, cleared: &Cleared<'_>, error: &CallError) -> Setback {
        let (route, is_read) = (&cleared.contract.id, cleared.contract.effect == Effect::Read);
        // Redacting comes before cutting, which could leave half a secret.
        let cause = error.to_string();
        let cause = self.engine.secrets().redact(&cause).split_whitespace().collect::<Vec<_>>().join(" ");
        let cause = text::clip(&cause, EXCERPT_CHARS);
        let out_of_time = matches!(error, CallError::TimedOut(patience) if *patience < cleared.access.limits.timeout);
        let mut problem = match error {
            CallError::Unsendable(_) => ProblemKind::Arguments.because(format!("invalid arguments for {route}: {cause}")),
            CallError::Stale(_) => ProblemKind::Drift.because(format!("`{route}` was not called: {cause}")),
            _ if !is_read && error.leaves_outcome_unknown() => {
                ProblemKind::UnknownOutcome.because(format!("`{route}` was sent and its outcome is unknown: {cause}. Check whether it took effect before you repeat it"))
            }
            _ if out_of_time => ProblemKind::Budget.because(format!("the request's `elapsed` budget ran out while `{route}` was answering; raise it under `[budget]`")),
            CallError::TooLarge(limit) if *limit < MAX_REPLY_BYTES => ProblemKind::Budget.because(format!("`{route}`: {cause}, or raise the `bytes` budget")),
            _ if error.is_unavailability() => ProblemKind::Unavailable.because(format!("`{route}` is unavailable: {cause}")),
            CallError::Invalid(_) | CallError::TooLarge(_) => ProblemKind::InvalidReply.because(format!("`{route}`: {cause}")),
            _ => ProblemKind::Upstream.because(format!("`{route}`: {cause}")),
        };
        let cooling = match error {
            CallError::Status { status, retry_after, .. } => {
                problem.upstream_status = Some(*status);
                (if *status == 429 { Cooling::Source } else { Cooling::Route }, *retry_after)
            }
            CallError::Unreachable(_) | CallError::Interrupted(_) => (Cooling::Connection, None),
            _ => (Cooling::Route, None),
        };
        Setback {
            problem,
            sent: !matches!(error, CallError::Unsendable(_) | CallError::Stale(_)),
            cooling: Some(cooling).filter(|_| error.is_unavailability() && !out_of_time),
        }
    }

    pub(crate) fn attempt_of(&self, call: &PlannedCall, cleared: Option<&Cleared<'_>>, began: Instant) -> Attempt {
        Attempt {
            route: call.route.clone(),
            outcome: Outcome::Ok,
            sent: true,
            policy: cleared.map(|cleared| cleared.verdict.clone()),
            kind: None,
            detail: None,
            started_us: micros(began.duration_since(self.started)),
            elapsed_us: micros(began.elapsed()),
            bytes: 0,
        }
    }

    /// Logs a setback, and gives back its problem fit to be shown.
    pub(crate) fn note(
        &self,
        attempts: &mut Vec<Attempt>,
        call: &PlannedCall,
        cleared: Option<&Cleared<'_>>,
        began: Instant,
        setback: Setback,
    ) -> Problem {
        let Setback { mut problem, sent, .. } = setback;
        problem.message = self.engine.secrets().redact(&problem.message).into_owned();
        let outcome = match problem.kind {
            // A source that could not be loaded is, to a question, merely unavailable.
            ProblemKind::Unavailable | ProblemKind::Source => Outcome::Unavailable,
            ProblemKind::UnknownOutcome => Outcome::Unknown,
            kind if kind.status() == Status::Refused && !sent => Outcome::Refused,
            _ => Outcome::Failed,
        };
        let attempt = self.attempt_of(call, cleared, began);
        let policy = attempt.policy.clone().or_else(|| {
            (problem.kind == ProblemKind::Policy)
                .then(|| problem.message.split(';').next().unwrap_or_default().to_owned())
        });
        self.log(
            attempts,
            Attempt {
                outcome,
                sent,
                policy,
                kind: Some(problem.kind),
                detail: Some(problem.message.clone()),
                ..attempt
            },
        );
        problem
    }

    pub(crate) fn log(&self, attempts: &mut Vec<Attempt>, attempt: Attempt) {
        self.emit(|| Event::Attempted(attempt.clone()));
        attempts.push(attempt);
    }
}
