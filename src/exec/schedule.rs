//! Runs jobs side by side, each after those that it needs.

use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::thread;

/// Checks often wait on I/O or on each other's tools, so a small machine still runs this many.
const LEAST_WORKERS: usize = 8;

pub struct Step {
    /// Indexes of other steps. There is no cycle.
    pub needs: Vec<usize>,
    /// One of many like it, which together may take only as many places as there are cores.
    pub bulk: bool,
}

struct Queue {
    waiting: Vec<usize>,
    bulk_running: usize,
}

/// Fills each empty result with `work(index)`, starting steps in the order of `priority`.
pub fn run_all<T: Send + Sync>(
    steps: &[Step],
    priority: Vec<usize>,
    results: &[OnceLock<T>],
    work: impl Fn(usize) -> T + Sync,
) {
    let waiting: Vec<usize> = priority.into_iter().filter(|index| results[*index].get().is_none()).collect();
    let cores = if waiting.len() > 1 { thread::available_parallelism().map_or(2, usize::from).max(2) } else { 1 };
    let workers = waiting.len().min(cores.max(LEAST_WORKERS));
    let (queue, progress) = (Mutex::new(Queue { waiting, bulk_running: 0 }), Condvar::new());
    let worker = || {
        let mut held = queue.lock().unwrap_or_else(PoisonError::into_inner);
        while !held.waiting.is_empty() {
            let is_ready = |step: &Step| {
                (!step.bulk || held.bulk_running < cores)
                    && step.needs.iter().all(|need| results[*need].get().is_some())
            };
            let Some(place) = held.waiting.iter().position(|index| is_ready(&steps[*index])) else {
                held = progress.wait(held).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            let index = held.waiting.remove(place);
            held.bulk_running += usize::from(steps[index].bulk);
            drop(held);
            let _ = results[index].set(work(index));
            held = queue.lock().unwrap_or_else(PoisonError::into_inner);
            held.bulk_running -= usize::from(steps[index].bulk);
            progress.notify_all();
        }
    };
    thread::scope(|scope| {
        (1..workers).for_each(|_| drop(scope.spawn(worker)));
        worker();
    });
}
