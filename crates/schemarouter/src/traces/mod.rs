//! Where traces go.

mod collector;
mod lines;

pub(crate) use collector::Collector;
pub(crate) use lines::Lines;
