//! Contracts on disk: the lock file that pins them, the drift from it, and snapshots.

mod compare;
mod drift;
mod lock;
mod snapshot;
mod stored;

pub use compare::{Change, Severity};
pub use drift::{Drift, RouteDrift};
pub use lock::LOCK_FILE;
pub(crate) use lock::Pins;
pub(crate) use snapshot::SavedCatalog;
