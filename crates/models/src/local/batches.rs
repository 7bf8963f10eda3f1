//! Sharing many texts among the cores with little padding.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rten::{RunOptions, ThreadPool};

use super::network::Network;

/// Padding included. Enough to keep the matrix products efficient, few enough to stay in the CPU's caches.
const TOKENS_PER_BATCH: usize = 512;

/// A vector and the position of its text.
type Placed = (usize, Vec<f32>);

/// Gives a vector for each list of token ids, in order.
pub(super) fn encode(network: &Network, texts: &[Vec<i32>]) -> Result<Vec<Vec<f32>>, String> {
    let batches = by_length(texts);
    let run = |batch: &[usize], options| -> Result<Vec<Placed>, String> {
        let ids: Vec<&[i32]> = batch.iter().map(|&position| texts[position].as_slice()).collect();
        Ok(batch.iter().copied().zip(network.run(&ids, options)?).collect())
    };
    let mut placed = match batches.as_slice() {
        // A lone batch, such as a question, finishes soonest when the runtime spreads each step over the cores.
        [batch] => run(batch, None)?,
        _ => on_every_core(&batches, &run)?,
    };
    placed.sort_unstable_by_key(|(position, _)| *position);
    Ok(placed.into_iter().map(|(_, vector)| vector).collect())
}

/// Groups the positions of texts of similar length, longest first.
fn by_length(texts: &[Vec<i32>]) -> Vec<Vec<usize>> {
    let mut positions: Vec<usize> = (0..texts.len()).collect();
    positions.sort_by_key(|&position| Reverse(texts[position].len()));
    let mut batches = Vec::new();
    let mut rest = positions.as_slice();
    while let Some(&longest) = rest.first() {
        let (batch, shorter) = rest.split_at((TOKENS_PER_BATCH / texts[longest].len().max(1)).clamp(1, rest.len()));
        batches.push(batch.to_vec());
        rest = shorter;
    }
    batches
}

/// Gives each core whole batches. No core waits for another, and the runtime's shared pool stays free for questions.
fn on_every_core(
    batches: &[Vec<usize>],
    run: &(impl Fn(&[usize], Option<RunOptions>) -> Result<Vec<Placed>, String> + Sync),
) -> Result<Vec<Placed>, String> {
    let next = AtomicUsize::new(0);
    let work = || -> Result<Vec<Placed>, String> {
        let one_thread = RunOptions::default().with_thread_pool(Some(Arc::new(ThreadPool::with_num_threads(1))));
        let mut placed = Vec::new();
        while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
            placed.extend(run(batch, Some(one_thread.clone()))?);
        }
        Ok(placed)
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        let workers: Vec<_> =
            (0..cores.min(batches.len())).map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        // Every worker is joined before any failure is reported.
        let outcomes: Vec<_> = workers
            .into_iter()
            .map(|worker| {
                worker.map_err(|error| error.to_string())?.join().map_err(|_| "a worker stopped".to_owned())?
            })
            .collect();
        Ok(outcomes.into_iter().collect::<Result<Vec<_>, String>>()?.into_iter().flatten().collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_are_not_padded_to_long_ones() {
        let texts = [3, 256, 5, 200, 4].map(|tokens| vec![0; tokens]);
        assert_eq!(by_length(&texts), [vec![1, 3], vec![2, 4, 0]]);
    }
}
