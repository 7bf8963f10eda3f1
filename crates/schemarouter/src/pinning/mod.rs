//! Contracts on disk: the lock file that pins them, the drift from it, and snapshots.

mod compare;
mod lock;
mod snapshot;
mod stored;

pub use compare::{Change, Severity};
pub(crate) use lock::Pins;
pub use lock::{Drift, LOCK_FILE, RouteDrift};
pub(crate) use snapshot::SavedCatalog;
