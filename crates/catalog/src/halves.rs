//! Sharing out a pass over a large table between two threads.

/// Below this many entries a second thread costs more than it saves. Tests take both ways with small tables.
const WORTH_A_THREAD: usize = if cfg!(test) { 100 } else { 20_000 };

/// Gives `work` the whole of `table`, or each half on its own thread, with the position at which it starts.
pub(crate) fn in_halves(table: &mut [f32], work: impl Fn(usize, &mut [f32]) + Sync) {
    if table.len() < WORTH_A_THREAD {
        return work(0, table);
    }
    let middle = table.len() / 2;
    let (first, second) = table.split_at_mut(middle);
    std::thread::scope(|scope| {
        scope.spawn(|| work(middle, second));
        work(0, first);
    });
}
