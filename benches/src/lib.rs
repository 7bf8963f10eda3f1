//! Timing, for the benchmarks in `bin`.

use std::error::Error;
use std::time::Instant;

/// A benchmark stops at its first failure.
pub type Outcome<T> = Result<T, Box<dyn Error>>;

/// The seconds that some work took each time, from the least.
pub struct Times(Vec<f64>);

impl Times {
    /// Times `work` on each input, without the time to free its result.
    pub async fn of<I, T>(inputs: impl IntoIterator<Item = I>, work: impl AsyncFn(I) -> Outcome<T>) -> Outcome<Self> {
        let mut seconds = Vec::new();
        for input in inputs {
            let started = Instant::now();
            let _result = std::hint::black_box(work(input).await?);
            seconds.push(started.elapsed().as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        Ok(Self(seconds))
    }

    /// `None` if nothing was timed.
    pub fn percentile(&self, percent: usize) -> Option<f64> {
        self.0.get(self.0.len() * percent / 100).copied()
    }

    /// The 50th percentile.
    pub fn median(&self) -> Option<f64> {
        self.percentile(50)
    }

    /// The sum.
    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }
}
