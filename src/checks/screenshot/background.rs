//! A child that runs beside us, a server or a browser, with its output kept flowing.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::exec::{self, Process};
use crate::text;

pub(super) const TICK: Duration = Duration::from_millis(20);
/// The end of the output is kept, at least this much of it.
const KEPT_BYTES: usize = 256 << 10;

/// Dropping it ends the child's whole tree, also what is left after the child itself has exited.
pub(super) struct Background {
    shared: Arc<Shared>,
    pump: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    output: Mutex<Vec<u8>>,
    exit_code: OnceLock<i32>,
    stop: AtomicBool,
}

impl Background {
    pub fn start(process: Process) -> io::Result<Self> {
        let mut running = process.start()?;
        let shared = Arc::<Shared>::default();
        let state = Arc::clone(&shared);
        let pump = thread::spawn(move || {
            let mut keep = |_, bytes: &[u8]| {
                let mut output = state.output.lock().unwrap_or_else(PoisonError::into_inner);
                if output.len() > 2 * KEPT_BYTES {
                    output.drain(..KEPT_BYTES);
                }
                output.extend(bytes);
            };
            while !state.stop.load(Ordering::Relaxed) {
                if let Some(code) = running.pump(TICK, &mut keep).unwrap_or(Some(-1)) {
                    state.exit_code.get_or_init(|| code);
                    thread::sleep(TICK);
                }
            }
        });
        Ok(Self { shared, pump: Some(pump) })
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.shared.exit_code.get().copied()
    }

    pub fn output(&self) -> String {
        let output = self.shared.output.lock().unwrap_or_else(PoisonError::into_inner);
        text::decode(&anstream::adapter::strip_bytes(&output).into_vec()).into_owned()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.shared.stop.store(true, Ordering::Relaxed);
        if let Some(pump) = self.pump.take() {
            let _ = pump.join();
        }
    }
}

pub(super) fn is_over(deadline: Instant) -> bool {
    Instant::now() >= deadline || exec::interrupted()
}

/// Asks `probe` until it has an answer or the time is up.
pub(super) fn wait_for<T>(deadline: Instant, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    loop {
        let answer = probe();
        if answer.is_some() || is_over(deadline) {
            return answer;
        }
        thread::sleep(TICK);
    }
}
