//! Spacing the calls to one source.

use std::time::Duration;

use super::{State, millis, now};
use crate::Rate;

/// Turns are counted in at most this many groups, which bounds what is stored for a high rate.
const GROUPS: u32 = 64;

impl State {
    /// Books a turn, and says how long until it comes. `None`, with nothing booked, if that is over `patience`.
    ///
    /// No stretch of `rate.per` ever holds more than `rate.calls` turns.
    pub(crate) async fn book_turn(&self, source: &str, rate: Rate, patience: Duration) -> Option<Duration> {
        let book = |booked: &mut Option<Vec<(u64, u32)>>| {
            // Each group is the moment of its last turn, and how many it holds.
            let groups = booked.get_or_insert_default();
            let (now, period) = (now(), millis(rate.per));
            groups.retain(|(last, _)| last.saturating_add(period) > now);
            let mut later = 0;
            let blocking = groups.iter().rev().find(|(_, count)| {
                later += count;
                later >= rate.calls
            });
            let turn = blocking
                .map_or(now, |(last, _)| last.saturating_add(period))
                .max(groups.last().map_or(now, |(last, _)| *last));
            let wait = Some(Duration::from_millis(turn - now)).filter(|wait| *wait <= patience)?;
            match groups.last_mut() {
                Some((last, count)) if *count < rate.calls / GROUPS => (*last, *count) = (turn, *count + 1),
                _ => groups.push((turn, 1)),
            }
            Some(wait)
        };
        self.update_anywhere(&["rate:", source].concat(), rate.per.saturating_add(patience), book).await.flatten()
    }
}
