//! Running a plan that Python holds. Nothing in it is trusted, and all of its calls share one budget.

use std::time::{Duration, Instant};

use futures::channel::mpsc;
use futures::{StreamExt, future};
use schemarouter::plan::PlannedCall;
use schemarouter::runtime::{Insistence, Run};
use schemarouter::{Answer, Budget, Effect, Plan, Problem, ProblemKind, Router, SavedPlan};
use serde::Deserialize;
use serde_json::json;

use crate::host;
use crate::operation::duration;

#[derive(Deserialize)]
pub struct Execution {
    plan: SavedPlan,
    parallel: bool,
    /// The seconds to wait before each further attempt.
    pauses: Vec<f64>,
    events: bool,
    calls: Option<u64>,
    attempts: Option<u64>,
    cost: Option<u64>,
    seconds: Option<f64>,
}

/// One answer for each call: all at once, or one after another until one fails.
pub async fn run(router: &Router, execution: Execution) -> Result<Vec<Answer>, Problem> {
    let Execution { plan, parallel, pauses, events, calls, attempts, cost, seconds } = execution;
    let budget = Budget { calls, attempts, cost, bytes: None, elapsed: seconds.map(duration).transpose()? };
    let pauses = pauses.into_iter().map(duration).collect::<Result<_, _>>()?;
    let run = router.with_budget(budget).begin().await?;
    let plan = run.planner().restore(&plan, &|contract| run.is_stand_in(contract))?;
    let (sender, receiver) = mpsc::unbounded();
    let deadline = budget.elapsed.and_then(|elapsed| Instant::now().checked_add(elapsed));
    let runner = Runner { router, run: run.observed(events.then_some(sender)), pauses, deadline };
    let forward = receiver.for_each(|event| {
        host::send(json!({"type": "event", "event": event}), None);
        future::ready(())
    });
    Ok(future::join(runner.all(plan.calls, parallel), forward).await.0)
}

struct Runner<'a> {
    router: &'a Router,
    run: Run,
    pauses: Vec<Duration>,
    deadline: Option<Instant>,
}

impl Runner<'_> {
    /// It consumes the run, whose end is the end of its events.
    async fn all(self, calls: Vec<PlannedCall>, parallel: bool) -> Vec<Answer> {
        if parallel {
            return future::join_all(calls.into_iter().map(|call| self.one(call))).await;
        }
        let mut answers: Vec<Answer> = Vec::new();
        for call in calls {
            if answers.last().is_none_or(|answer| answer.error.is_none()) {
                answers.push(self.one(call).await);
            }
        }
        answers
    }

    async fn one(&self, call: PlannedCall) -> Answer {
        let snapshot = self.run.planner().snapshot();
        let is_read = snapshot.slot_of(&call.route).is_ok_and(|slot| snapshot.contract(slot).effect == Effect::Read);
        let plan = Plan::of(vec![call]);
        let mut answer = self.attempt(&plan, Insistence::Planned).await;
        for pause in &self.pauses {
            let has_time = self.deadline.is_none_or(|end| *pause < end.saturating_duration_since(Instant::now()));
            if !(is_read && has_time && is_worth_repeating(&answer)) {
                break;
            }
            tokio::time::sleep(*pause).await;
            // The only cooldowns in the way are those that this request has just started.
            answer = self.attempt(&plan, Insistence::Probe).await;
            for result in &answer.results {
                self.router.engine().state().mark_route(&result.route, None).await;
            }
        }
        answer
    }

    async fn attempt(&self, plan: &Plan, insistence: Insistence) -> Answer {
        let answer = self.run.execute(plan, insistence).await;
        self.run.trace("run", None, Some(plan), &answer);
        answer
    }
}

/// A route that was already cooling down, or that asked to be left alone, is not tried again.
fn is_worth_repeating(answer: &Answer) -> bool {
    let is_passing =
        |problem: &Problem| problem.kind == ProblemKind::Unavailable && problem.upstream_status != Some(429);
    answer.error.as_ref().is_some_and(is_passing) && answer.attempts.iter().all(|attempt| attempt.sent)
}
