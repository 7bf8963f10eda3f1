//! Telling a front end about long work.

/// Hears how far long work has come.
pub trait Progress: Send + Sync {
    /// `done` of `total` steps of `task` are over. Equal numbers end it.
    fn advance(&self, task: &str, done: u64, total: u64);
}

/// Nobody is listening.
impl Progress for () {
    fn advance(&self, _: &str, _: u64, _: u64) {}
}
