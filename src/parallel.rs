//! Work on several threads, with the results in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// `work` on each of `jobs`, at most `threads` at once. The caller's thread is one of them.
pub fn map<'a, J: Sync, T: Send>(jobs: &'a [J], threads: usize, work: impl Fn(&'a J) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let share = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places.map_while(|at| Some((at, work(jobs.get(at)?)))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(jobs.len())).map(|_| scope.spawn(share)).collect();
        let own = share();
        own.into_iter().chain(helpers.into_iter().flat_map(joined)).collect::<Vec<_>>()
    });
    done.sort_unstable_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}

/// `own` on the caller's thread, and `other` beside it.
pub fn both<A, B: Send>(own: impl FnOnce() -> A, other: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let other = scope.spawn(other);
        (own(), joined(other))
    })
}

fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
}
