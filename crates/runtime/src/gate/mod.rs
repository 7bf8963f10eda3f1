//! The one gate. Finding or planning a route permits nothing; only passing here does.

mod approval;
mod arguments;
mod authorized;
mod budget;
mod caller;
mod hook;
mod policy;
mod rule;

use std::sync::Arc;
use std::time::Instant;

use schemarouter_catalog::Snapshot;
use schemarouter_contract::{Contract, Problem, ProblemKind};
use schemarouter_plan::PlannedCall;

pub use approval::{ApprovalRequest, Approver};
pub use authorized::Authorized;
pub(crate) use budget::Usage;
pub use budget::{Allowance, Budget};
pub use caller::{Caller, Visibility};
pub use hook::{Hook, Proposal};
pub use policy::{Decision, Policy};
pub use rule::{ArgumentTest, Rule};

use crate::{Access, Event, Link, Published, Run};

/// A call that has passed every check that does not cost anything. Only this module makes one.
pub(crate) struct Cleared<'a> {
    pub contract: &'a Arc<Contract>,
    pub access: &'a Access,
    call: &'a PlannedCall,
    /// What policy said, and which part of it.
    pub verdict: String,
    /// When the approval that it rests on runs out.
    expires: Option<Instant>,
    /// The policy's demand for an approval, until it is met.
    needs_approval: bool,
}

impl Run {
    /// Identity, fingerprint, arguments, binding and policy.
    pub(crate) fn clear<'a>(&'a self, call: &'a PlannedCall) -> Result<Cleared<'a>, Problem> {
        clear(&self.published, self.planner.snapshot(), &self.caller, call)
    }

    /// Asks for approval where policy demands it, then checks again: the wait may have been long.
    pub(crate) async fn approve(&self, cleared: &mut Cleared<'_>) -> Result<(), Problem> {
        if !cleared.needs_approval {
            return Ok(());
        }
        let patience = self.published.policy().approval_timeout;
        let request = ApprovalRequest::new(&self.proposal(cleared), patience);
        self.emit(|| Event::AwaitingApproval { route: request.route.clone() });
        approval::obtain(self.engine.extensions().approver.as_deref(), &request, patience, &cleared.verdict).await?;
        let latest = self.engine.current();
        let caller = latest.policy().callers.get(&self.caller.name).unwrap_or(&self.caller);
        clear(&latest, latest.view(caller)?.snapshot(), caller, cleared.call)?;
        (cleared.needs_approval, cleared.expires) = (false, Instant::now().checked_add(patience));
        Ok(())
    }

    /// Budget and hooks, for one attempt. `first` is whether it also counts as a call.
    pub(crate) async fn authorize<'a>(
        &'a self,
        cleared: &'a Cleared<'a>,
        first: bool,
    ) -> Result<Authorized<'a>, Problem> {
        if cleared.needs_approval || cleared.expires.is_some_and(|expires| expires <= Instant::now()) {
            return Err(ProblemKind::Approval.because(format!(
                "the approval for `{}` ran out before the call could be sent; ask again",
                cleared.contract.id
            )));
        }
        if let Some(meter) = &self.meter {
            meter(cleared.contract, first).map_err(|cause| ProblemKind::Budget.because(cause))?;
        }
        let bytes_left =
            self.spend(Usage { calls: first.into(), attempts: 1, cost: cleared.access.limits.cost, bytes: 0 }).await?;
        hook::before(&self.engine.extensions().hooks, &self.proposal(cleared)).await?;
        Ok(Authorized::new(self, cleared, bytes_left))
    }

    /// Shows the hooks what came back.
    pub(crate) async fn review(&self, cleared: &Cleared<'_>, data: &serde_json::Value) -> Result<(), Problem> {
        hook::after(&self.engine.extensions().hooks, &self.proposal(cleared), data).await
    }

    fn proposal<'a>(&'a self, cleared: &'a Cleared<'a>) -> Proposal<'a> {
        Proposal { caller: &self.caller, contract: cleared.contract, call: cleared.call }
    }
}

fn clear<'a>(
    published: &'a Published,
    seen: &'a Snapshot,
    caller: &Caller,
    call: &'a PlannedCall,
) -> Result<Cleared<'a>, Problem> {
    let route = &call.route;
    let contract = seen.contract(seen.slot_of(route)?);
    if contract.fingerprint() != call.fingerprint {
        return Err(
            ProblemKind::Drift.because(format!("`{route}` has changed since the call was planned; plan it again"))
        );
    }
    if let Some(drift) = published.drift(route) {
        return Err(ProblemKind::Drift.because(format!("`{route}` is quarantined: {drift}; review it with `schemarouter diff`, then accept it with `schemarouter lock`")));
    }
    let unbound = |why: &str| ProblemKind::Unbound.because(format!("`{route}` cannot be called: {why}"));
    let access = published.access(route.source()).ok_or_else(|| unbound("its source has no binding"))?;
    if let Link::Down(problem) = &access.link {
        return Err(problem.clone());
    }
    arguments::check(contract, call, &published.validators)?;
    if let Some(why) = access.link.lacks(contract) {
        return Err(unbound(&why));
    }
    let (decision, verdict) = published.policy().decide(&Proposal { caller, contract, call })?;
    Ok(Cleared { contract, access, call, verdict, expires: None, needs_approval: decision == Decision::Approve })
}
