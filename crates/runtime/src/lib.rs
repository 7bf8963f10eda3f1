//! Running calls: the gate, fallbacks and retries, validation, projection, health and traces.
//!
//! Every call takes the same road, in this order: identity, fingerprint, arguments, binding, policy,
//! approval, budget and hooks (`gate`); cooldown, limits and the time-out around each attempt
//! (`execute`); then redaction, validation and projection (`reply`).

mod access;
mod answer;
mod binding;
mod engine;
mod event;
mod execute;
mod gate;
mod published;
mod reply;
mod secrets;
mod setback;
mod state;
mod trace;
mod validators;

pub use access::{Access, Limits, Link, Rate};
pub use answer::{Answer, Attempt, CallResult, FieldNote, Outcome};
pub use binding::{Binding, CallError, MAX_REPLY_BYTES, Reply};
pub use engine::{Engine, Extensions, Run};
pub use event::Event;
pub use gate::{
    Allowance, ApprovalRequest, Approver, ArgumentTest, Authorized, Budget, Caller, Decision, Hook, Policy, Proposal,
    Rule, Visibility,
};
pub use published::Published;
pub use secrets::Secrets;
#[cfg(feature = "redis")]
pub use state::Redis;
pub use state::{Insistence, State, Store, StoreError};
pub use trace::{TRACE_FORMAT, Trace, TraceSink, TracedCall};

/// A lock whose holder panicked still guards whole values here, so poisoning is ignored.
#[doc(hidden)]
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
