//! Running a plan: independent calls at once, each down its chain of fallbacks, each route with its retries.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::join_all;
use schemarouter_contract::{Effect, Problem, ProblemKind, Status};
use schemarouter_plan::{Plan, PlannedCall, Role};

use crate::gate::{Cleared, Usage};
use crate::reply::{self, Shaped};
use crate::setback::Setback;
use crate::state::{Admission, Insistence};
use crate::{Answer, Attempt, CallError, CallResult, Event, Link, Outcome, Reply, Run};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

pub(crate) fn micros(duration: Duration) -> u64 {
    u64::try_from(duration.as_micros()).unwrap_or(u64::MAX)
}

impl Run {
    /// Runs a plan through the gate.
    pub async fn execute(&self, plan: &Plan, insistence: Insistence) -> Answer {
        self.emit(|| Event::Planned {
            status: plan.status,
            routes: plan.calls.iter().map(|call| call.route.clone()).collect(),
        });
        let mut answer = Answer::before(plan);
        if !plan.is_runnable() {
            return answer;
        }
        for (call, (attempts, outcome)) in
            plan.calls.iter().zip(join_all(plan.calls.iter().map(|call| self.chain(call, insistence))).await)
        {
            match outcome {
                Ok((result, absent)) => {
                    answer.results.push(result);
                    answer.uncovered.extend(absent);
                }
                Err(problem) => {
                    let asked =
                        call.fields.iter().filter(|field| field.role == Role::Answer && !call.answers.is_empty());
                    answer.uncovered.extend(asked.map(|field| field.name.clone()));
                    answer.attempts.extend(attempts);
                    answer.error.get_or_insert(problem);
                }
            }
        }
        answer.status = match &answer.error {
            // `refused` promises that nothing was sent.
            Some(_) if answer.results.is_empty() && answer.attempts.iter().any(|attempt| attempt.sent) => {
                Status::Failed
            }
            Some(problem) if answer.results.is_empty() => problem.kind.status(),
            None if answer.uncovered.is_empty() => Status::Ok,
            _ => Status::Partial,
        };
        answer
    }

    /// A call's result with the answers that its reply lacks, or its problem with the attempts made.
    async fn chain(
        &self,
        first: &PlannedCall,
        insistence: Insistence,
    ) -> (Vec<Attempt>, Result<(CallResult, Vec<String>), Problem>) {
        let mut attempts = Vec::new();
        let mut problems: Vec<Problem> = Vec::new();
        for (at, call) in std::iter::once(first).chain(&first.fallbacks).enumerate() {
            if let Some(last) = attempts.last().map(|attempt: &Attempt| attempt.route.clone()) {
                self.emit(|| Event::FallingBack { from: last, to: call.route.clone() });
            }
            match self.route(call, at > 0, insistence, &mut attempts).await {
                Ok(Shaped { data, content, absent, truncated, warnings }) => {
                    let result = CallResult {
                        route: call.route.clone(),
                        provider: call.provider.clone(),
                        access_mode: call.access_mode.clone(),
                        arguments: call.arguments.clone(),
                        conditions: call.conditions.clone(),
                        fields: call.fields.iter().map(|field| (field.name.clone(), field.into())).collect(),
                        data,
                        content,
                        attempts,
                        truncated,
                        warnings,
                    };
                    self.emit(|| Event::Result(Box::new(result.clone())));
                    return (Vec::new(), Ok((result, absent)));
                }
                Err(problem) => problems.push(problem),
            }
            let is_read = self
                .planner
                .snapshot()
                .slot_of(&call.route)
                .is_ok_and(|slot| self.planner.snapshot().contract(slot).effect == Effect::Read);
            if !is_read || attempts.last().is_none_or(|attempt| attempt.outcome != Outcome::Unavailable) {
                break;
            }
        }
        let message = problems.iter().map(|problem| problem.message.as_str()).collect::<Vec<_>>().join("; then ");
        let last = problems.pop().unwrap_or_else(|| ProblemKind::Unavailable.because(""));
        (attempts, Err(Problem { message, ..last }))
    }

    /// One route: the gate, then attempts until one is answered or no retry is left.
    async fn route(
        &self,
        call: &PlannedCall,
        is_fallback: bool,
        insistence: Insistence,
        attempts: &mut Vec<Attempt>,
    ) -> Result<Shaped, Problem> {
        let mut began = Instant::now();
        let mut cleared = self.clear(call).map_err(|problem| self.note(attempts, call, None, began, problem.into()))?;
        let (contract, limits, state) = (cleared.contract, &cleared.access.limits, self.engine.state());
        if is_fallback && contract.effect != Effect::Read {
            let problem =
                ProblemKind::Policy.because(format!("`{}` is not a read, so it cannot be a fallback", call.route));
            return Err(self.note(attempts, call, None, began, problem.into()));
        }
        let trials = match state.admit(&call.route, limits.timeout, insistence).await {
            Admission::Open(trials) => trials,
            Admission::Closed(left) => {
                let problem = ProblemKind::Unavailable.because(format!(
                    "`{}` was unavailable and is skipped for another {:.1} s",
                    call.route,
                    left.as_secs_f64()
                ));
                return Err(self.note(attempts, call, Some(&cleared), began, problem.into()));
            }
        };
        let approved = self.approve(&mut cleared).await;
        let may_repeat = (contract.effect == Effect::Read || contract.idempotent) && trials.is_empty();
        let mut retry = 0;
        loop {
            let outcome = match &approved {
                Ok(()) => self.attempt(&cleared, call, retry == 0).await,
                Err(problem) => Err(problem.clone().into()),
            };
            let setback = match outcome {
                Ok((shaped, bytes)) => {
                    state.end_trials(&call.route, &trials, true).await;
                    self.log(attempts, Attempt { bytes, ..self.attempt_of(call, Some(&cleared), began) });
                    return Ok(shaped);
                }
                Err(setback) => setback,
            };
            let (sent, cooling) = (setback.sent, setback.cooling);
            let problem = self.note(attempts, call, Some(&cleared), began, setback);
            // Jitter keeps callers that failed together from coming back together.
            let backoff = limits
                .backoff
                .saturating_mul(1 << retry.min(16))
                .min(LONGEST_BACKOFF)
                .mul_f64(0.5 + fastrand::f64() / 2.0);
            let wait = cooling.map(|(_, retry_after)| retry_after.unwrap_or_default().max(backoff));
            if let Some(wait) = wait
                .filter(|wait| may_repeat && retry < limits.retries && *wait <= LONGEST_BACKOFF.min(self.time_left()))
            {
                tokio::time::sleep(wait).await;
                (began, retry) = (Instant::now(), retry + 1);
                continue;
            }
            state.end_trials(&call.route, &trials, sent || retry > 0).await;
            if let Some((cooling, retry_after)) = cooling {
                state.cool(&call.route, cooling, retry_after.unwrap_or(limits.cooldown)).await;
            }
            return Err(problem);
        }
    }

    async fn attempt(&self, cleared: &Cleared<'_>, call: &PlannedCall, first: bool) -> Result<(Shaped, u64), Setback> {
        let (route, access) = (&call.route, cleared.access);
        let Link::Bound(binding) = &access.link else {
            return Err(ProblemKind::Unbound.because(format!("`{route}` has no binding")).into());
        };
        let _seat = match &access.seats {
            Some(seats) => {
                Some(tokio::time::timeout(access.limits.timeout.min(self.time_left()), seats.acquire()).await.map_err(
                    |_| {
                        ProblemKind::Unavailable.because(format!(
                            "`{}` stayed at its `max_concurrency`; try again, or raise it",
                            route.source()
                        ))
                    },
                )?)
            }
            None => None,
        };
        self.wait_for_turn(cleared).await?;
        let authorized = self.authorize(cleared, first).await?;
        self.emit(|| Event::Sending { route: route.clone() });

        let (patience, sent_at) = (access.limits.timeout.min(self.time_left()), Instant::now());
        let answered =
            match tokio::time::timeout(patience, AssertUnwindSafe(binding.call(authorized)).catch_unwind()).await {
                Ok(Ok(answered)) => answered,
                Ok(Err(_)) => Err(CallError::Interrupted("its adapter panicked".to_owned())),
                Err(_) => Err(CallError::TimedOut(patience)),
            };
        self.spend_time(sent_at.elapsed()).await;
        let reply = answered.map_err(|error| self.setback(cleared, &error))?;
        let bytes = reply.bytes;
        let shaped =
            self.accept(cleared, call, reply).await.map_err(|problem| Setback { sent: true, ..problem.into() })?;
        Ok((shaped, bytes))
    }

    async fn accept(&self, cleared: &Cleared<'_>, call: &PlannedCall, mut reply: Reply) -> Result<Shaped, Problem> {
        let is_read = cleared.contract.effect == Effect::Read;
        let took_effect = |problem: Problem| match is_read {
            true => problem,
            false => Problem {
                message: format!("{}. The upstream accepted the call, so do not repeat it", problem.message),
                ..problem
            },
        };
        self.spend(Usage { bytes: reply.bytes, ..Usage::default() }).await.map_err(took_effect)?;
        let secrets = self.engine.secrets();
        let mut shaped = reply::shape(cleared.contract, call, &mut reply, &self.published.validators, secrets)
            .map_err(took_effect)?;
        shaped.warnings.iter_mut().for_each(|warning| *warning = secrets.redact(warning).into_owned());
        self.review(cleared, &shaped.data).await?;
        Ok(shaped)
    }

    pub(crate) async fn wait_for_turn(&self, cleared: &Cleared<'_>) -> Result<(), Problem> {
        let (source, limits) = (cleared.contract.id.source(), &cleared.access.limits);
        let Some(rate) = limits.rate else { return Ok(()) };
        let wait = self.engine.state().book_turn(source, rate, limits.timeout.min(self.time_left())).await;
        let wait = wait.ok_or_else(|| {
            ProblemKind::Unavailable
                .because(format!("`{source}` is at its `rate_limit` for longer than its time-out; try again later"))
        })?;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        Ok(())
    }
}
