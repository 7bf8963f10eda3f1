//! From a question to the calls that answer it, each with its fallbacks. Nothing here does I/O.
//!
//! A question that names a mapped concept is planned by concept (`mapped`). Any other is planned
//! against the documents' own words (`raw`). Both read the question through `question`.

mod argument;
mod choice;
mod direct;
mod mapped;
mod need;
mod plan;
mod planner;
mod question;
mod raw;
mod request;
mod saved;

pub use argument::typed;
pub use choice::{Choice, Menu, MenuItem};
pub use direct::Call;
pub use need::{Bound, Want};
pub use plan::{Candidate, Explanation, Missing, Origin, PLAN_FORMAT, Plan, PlannedCall, PlannedField, Rejected, Role};
pub use planner::{MAX_QUESTION_CHARS, Planner, check_length};
pub use raw::Sample;
pub use request::{Demand, Evidence, Fallback, Request};
pub use saved::SavedPlan;
